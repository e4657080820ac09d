import type { RuleName } from '../../rules/step.js';
import type { JSONSchemaProps } from '../../schema/crd.js';
import { EACH_ITEM, EACH_VALUE, formatPath, type PathPattern } from '../../json/path.js';
import type { Json } from '../../json/value.js';
import { draftBounds, draftEnum, newlyRequired, OBJECT_FIELDS } from './constraints.js';
import type { DraftStep, Versions } from './draft-step.js';
import { isStruct, typeOfSchema, type Field } from './likeness.js';
import { findMerge, findMoves, overlaps, unmatched, type Kept } from './moves.js';

/** The steps that a comparison of two schemas suggests. */
export function draftSteps(first: JSONSchemaProps, second: JSONSchemaProps, versions: Versions): DraftStep[] {
  const own = (root: JSONSchemaProps): JSONSchemaProps => ({
    ...root,
    properties: Object.fromEntries(Object.entries(root.properties ?? {}).filter(([key]) => !OBJECT_FIELDS.has(key))),
  });
  return draftStruct(own(first), own(second), versions);
}

/** Moves cannot cross a list or a map, so each of those is a scope of its own. */
function draftStruct(first: JSONSchemaProps, second: JSONSchemaProps, versions: Versions): DraftStep[] {
  const gone: Field[] = [];
  const fresh: Field[] = [];
  const kept: Kept[] = [];
  const structs: { a: JSONSchemaProps; b: JSONSchemaProps; path: readonly string[] }[] = [];
  const compare = (a: JSONSchemaProps, b: JSONSchemaProps, path: readonly string[]): void => {
    const mine = new Map(Object.entries(a.properties ?? {}));
    const theirs = new Map(Object.entries(b.properties ?? {}));
    for (const key of new Set([...mine.keys(), ...theirs.keys()])) {
      const before = mine.get(key);
      const after = theirs.get(key);
      const field = [...path, key];
      if (!after) gone.push(...(b['x-kubernetes-preserve-unknown-fields'] ? [] : [{ path: field, schema: before! }]));
      else if (!before)
        fresh.push(...(a['x-kubernetes-preserve-unknown-fields'] ? [] : [{ path: field, schema: after }]));
      else if (isStruct(before) && isStruct(after)) compare(before, after, field);
      else kept.push({ path: field, schema: after, before });
    }
    structs.push({ a, b, path });
  };
  compare(first, second, []);

  const moves = findMoves(gone, fresh, kept);
  const sources = moves.map(({ from }) => from);
  const targets = moves.map(({ to }) => to);
  const unmoved = gone.filter((field) => !sources.some((source) => overlaps(source, field)));
  const merges = unmoved.flatMap((field) => findMerge(field, kept, versions[0]) ?? []);
  sources.push(...merges.map(({ from }) => from));

  const move = ({ from, to }: { from: Field; to: Field }): DraftStep => ({
    rule: 'move',
    args: [formatPath(from.path), formatPath(to.path)],
    steps: draftValue(from.schema, to.schema, to.path.at(-1)!, versions),
  });
  const removed = unmatched(gone, sources);
  const added = unmatched(fresh, targets);
  const doubt = added.length ? 'gone for good. If one has become an added field, write a move' : undefined;
  const list = (rule: RuleName, fields: readonly Field[], note?: string): DraftStep[] =>
    fields.length ? [{ rule, args: fields.map(({ path }) => formatPath(path)), note }] : [];
  const gaps = structs.flatMap(({ a, b, path }) => [
    ...newlyRequired(a, b, path, targets, versions[1]),
    ...newlyRequired(b, a, path, sources, versions[0]),
  ]);
  return [
    ...list('removed', removed, doubt),
    ...moves.map((each) => ({ ...move(each), note: each.why })),
    ...merges.map((each): DraftStep => ({ rule: 'oneWay', steps: withoutAdded([move(each)]), note: each.why })),
    ...kept
      .filter((field) => !targets.includes(field))
      .flatMap(({ path, before, schema }) => at(path, draftValue(before, schema, path.at(-1)!, versions))),
    ...list('added', added),
    ...gaps,
  ];
}

