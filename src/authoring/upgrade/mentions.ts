// Finds objects of an old version in text that is not YAML: templates, scripts, and code.
import type { FieldPath } from '../../json/field.js';
import type { ManifestConverter, OldVersion } from './converter.js';
import { leftoverOf, type Leftover } from './leftovers.js';

export interface Mention {
  /** From 1. */
  readonly line: number;
  readonly leftover: Leftover;
}

/** A group and a version that are not part of a URL or an import path. Kyverno writes the kind after them. */
const API_VERSION = /(?<![\w./-])([a-z\d][a-z\d.-]*)\\?\/(v\w+)(?:\/([A-Z]\w*))?(?![\w/-])/g;
/** The start of a line that holds a key, as YAML, JSON and most languages spell it. */
const KEY = /^([\s>]*(- +)?)["']?([\w./-]+)["']? *[:=]/;
const KIND = /\bkind\\?["']? *[:=] *\\?["']?([A-Z]\w*)/i;
const END_OF_OBJECT = /^[\s>]*(---|```|~~~|EOF)/;

export function findMentions(text: string, reason: string, converter: ManifestConverter): Mention[] {
  const lines = text.split(/\r\n?|\n/);
  return lines.flatMap((line, index) => {
    if (!converter.namesGroup(line) || /^\s*(#|\/\/)/.test(line)) return [];
    const old = oldVersionAt(lines, index, converter);
    if (!old) return [];
    const fields = fieldsIn(linesOfObject(lines, index));
    return { line: index + 1, leftover: leftoverOf(old, reason, fields, { isWhole: true }) };
  });
}

/** A version in prose does not count, and neither does one beside the name of another kind. */
function oldVersionAt(lines: readonly string[], index: number, converter: ManifestConverter): OldVersion | undefined {
  const line = lines[index] ?? '';
  for (const [, group, version, ownKind] of line.matchAll(API_VERSION)) {
    const candidates = converter.oldVersions.filter((old) => old.group === group && old.version === version);
    const isProse = !ownKind && !/api_?version\\?["']? *[:=]|\{\{/i.test(line);
    if (isProse || !candidates.length) continue;
    const siblings = linesOfObject(lines, index).filter((each) => columnOf(each) === columnOf(line));
    const kind = ownKind ?? [line, ...siblings].map((each) => KIND.exec(each)?.[1]).find(Boolean);
    const old = candidates.find((each) => kind === undefined || each.kind === kind);
    if (old) return old;
  }
  return undefined;
}

function columnOf(line: string): number | undefined {
  return KEY.exec(line)?.[1]?.length;
}

/** The lines of the map that has a key on this line, judged by their indentation. */
function linesOfObject(lines: readonly string[], index: number): string[] {
  const column = columnOf(lines[index] ?? '');
  if (column === undefined) return [];
  const isOutside = (line: string): boolean => END_OF_OBJECT.test(line) || (columnOf(line) ?? column) < column;
  const startsItem = (line: string): boolean => columnOf(line) === column && KEY.exec(line)?.[2] !== undefined;
  const isNextObject = (line: string): boolean => columnOf(line) === column && /apiVersion/i.test(line);
  const isBoundary = (line: string | undefined): boolean => line === undefined || isOutside(line) || isNextObject(line);
  let start = index;
  while (!startsItem(lines[start] ?? '') && !isBoundary(lines[start - 1])) start--;
  let end = index + 1;
  while (!isBoundary(lines[end]) && !startsItem(lines[end] ?? '')) end++;
  return lines.slice(start, end);
}

/** The paths of the keys on these lines. */
function fieldsIn(lines: readonly string[]): FieldPath[] {
  const parents: { column: number; path: FieldPath; hasItems: boolean }[] = [];
  return lines.flatMap((line) => {
    const [, margin = '', dash, key] = KEY.exec(line) ?? [];
    if (key === undefined) return [];
    while ((parents.at(-1)?.column ?? -1) >= margin.length) parents.pop();
    const parent = parents.at(-1);
    if (parent && dash) parent.hasItems = true;
    const path = [...(parent?.path ?? []), ...(parent?.hasItems ? [0] : []), key];
    parents.push({ column: margin.length, path, hasItems: false });
    const inBraces = /: *\{(?!\{)(.*)\}/.exec(line)?.[1]?.replace(/\{\{.*?\}\}|\{.*?\}|\[.*?\]/g, '') ?? '';
    return [path, ...[...inBraces.matchAll(/(?:^|,) *["']?(\w+)["']?:/g)].map(([, inner = '']) => [...path, inner])];
  });
}
