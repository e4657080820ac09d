import { isAlias, isCollection, isScalar, type ParsedNode } from 'yaml';
import { stringifyJson } from '../json/text.js';
import { equal, get, isList, isObject, type Json } from '../json/value.js';
import { stringifyYaml } from './text.js';
import { inTextOrder, matchSlots, type Match, type Origins } from './matching.js';
import { descendants, MERGE, shift, slotsOf, splitLead, type Slot } from './slots.js';

/** Text with no character that has to be escaped. */
const PLAIN_LINES = /^[\n\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}]+$/u;

/** Where a member or item is to be written. */
interface Place {
  readonly flow: boolean;
  readonly column: number;
  /** Between brackets: whether each member has a line of its own. */
  readonly tall?: boolean;
  /** The node whose quotes new text should copy. */
  readonly like?: ParsedNode | null | undefined;
}

/** Gives one document a new value by reusing its text. Printing it anew would change lines that need not change. */
export class Editor {
  readonly #text: string;
  readonly #root: Slot;
  readonly #isJson: boolean;
  /** What follows a colon or a comma: in compact JSON, nothing. */
  readonly #space: string;
  /** How far the document indents a map, and a list, under its key. */
  readonly #indent: { readonly map: number; readonly list: number; readonly blank: string };
  /** What each anchor stands for, in the text written so far. */
  readonly #anchors = new Map<string, Json>();

  constructor(text: string, root: ParsedNode, values: ReadonlyMap<unknown, Json>, isJson: boolean) {
    this.#text = text;
    this.#root = slotsOf(text, root, values);
    this.#isJson = isJson;
    this.#space = isJson && !text.includes('": ') ? '' : ' ';
    const parents = descendants(this.#root).filter(
      ({ key, flow, children }) => typeof key === 'string' && children[0]?.flow === flow,
    );
    const steps = (test: typeof isList | typeof isObject): number[] =>
      parents.flatMap(({ value, column, children: [first] }) => (first && test(value) ? [first.column - column] : []));
    const map = steps(isObject).find((step) => step > 0) ?? 2;
    this.#indent = { map, list: steps(isList)[0] ?? map, blank: isJson && text.includes('\n\t') ? '\t' : ' ' };
  }

  edit(value: Json, origins?: Origins): { start: number; end: number; replacement: string } {
    const { start, end } = this.#root;
    return {
      start,
      end,
      replacement: this.#reuse(this.#root, matchSlots(this.#root, value, origins)) ?? stringifyJson(value),
    };
  }

  /** A member or an item, from its key or dash on. */
  #write(match: Match, place: Place): string {
    const { slot, key } = match;
    const isMember = typeof key === 'string';
    // Old text can be reused only in the same style, and as the same kind of thing: a member or an item.
    const old = slot?.flow === place.flow && isMember === (typeof slot.key === 'string') ? slot : undefined;
    const reused = old && this.#reuse(old, match);
    const oldKey = old ? this.#text.slice(old.start, old.keyEnd) : '';
    let label = place.flow ? '' : '-';
    if (isMember) label = key === old?.key ? oldKey : this.#scalar(key, true, oldKey[0]);
    if (old && reused !== undefined) {
      return shift(label + reused.slice(oldKey.length), place.column - old.column, this.#indent.blank);
    }

    const value = this.#fresh(match, { ...place, like: slot?.node ?? place.like });
    const space = value.startsWith('\n') || !label ? '' : this.#space;
    const comment = slot && !slot.flow && !place.flow ? this.#commentOf(slot) : '';
    return `${label}${isMember ? ':' : ''}${space}${value}`.replace(/(?=\n|$)/, () => comment);
  }

