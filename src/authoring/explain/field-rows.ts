// The guide's table of fields, from the rules of each hop and from the two schemas.
import { EACH_ITEM, formatPath, type PathPattern } from '../../json/path.js';
import { stringifyJson } from '../../json/text.js';
import { stepOf, type EdgeRule } from '../../rules/compile.js';
import { inLine, patternOf, shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import { firstFew } from '../../text/wording.js';
import type { Hop } from '../../steps/hop.js';
import type { InstrumentedConversion, Route } from '../instrumented.js';
import { FieldMap } from '../upgrade/fields/field-map.js';
import { followBack, followFields, followForward } from './follow.js';
import { code, prose } from './markdown.js';

export interface FieldRow {
  /** Its path in each version that has it. */
  readonly from: PathPattern | undefined;
  readonly to: PathPattern | undefined;
  /** Sentences in Markdown. */
  readonly changes: string[];
}

const CONVERTED = 'Its value is converted.';

export function fieldRowsOf(instrumented: InstrumentedConversion, route: Route, hops: readonly Hop[]): FieldRow[] {
  const rows = new Map<string, FieldRow>();
  const add = (from: PathPattern | undefined, to: PathPattern | undefined, change: string): void => {
    // A function on the whole object says nothing, unless it has a description.
    if ((!from && !to) || (from?.length === 0 && !change)) return;
    const key = [from, to].map((path) => (path ? formatPath(path) : '-')).join(' ');
    const row = rows.get(key) ?? { from, to, changes: [] };
    if (change && !row.changes.includes(change)) row.changes.push(change);
    rows.set(key, row);
  };
  const existing = (path: PathPattern | undefined, { shape }: Route['from']): PathPattern | undefined =>
    path && shapeAt(shape, path) ? path : undefined;

  const codeScopes: PathPattern[] = [];
  for (const [index, hop] of hops.entries()) {
    const edge = instrumented.compiled.conversion.edges.find(({ from, to }) =>
      [hop.from.name, hop.to.name].every((name) => name === from || name === to),
    )!;
    const isForward = edge.from === hop.from.name;
    for (const rule of instrumented.rulesOf(edge)) {
      const change = describeRule(rule, isForward);
      if (change === undefined) continue;
      const [here, there] = isForward ? [rule.from, rule.to] : [rule.to, rule.from];
      let from = existing(here && followBack(here, hops.slice(0, index)), route.from);
      let to = existing(there && followForward(there, hops.slice(index + 1)), route.to);
      // A rule that stands before or after its field's move knows only one of the two names.
      if (rule.effect !== 'drop') {
        from ??= existing(there && followBack(there, hops.slice(0, index + 1)), route.from);
        to ??= existing(here && followForward(here, hops.slice(index)), route.to);
      }
      const provisos = rule.conditions.map(({ text }) => ` Only when ${code(text)}.`).join('');
      add(from, to, provisos ? `${change || (rule.effect === 'drop' ? 'Left out.' : 'Moved.')}${provisos}` : change);
      if (rule.effect === 'runCode' && from) codeScopes.push(from);
    }
  }

  // No rule says where a function puts a field, so that is found by trying.
  const map = new FieldMap(instrumented, route.from, route.to);
  const isNamed = (path: PathPattern, side: 'from' | 'to'): boolean =>
    [...rows.values()].some(
      (row) => row[side] && inLine(row[side], path) && (row[side].length >= path.length || !isRetained(row)),
    );
  const isRetained = ({ from, to }: FieldRow): boolean =>
    !!from && !!to && shapeAt(route.from.shape, from)?.type === shapeAt(route.to.shape, to)?.type;
  for (const { path, shape, otherPath, other } of followFields(route.from.shape, route.to.shape, (each) =>
    followForward(each, hops),
  )) {
    const isInCode = codeScopes.some((scope) => scope.length <= path.length && inLine(scope, path));
    if (isInCode && other && other.type !== shape.type) add(path, otherPath, describeRetyping(shape, other));
    if (other || path.at(-1) === EACH_ITEM || isNamed(path, 'from')) continue;
    const places = isInCode ? map.destinationsOf(route.from.blank, path.map(stepOf)) : [];
    for (const place of places) add(path, patternOf(place, route.to.shape), CONVERTED);
    if (!places.length) add(path, undefined, '');
  }
  for (const { path, other } of followFields(route.to.shape, route.from.shape, (each) => followBack(each, hops))) {
    if (!other && path.at(-1) !== EACH_ITEM && !isNamed(path, 'to')) add(undefined, path, '');
  }
  const nameOf = ({ from, to }: FieldRow): string => formatPath(from ?? to!);
  return [...rows.values()].sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : Number(nameOf(a) > nameOf(b))));
}

function describeRetyping(before: Shape, { type, fields }: Shape): string {
  const members = fields.size ? `, with ${firstFew([...fields.keys()].map(code), 8)}` : '';
  return `From ${before.type} to ${type}${members}.`;
}

/** Empty where the two paths say it all, and `undefined` for a rule that means nothing to the CRD's users. */
function describeRule(rule: EdgeRule, isForward: boolean): string | undefined {
  if (rule.effect === 'drop') return '';
  if (!rule.directions.includes(isForward ? 'forward' : 'backward')) return undefined;
  const inOrder = <T>(pair: readonly T[]): readonly T[] => (isForward ? pair : pair.toReversed());
  switch (rule.effect) {
    case 'move':
    case 'moveItem':
      return '';
    case 'mapValues':
    case 'mapKeys': {
      const cells = rule.table.map((row) =>
        inOrder(row)
          .map((cell) => code(stringifyJson(cell)))
          .join(' becomes '),
      );
      return `${rule.effect === 'mapKeys' ? 'The key ' : ''}${cells.join(', ')}.`;
    }
    case 'reshape':
      return `From ${prose(inOrder(rule.forms).join(' to '))}.`;
    case 'fill':
      return `If it is missing, it is set to ${code(stringifyJson(rule.value))}.`;
    case 'compute':
      return `If it is missing, it is set to the result of ${code(rule.expression)}.`;
    case 'union':
      return isForward ? `A union: ${prose(rule.summary)}.` : `No longer a union, in which ${prose(rule.summary)}.`;
    case 'runCode':
      if (!rule.explanation) return rule.from!.length ? CONVERTED : '';
      return `${isForward ? '' : 'The reverse of: '}${prose(rule.explanation)}`;
    case 'lenient':
      return 'A value that does not convert is left out.';
    case 'tolerate':
    case 'identify':
      return undefined;
  }
}