/** The steps from one value to another, whatever their place. */
function draftValue(a: JSONSchemaProps, b: JSONSchemaProps, name: string, versions: Versions): DraftStep[] {
  const [first, second] = [a, b].map(typeOfSchema);
  const [values, otherValues] = [a, b].map(({ additionalProperties: each }) =>
    typeof each === 'object' ? each : undefined,
  );
  const inner = (x: JSONSchemaProps, y: JSONSchemaProps): DraftStep[] => draftValue(x, y, name, versions);
  const guess = (rule: RuleName, ...args: Json[]): DraftStep => ({
    rule,
    args,
    note: `${describe(a)} became ${describe(b)}`,
  });
  if (isStruct(a) && isStruct(b)) return draftStruct(a, b, versions);
  if (a.items && b.items) return [...at([EACH_ITEM], inner(a.items, b.items)), ...draftBounds(a, b, versions)];
  if (values && otherValues) return at([EACH_VALUE], inner(values, otherValues));
  if (first === second && !values && !otherValues)
    return [...draftEnum(a, b, versions), ...draftBounds(a, b, versions)];
  if (first === 'any' || second === 'any') return [];

  if (first === 'string' && second === 'integer' && /Seconds$|Millis/.test(name))
    return [guess('duration', name.endsWith('Seconds') ? 's' : 'ms')];
  if (isStruct(values) && b.items?.properties?.name && !values!.properties!.name) return [guess('entries', 'name')];
  if (b.items && b.items.type === first) return [...inner(a, b.items), guess('list')];
  if (a.items && a.items.type === second)
    return [...at([EACH_ITEM], inner(a.items, b)), { ...guess('reverse'), steps: [{ rule: 'list' }] }];
  const key = isStruct(a) ? undefined : wrapperKey(a, b);
  const others = Object.keys(b.properties ?? {}).filter((each) => each !== key);
  if (key)
    return [
      guess('wrap', key),
      ...(others.length ? [{ rule: 'added' as const, args: others.map((each) => formatPath([each])) }] : []),
    ];
  return [
    {
      note: `${describe(a)} in ${versions[0]}, ${describe(b)} in ${versions[1]}. Convert it with a value rule or a pair`,
    },
  ];
}

/** The one field of `b` that could hold the whole of `a`. */
function wrapperKey(a: JSONSchemaProps, b: JSONSchemaProps): string | undefined {
  const keys = Object.keys(b.properties ?? {}).filter((key) => describe(b.properties![key]!) === describe(a));
  const needed = b.required ?? [];
  const [key, ...others] = needed.length ? needed : keys;
  return key && !others.length && keys.includes(key) ? key : undefined;
}

/** Inside `oneWay` there is no way back for `added` to act on. */
function withoutAdded(steps: readonly DraftStep[]): DraftStep[] {
  return steps
    .filter(({ rule }) => rule !== 'added')
    .map((step) => ({ ...step, steps: withoutAdded(step.steps ?? []) }));
}

/** The shortest way to write these steps on a field. */
function at(path: PathPattern, steps: readonly DraftStep[]): DraftStep[] {
  const text = formatPath(path);
  const join = (rest: string): string => `${text}${rest.startsWith('[') ? '' : '.'}${rest}`;
  const [first, ...others] = steps.filter(({ rule }) => rule);
  const gaps = steps.filter(({ rule }) => !rule).map((gap) => ({ ...gap, field: gap.field ? join(gap.field) : text }));
  if (!first) return gaps;
  const isPaths = !others.length && (first.rule === 'at' || first.rule === 'added' || first.rule === 'removed');
  if (isPaths) return [{ ...first, args: first.args!.map((rest) => join(rest as string)) }, ...gaps];
  if (!others.length && first.rule === 'mapValues' && first.args!.length === 1)
    return [{ ...first, args: [text, ...first.args!] }, ...gaps];
  return [{ rule: 'at', args: [text], steps: [first, ...others] }, ...gaps];
}

function describe(schema: JSONSchemaProps): string {
  const type = typeOfSchema(schema);
  return typeof schema.additionalProperties === 'object'
    ? 'a map'
    : type === 'array'
      ? 'a list'
      : `${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}`;
}
