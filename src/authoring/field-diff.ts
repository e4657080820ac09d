// Two values side by side, one field on each line.
import { childrenOf, type FieldPath } from '../json/field.js';
import { formatPath } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import { equal, isList, isObject, type Json } from '../json/value.js';
import { printable } from '../text/wording.js';

export interface FieldChange {
  readonly path: FieldPath;
  /** Starts with `-` for a field of the first value, and with `+` for one of the second. */
  readonly line: string;
}

/** The leaves that differ. `path` is where the two values lie. */
export function diffFields(before: Json | undefined, after: Json | undefined, path: FieldPath = []): FieldChange[] {
  if (equal(before, after)) return [];
  if ((isObject(before) && isObject(after)) || (isList(before) && isList(after))) {
    const first = new Map(childrenOf(before));
    const second = new Map(childrenOf(after));
    const steps = new Set([...first.keys(), ...second.keys()]);
    return [...steps].flatMap((step) => diffFields(first.get(step), second.get(step), [...path, step]));
  }
  return [...leavesOf('-', before, path), ...leavesOf('+', after, path)];
}

function leavesOf(sign: '-' | '+', value: Json | undefined, path: FieldPath): FieldChange[] {
  if (value === undefined) return [];
  const children = childrenOf(value);
  if (children.length) return children.flatMap(([step, child]) => leavesOf(sign, child, [...path, step]));
  return [{ path, line: printable(`${sign} ${spellField(path)}: ${stringifyJson(value)}`) }];
}

/** As a rule writes a path, so that a key with dots is in quotes, but with each item's index. */
export function spellField(path: FieldPath): string {
  const parts = path.map((step) => (typeof step === 'number' ? `[${step}]` : formatPath([step])));
  return parts.map((part, index) => (index && !part.startsWith('[') ? `.${part}` : part)).join('');
}
