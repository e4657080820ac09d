import type { JSONSchemaProps } from '../../schema/crd.js';
import { formatPath } from '../../json/path.js';
import { draftFreeForm, draftNullable, groupLimits } from './constraints.js';
import type { DraftStep, Versions } from './draft-step.js';
import { isFreeForm, isRecord, type Field, type Kept, type Move } from './fields.js';
import { matchFields } from './moves.js';
import { draftParentGaps, type Link } from './required.js';
import { findUnions } from './unions.js';
import { at, canVanish, draftValue } from './values.js';

const OBJECT_FIELDS = new Set(['apiVersion', 'kind', 'metadata']);

/** The steps that a comparison of two schemas suggests. */
export function draftSteps(first: JSONSchemaProps, second: JSONSchemaProps, versions: Versions): DraftStep[] {
  const own = (root: JSONSchemaProps): JSONSchemaProps => ({
    ...root,
    properties: Object.fromEntries(Object.entries(root.properties ?? {}).filter(([key]) => !OBJECT_FIELDS.has(key))),
    required: root.required?.filter((key) => !OBJECT_FIELDS.has(key)) ?? [],
  });
  return groupLimits(draftStruct(own(first), own(second), versions));
}

interface Comparison {
  readonly gone: Field[];
  readonly fresh: Field[];
  readonly kept: Kept[];
  /** The objects that both versions have. Their fields are in the other lists. */
  readonly parents: Kept[];
}

function compare(
  before: JSONSchemaProps,
  schema: JSONSchemaProps,
  parent: readonly string[],
  found: Comparison,
): Comparison {
  const mine = new Map(Object.entries(before.properties ?? {}));
  const theirs = new Map(Object.entries(schema.properties ?? {}));
  for (const key of new Set([...mine.keys(), ...theirs.keys()])) {
    const a = mine.get(key);
    const b = theirs.get(key);
    const path = [...parent, key];
    if (a && b && isRecord(a) && isRecord(b)) compare(a, b, path, found);
    else if (a && b) found.kept.push({ path, schema: b, before: a });
    else if (a && !isFreeForm(schema)) found.gone.push({ path, schema: a });
    else if (b && !isFreeForm(before)) found.fresh.push({ path, schema: b });
  }
  found.parents.push({ path: parent, schema, before });
  return found;
}

/** Moves cannot cross a list or a map, so each of those is a scope of its own. */
function draftStruct(first: JSONSchemaProps, second: JSONSchemaProps, versions: Versions): DraftStep[] {
  const { gone, fresh, kept, parents } = compare(first, second, [], { gone: [], fresh: [], kept: [], parents: [] });
  const { moves, merges, sources, targets } = matchFields(gone, fresh, kept, versions[0]);
  const staying = kept.filter((field) => !targets.has(field));

  const inPlace = staying.map(({ path, before, schema }) => ({ from: { path, schema: before }, to: { path, schema } }));
  const linkOf = (from: Field, to: Field): Link => ({
    from: from.path,
    to: to.path,
    canVanish: canVanish(from.schema, to.schema),
  });
  const parentLinks = parents.map(({ path }) => ({ from: path, to: path, isParent: true }));
  const forward = [...parentLinks, ...[...moves, ...merges, ...inPlace].map(({ from, to }) => linkOf(from, to))];
  const backward = [...parentLinks, ...[...moves, ...inPlace].map(({ from, to }) => linkOf(to, from))];

  const unions = findUnions(targets.restOf(fresh), forward);
  for (const { field } of unions) targets.add(field);

  const stepsOf = ({ from, to }: Omit<Move, 'why'>): DraftStep[] =>
    draftValue(from.schema, to.schema, { names: [from.path.at(-1)!, to.path.at(-1)!], versions, draftStruct });
  const move = (pair: Move): DraftStep => ({
    rule: 'move',
    args: [formatPath(pair.from.path), formatPath(pair.to.path)],
    steps: stepsOf(pair),
  });
  const added = targets.restOf(fresh);
  const doubt = added.length ? 'gone for good. If one has become an added field, write a move' : undefined;
  const list = (rule: 'added' | 'removed', fields: readonly Field[], note?: string): DraftStep[] =>
    fields.length ? [{ rule, args: fields.map(({ path }) => formatPath(path)), ...(note && { note }) }] : [];
  return [
    ...list('removed', sources.restOf(gone), doubt),
    ...moves.map((each) => ({ ...move(each), note: each.why })),
    ...merges.map((each): DraftStep => ({ rule: 'oneWay', steps: forwardOnly([move(each)]), note: each.why })),
    ...inPlace.flatMap((pair) => at(pair.to.path, stepsOf(pair))),
    ...unions.map(({ step }) => step),
    ...list('added', added),
    ...parents.flatMap(({ path, before, schema }) =>
      at(path, [...draftFreeForm(before, schema, versions), ...draftNullable(before, schema, versions)]),
    ),
    ...draftParentGaps(first, second, [...forward, ...unions.flatMap(({ links }) => links)], versions[1], 'forward'),
    ...draftParentGaps(second, first, backward, versions[0], 'backward'),
  ];
}

/** Inside `oneWay` there is no way back for `added` to act on. */
function forwardOnly(steps: readonly DraftStep[]): DraftStep[] {
  return steps
    .filter(({ rule }) => rule !== 'added')
    .map((step) => ({ ...step, steps: forwardOnly(step.steps ?? []) }));
}