  /** The slot's own text with the new value in it, or `undefined` if the value's type has changed too much. */
  #reuse(slot: Slot, match: Match): string | undefined {
    const { value } = match;
    const { node, start, end, children } = slot;
    const [valueStart = end, valueEnd = end] = node?.range ?? [];
    const around = (text: string): string =>
      this.#text.slice(start, valueStart) + text + this.#text.slice(valueEnd, end);
    const isSimpleScalar = isScalar(node) && node.source && !node.tag && !node.type?.startsWith('BLOCK');
    const isUntouched = isAlias(node)
      ? equal(this.#anchors.get(node.source), value)
      : equal(slot.value, value) && this.#aliasesHold(slot);
    let text: string | undefined;
    if (isUntouched) {
      for (const inner of descendants(slot)) if (inner.node?.anchor) this.#anchors.set(inner.node.anchor, inner.value);
      text = this.#text.slice(start, end);
    } else if (children.length && match.children.length && isList(value) === isList(slot.value)) {
      text = children[0]?.flow ? around(this.#editFlow(slot, match)) : this.#editBlock(slot, match);
    } else if (isSimpleScalar && !match.children.length) {
      const scalar = this.#scalar(value, slot.flow, this.#text[valueStart]);
      if (!scalar.includes('\n')) text = around(scalar);
    } else if (typeof value === 'string') {
      text = this.#editLiteral(slot, value);
    }
    if (text !== undefined && node?.anchor) this.#anchors.set(node.anchor, value);
    return text;
  }

  /** New text under the old `|` or `|-` and at the old indentation, if it can be written so. */
  #editLiteral({ node, start, end }: Slot, value: string): string | undefined {
    if (!isScalar(node) || node.type !== 'BLOCK_LITERAL' || node.tag) return undefined;
    const [, header, strips, margin] = /^(\|(-?)(?: .*)?\n)\n*( +)/.exec(this.#text.slice(node.range[0], end)) ?? [];
    const body = strips ? value : value.slice(0, -1);
    const fits = (strips || value.endsWith('\n')) && body === body.trim() && PLAIN_LINES.test(body);
    if (!header || !fits) return undefined;
    return this.#text.slice(start, node.range[0]) + header + body.replace(/^(?=.)/gm, margin ?? '');
  }

  /** Whether each alias inside the slot would still resolve to its old value. */
  #aliasesHold(slot: Slot): boolean {
    const innerAnchors = new Set<string | undefined>();
    for (const { node, value } of descendants(slot)) {
      if (!isAlias(node)) innerAnchors.add(node?.anchor);
      else if (!innerAnchors.has(node.source) && !equal(this.#anchors.get(node.source), value)) return false;
    }
    return true;
  }

  /** The members to write. A `<<` merge is kept if all its keys are still wanted. Members that it supplies are left out. */
  #membersOf(parent: Slot, match: Match): readonly Match[] {
    const members = inTextOrder(match);
    const [merge, ...more] = parent.children.filter(({ key }) => key === MERGE);
    if (!merge || more.length) return members;
    const sources = (isList(merge.value) ? merge.children : [merge]).map(({ node, value }) =>
      isAlias(node) ? this.#anchors.get(node.source) : value,
    );
    if (!sources.every(isObject)) return members;
    const merged = Object.assign({}, ...sources.toReversed()) as Record<string, Json>;
    if (Object.keys(merged).some((key) => get(match.value, key) === undefined)) return members;

    const isOwn = ({ slot }: Match): boolean => isAmong(slot, parent.children);
    const kept = members.filter((member) => isOwn(member) || !equal(get(merged, `${member.key}`), member.value));
    // kubectl lets a merge override the keys before it.
    const above = parent.children.slice(0, parent.children.indexOf(merge));
    const before = kept.filter(({ slot, key }) => isAmong(slot, above) && !Object.hasOwn(merged, key));
    const after = kept.filter((member) => !before.includes(member));
    return [...before, { key: '<<', value: merge.value, slot: merge, children: [] }, ...after];
  }

  #editBlock(parent: Slot, match: Match): string {
    const { start, children: old } = parent;
    const [first = parent] = old;
    const lines = this.#block(this.#membersOf(parent, match), { flow: false, column: first.column }, old);
    const head = this.#text.slice(start, first.start);
    // An item's first member shares the line of its dash.
    return head.includes('\n') ? `${head.slice(0, head.indexOf('\n'))}\n${lines}` : head + lines.trimStart();
  }

