// Where each member and item of a document stands in its text.
import { isCollection, isMap, isNode, isPair, isScalar, type CST, type ParsedNode } from 'yaml';
import type { FieldPath } from '../json/field.js';
import type { Json } from '../json/value.js';

export const MERGE = Symbol('<<');

export interface Slot {
  readonly key: string | number | typeof MERGE;
  readonly path: FieldPath;
  readonly node: ParsedNode | null;
  readonly value: Json;
  /** Whether it stands between brackets. */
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
  const lineEnd = (offset: number): number => (text.indexOf('\n', offset) + 1 || text.length + 1) - 1;
  const indentAt = (offset: number): number =>
    /^[ \t]*/.exec(text.slice(lineStart(offset), lineStart(offset) + 500))![0].length;

  function childrenOf(node: ParsedNode | null, path: FieldPath, headEnd: number): Slot[] {
    // The map in `[a: 1]` has no brackets of its own, and so is kept or replaced whole.
    if (!isCollection(node) || !node.srcToken) return [];
    const flow = node.flow === true;
    const tokens = (node.srcToken as CST.BlockSequence).items ?? [];
    const dashes = tokens.flatMap(({ start }) => start.filter(({ type }) => type === 'seq-item-ind'));
    let previousEnd = flow ? node.range![0] + 1 : lineEnd(headEnd);
    return node.items.map((item, index) => {
      const [name, value] = (isPair(item) ? [item.key, item.value] : [null, item]) as [
        ParsedNode | null,
        ParsedNode | null,
      ];
      const key = !isMap(node)
        ? index
        : isScalar(name) && typeof name.value === 'symbol'
          ? MERGE
          : String(values.get(name) as string);
      const start =
        (name ? name.range[0] : flow ? value && propertiesStart(value, previousEnd) : dashes[index]?.offset) ??
        previousEnd;
      const keyEnd = name ? name.range[1] : flow ? start : start + 1;
      const field = key === MERGE ? [...path, '<<'] : [...path, key];
      const children = childrenOf(value, field, keyEnd);
      const end = flow ? (value?.range[1] ?? keyEnd) : endOf(value, children, keyEnd);
      const lead = flow ? text.slice(previousEnd, start) : text.slice(previousEnd + 1, lineStart(start));
      previousEnd = end;
      const column = flow ? indentAt(start) : start - lineStart(start);
      return {
        key,
        path: field,
        node: value,
        value: values.get(value) ?? null,
        flow,
        start,
        keyEnd,
        end,
        column,
        lead,
        children,
      };
    });
  }

  /** A node's range leaves out its anchor. */
  function propertiesStart({ anchor, range }: ParsedNode, from: number): number {
    return anchor ? Math.max(from, text.lastIndexOf(`&${anchor}`, range[0])) : range[0];
  }

  function endOf(node: ParsedNode | null, children: readonly Slot[], keyEnd: number): number {
    if (isCollection(node) && !node.flow) return children.at(-1)!.end;
    if (!isNode(node) || node.range[0] === node.range[1]) return lineEnd(keyEnd);
    // A block of text takes in the end of its last line.
    return lineEnd(text[node.range[1] - 1] === '\n' ? node.range[1] - 1 : node.range[1]);
  }

  const children = childrenOf(root, [], root.range[0]);
  const flow = !isCollection(root) || root.flow === true;
  const [start, end] = flow ? root.range : [children[0]!.start, children.at(-1)!.end];
  return {
    key: 0,
    path: [],
    node: root,
    value: values.get(root)!,
    flow,
    start,
    keyEnd: start,
    end,
    column: 0,
    lead: '',
    children,
  };
}

export function descendants(slot: Slot): Slot[] {
  return slot.children.flatMap((child) => [child, ...descendants(child)]);
}

/** Cuts the lines above a slot into those that stand by themselves, and the comment that is about the slot. */
export function splitLead({ lead, column, flow }: Slot): [loose: string, attached: string] {
  const lines = flow ? [] : lead.split(/(?<=\n)/);
  const cut = lines.findLastIndex((line) => !/^ *#/.test(line) || line.indexOf('#') > column) + 1;
  return [lines.slice(0, cut).join(''), lines.slice(cut).join('')];
}

/** Moves every line but the first sideways. */
export function shift(text: string, by: number, blank = ' '): string {
  if (by >= 0) return by ? text.replace(/\n(?=[^\n])/g, `\n${blank.repeat(by)}`) : text;
  return text.replace(new RegExp(`\n[ \t]{1,${-by}}`, 'g'), '\n');
}
