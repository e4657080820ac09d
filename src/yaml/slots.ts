// A slot is one map member or list item of a document, with the offsets of its text.
import { isCollection, isMap, isNode, isPair, isScalar, type CST, type ParsedNode } from 'yaml';
import type { FieldPath } from '../json/field.js';
import type { Json } from '../json/value.js';

export const MERGE = Symbol('<<');

export interface Slot {
  readonly key: string | number | typeof MERGE;
  readonly path: FieldPath;
  readonly node: ParsedNode | null;
  readonly value: Json;
  /** Whether it is in flow style, between brackets. */
  readonly flow: boolean;
  /** From its key or dash to the end of its value and, outside brackets, of that line. */
  readonly start: number;
  readonly keyEnd: number;
  readonly end: number;
  /** The column of `start` or, between brackets, the indentation of its line. */
  readonly column: number;
  /** The text since the slot before: whole lines or, between brackets, a comma and blanks. */
  readonly lead: string;
  readonly children: readonly Slot[];
}

/** The slot of a whole document. */
export function slotsOf(text: string, root: ParsedNode, values: ReadonlyMap<unknown, Json>): Slot {
  const lineStart = (offset: number): number => (offset ? text.lastIndexOf('\n', offset - 1) + 1 : 0);
  const lineEnd = (offset: number): number => (text.includes('\n', offset) ? text.indexOf('\n', offset) : text.length);
  const indentAt = (offset: number): number =>
    text.slice(lineStart(offset), lineStart(offset) + 500).search(/[^ \t]|$/);

  function childrenOf(node: ParsedNode | null, parentPath: FieldPath, headEnd: number): Slot[] {
    // The map in `[a: 1]` has no brackets of its own, and so is kept or replaced whole.
    if (!isCollection(node) || !node.srcToken) return [];
    const flow = node.flow === true;
    const tokens = (node.srcToken as CST.BlockSequence).items ?? [];
    const dashes = tokens.flatMap(({ start }) => start.filter(({ type }) => type === 'seq-item-ind'));
    let previousEnd = flow ? node.range[0] + 1 : lineEnd(headEnd);
    return node.items.map((item, index) => {
      const name = isPair(item) ? item.key : null;
      const child = isPair(item) ? item.value : item;
      const key = isMap(node) ? keyOf(name) : index;
      const itemStart = flow ? child && propertiesStart(child, previousEnd) : dashes[index]?.offset;
      const start = name?.range[0] ?? itemStart ?? previousEnd;
      const keyEnd = name?.range[1] ?? (flow ? start : start + '-'.length);
      const path = [...parentPath, key === MERGE ? '<<' : key];
      const children = childrenOf(child, path, keyEnd);
      const end = flow ? (child?.range[1] ?? keyEnd) : endOf(child, children, keyEnd);
      const lead = flow ? text.slice(previousEnd, start) : text.slice(previousEnd + 1, lineStart(start));
      const column = flow ? indentAt(start) : start - lineStart(start);
      const value = values.get(child) ?? null;
      previousEnd = end;
      return { key, path, node: child, value, flow, start, keyEnd, end, column, lead, children };
    });
  }

  function keyOf(name: ParsedNode | null): string | typeof MERGE {
    return isScalar(name) && typeof name.value === 'symbol' ? MERGE : String(values.get(name) as string);
  }

  /** A node's range leaves out its anchor. */
  function propertiesStart({ anchor, range }: ParsedNode, from: number): number {
    return anchor ? Math.max(from, text.lastIndexOf(`&${anchor}`, range[0])) : range[0];
  }

  function endOf(node: ParsedNode | null, children: readonly Slot[], keyEnd: number): number {
    const last = children.at(-1);
    if (last && !last.flow) return last.end;
    if (!isNode(node) || node.range[0] === node.range[1]) return lineEnd(keyEnd);
    // A block scalar's range includes its final line break.
    return lineEnd(text[node.range[1] - 1] === '\n' ? node.range[1] - 1 : node.range[1]);
  }

  const children = childrenOf(root, [], root.range[0]);
  const flow = !isCollection(root) || root.flow === true;
  const start = (flow ? undefined : children[0]?.start) ?? root.range[0];
  const end = (flow ? undefined : children.at(-1)?.end) ?? root.range[1];
  const value = values.get(root) ?? null;
  return { key: 0, path: [], node: root, value, flow, start, keyEnd: start, end, column: 0, lead: '', children };
}

export function descendants(slot: Slot): Slot[] {
  return slot.children.flatMap((child) => [child, ...descendants(child)]);
}

/** Splits the lines above a slot into free-standing ones, and the comment directly above that belongs to the slot. */
export function splitLead({ lead, column, flow }: Slot): [loose: string, attached: string] {
  const lines = flow ? [] : lead.split(/(?<=\n)/);
  const cut = lines.findLastIndex((line) => !/^ *#/.test(line) || line.indexOf('#') > column) + 1;
  return [lines.slice(0, cut).join(''), lines.slice(cut).join('')];
}

/** Changes the indentation of every line but the first. */
export function shift(text: string, by: number, blank = ' '): string {
  if (by >= 0) return by ? text.replace(/\n(?=[^\n])/g, `\n${blank.repeat(by)}`) : text;
  return text.replace(new RegExp(`\n[ \t]{1,${-by}}`, 'g'), '\n');
}