  /** Whole lines. Blank lines and free-standing comments stay where they are, even if the field below them goes. */
  #block(members: readonly Match[], place: Place, old: readonly Slot[] = []): string {
    const margin = ' '.repeat(place.column);
    const own = new Set<Slot | undefined>(old);
    const staying = new Set(members.map(({ slot }) => slot));
    const removed = old.filter((slot) => !staying.has(slot) && splitLead(slot)[0]);
    const startOf = ({ slot, children }: Match): number =>
      slot?.start ?? (children[0] ? startOf(children[0]) : Infinity);
    const lines = members.map((member) => {
      const { slot } = member;
      const passed = removed.splice(0, removed.findLastIndex(({ start }) => start <= startOf(member)) + 1);
      const [loose, attached] = slot ? splitLead(slot) : ['', ''];
      const above = passed.map((each) => splitLead(each)[0]).filter((text) => text.trim() || !loose);
      const comment = slot ? shift(`\n${attached}`, place.column - slot.column).slice(1) : '';
      return `${above.join('')}${own.has(slot) ? loose : ''}${comment}${margin}${this.#writeMember(member, place)}`;
    });
    const below = removed.map((each) => splitLead(each)[0].trimEnd()).filter(Boolean);
    return [...lines, ...below].join('\n');
  }

  #writeMember(member: Match, place: Place): string {
    if (member.slot?.key !== MERGE) return this.#write(member, place);
    return this.#text.slice(member.slot.start, member.slot.end);
  }

  #editFlow(parent: Slot, match: Match): string {
    const { node, children: old } = parent;
    const [open = 0, close] = node?.range ?? [];
    const [first = parent] = old;
    const last = old.at(-1) ?? first;
    const tall = last.lead.includes('\n');
    const usual = tall ? last.lead.slice(last.lead.lastIndexOf('\n')) : this.#space;
    const pieces = this.#membersOf(parent, match).map((member, index) => {
      const own = isAmong(member.slot, old) ? member.slot : undefined;
      const lead = own && own !== first ? own.lead : `,${usual}`;
      return (
        (index ? lead : first.lead) + this.#writeMember(member, { flow: true, column: (own ?? last).column, tall })
      );
    });
    return this.#text[open] + pieces.join('') + this.#text.slice(last.end, close);
  }

  /** Writes a value that has no old text of its own. Its children may still reuse theirs. */
  #fresh(match: Match, place: Place): string {
    const { value, key, slot } = match;
    const { like } = place;
    if (!match.children.length) {
      const oldText = isScalar(like) ? this.#text.slice(like.range[0], like.range[1]) : '';
      const spelling = isScalar(like) && !like.tag && equal(like.value as Json, value) ? oldText : '';
      if (spelling && !spelling.includes('\n') && (!place.flow || /^['"]|^[\w./-]+$/.test(spelling))) return spelling;
      return shift(this.#scalar(value, place.flow, oldText[0]), place.column);
    }
    const members = inTextOrder(match);
    const { map, list, blank } = this.#indent;
    if (place.flow || (isCollection(slot?.node) && slot.node.flow && slot.children.length)) {
      const column = place.column + (place.tall ? map : 0);
      const inside = place.tall ? `\n${blank.repeat(column)}` : '';
      const outside = place.tall ? `\n${blank.repeat(place.column)}` : '';
      const written = members.map((member) => this.#write(member, { ...place, flow: true, column }));
      const body = inside + written.join(`,${inside || this.#space}`) + outside;
      return isList(value) ? `[${body}]` : `{${body}}`;
    }
    if (typeof key === 'number')
      return this.#block(members, { ...place, column: place.column + '- '.length }).trimStart();
    return `\n${this.#block(members, { ...place, column: place.column + (isList(value) ? list : map) })}`;
  }

  /** A scalar, or an empty list or map. `quote` is how the text that it replaces began. */
  #scalar(value: Json, oneLine: boolean, quote: string | undefined): string {
    if (this.#isJson) return stringifyJson(value);
    const plain = spell(value);
    if (typeof value !== 'string') return plain;
    if (quote === "'" && /^[ -~]*$/.test(value)) return `'${value.replaceAll("'", "''")}'`;
    const isBlock = plain.includes('\n');
    if (isBlock && !oneLine && !/^.\+|^.\d/.test(plain)) return stringifyYaml([value]).slice(2, -1);
    const needsQuotes = isBlock || quote === '"' || (oneLine && /[,[\]{}]/.test(value));
    return needsQuotes && !plain.startsWith('"') ? JSON.stringify(value) : plain;
  }

  /** The comment at the end of a slot's first line, with the blanks before it. */
  #commentOf({ node, keyEnd, end, children }: Slot): string {
    const isInline =
      node && !this.#text.slice(keyEnd, node.range[1]).includes('\n') && (!children[0] || children[0].flow);
    const from = isInline && node.range[0] < node.range[1] ? node.range[1] : keyEnd;
    const to = children[0] && !isInline ? Math.min(end, children[0].start) : end;
    return /^[^\n#'"]*?([ \t]+#.*)/.exec(this.#text.slice(from, to))?.[1] ?? '';
  }
}

/** The library sets up a whole document for each scalar, and a repository repeats the same few keys and versions. */
const spellings = new Map<string, string>();
const MAX_SPELLINGS = 1000;

function spell(value: Json): string {
  if (typeof value === 'boolean') return String(value);
  if (typeof value !== 'string') return stringifyYaml(value).trimEnd();
  const spelling = spellings.get(value) ?? stringifyYaml(value).trimEnd();
  if (spellings.size < MAX_SPELLINGS) spellings.set(value, spelling);
  return spelling;
}

function isAmong(slot: Slot | undefined, slots: readonly Slot[]): boolean {
  return slot !== undefined && slots.includes(slot);
}
