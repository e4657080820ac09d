import type { JSONSchemaProps } from '../../schema/crd.js';
import { stringifyJson } from '../../values/json.js';
import { EACH_ITEM, EACH_VALUE, formatPath, type Path } from '../../values/path.js';
import { equal, type Json } from '../../values/value.js';
import { tighterBounds } from './bounds.js';
import { isStruct, likeness, LIKELY, typeOfSchema, type Field } from './likeness.js';

/** A rule with its arguments and inner steps or, with no rule, a gap. */
export interface Draft {
  readonly rule?: string;
  readonly args?: readonly Json[];
  readonly steps?: readonly Draft[];
  /** Why the rule is a guess, or what the gap is. */
  readonly note?: string;
  /** Where the gap is. */
  readonly field?: string;
}

type Versions = readonly [string, string];

/** A field that both versions have. */
interface Kept extends Field {
  readonly before: JSONSchemaProps;
}

interface Move {
  readonly from: Field;
  readonly to: Field;
  readonly why: string;
}

const OBJECT_FIELDS = new Set(['apiVersion', 'kind', 'metadata']);

/** The steps that a comparison of two schemas suggests. */
export function draftSteps(first: JSONSchemaProps, second: JSONSchemaProps, versions: Versions): Draft[] {
  const own = (root: JSONSchemaProps): JSONSchemaProps => ({
    ...root,
    properties: Object.fromEntries(Object.entries(root.properties ?? {}).filter(([key]) => !OBJECT_FIELDS.has(key))),
  });
  return draftStruct(own(first), own(second), versions);
}

/** Moves cannot cross a list or a map, so each of those is a scope of its own. */
function draftStruct(first: JSONSchemaProps, second: JSONSchemaProps, versions: Versions): Draft[] {
  const [gone, fresh, kept]: [Field[], Field[], Kept[]] = [[], [], []];
  const structs: { a: JSONSchemaProps; b: JSONSchemaProps; path: readonly string[] }[] = [];
  const compare = (a: JSONSchemaProps, b: JSONSchemaProps, path: readonly string[]): void => {
    const [mine, theirs] = [a, b].map((schema) => new Map(Object.entries(schema.properties ?? {})));
    for (const key of new Set([...mine!.keys(), ...theirs!.keys()])) {
      const [before, after, field] = [mine!.get(key), theirs!.get(key), [...path, key]];
      if (!after) gone.push(...(b['x-kubernetes-preserve-unknown-fields'] ? [] : [{ path: field, schema: before! }]));
      else if (!before)
        fresh.push(...(a['x-kubernetes-preserve-unknown-fields'] ? [] : [{ path: field, schema: after }]));
      else if (isStruct(before) && isStruct(after)) compare(before, after, field);
      else kept.push({ path: field, schema: after, before });
    }
    structs.push({ a, b, path });
  };
  compare(first, second, []);

  const moves = matchFields(gone.flatMap(withDescendants), fresh.flatMap(withDescendants)).flatMap((each) =>
    splitTrade(each, kept),
  );
  const [sources, targets] = [moves.map(({ from }) => from), moves.map(({ to }) => to)];
  // The old version may have the new spelling too.
  const merges = gone
    .filter((field) => !sources.some((source) => overlaps(source, field)))
    .flatMap((from) => {
      const isHeir = ({ path }: Field): boolean =>
        path.length === from.path.length + 1 &&
        path.at(-1) === from.path.at(-1) &&
        startsWith(path, from.path.slice(0, -1));
      const [to, ...others] = kept.filter(
        (field) => isHeir(field) && typeOfSchema(field.schema) === typeOfSchema(from.schema),
      );
      return to && !others.length
        ? { from, to, why: `${versions[0]} has both, and only ${formatPath(to.path)} is left` }
        : [];
    });
  sources.push(...merges.map(({ from }) => from));

  const move = ({ from, to }: { from: Field; to: Field }): Draft => ({
    rule: 'move',
    args: [formatPath(from.path), formatPath(to.path)],
    steps: draftValue(from.schema, to.schema, to.path.at(-1)!, versions),
  });
  const [removed, added] = [unmatched(gone, sources), unmatched(fresh, targets)];
  const doubt = added.length ? 'gone for good. If one has become an added field, write a move' : undefined;
  const list = (rule: string, fields: readonly Field[], note?: string): Draft[] =>
    fields.length ? [{ rule, args: fields.map(({ path }) => formatPath(path)), note }] : [];
  const gaps = structs.flatMap(({ a, b, path }) => [
    ...newlyRequired(a, b, path, targets, versions[1]),
    ...newlyRequired(b, a, path, sources, versions[0]),
  ]);
  return [
    ...list('removed', removed, doubt),
    ...moves.map((each) => ({ ...move(each), note: each.why })),
    ...merges.map((each) => ({ rule: 'oneWay', steps: withoutAdded([move(each)]), note: each.why })),
    ...kept
      .filter((field) => !targets.includes(field))
      .flatMap(({ path, before, schema }) => at(path, draftValue(before, schema, path.at(-1)!, versions))),
    ...list('added', added),
    ...gaps,
  ];
}

/** The best pairs first. A field that moves takes its contents along. */
function matchFields(gone: readonly Field[], fresh: readonly Field[]): Move[] {
  const pairs = gone.flatMap((from) =>
    fresh
      .filter((to) => (from.path[0] === 'status') === (to.path[0] === 'status'))
      .map((to) => ({ from, to, ...likeness(from, to) })),
  );
  const rank = ({ from, score }: (typeof pairs)[number]): number =>
    score + (isStruct(from.schema) ? 1 - from.path.length / 10 : 0);
  const chosen: typeof pairs = [];
  for (const pair of pairs.filter(({ score }) => score >= LIKELY).sort((a, b) => rank(b) - rank(a))) {
    if (!chosen.some(({ from, to }) => overlaps(from, pair.from) || overlaps(to, pair.to))) chosen.push(pair);
  }
  return chosen.sort((a, b) => gone.indexOf(a.from) - gone.indexOf(b.from));
}

/** Beside a `conditions` that stays, `v2.conditions` does not become `v1.conditions`: each moves up a generation. */
function splitTrade(move: Move, kept: readonly Kept[]): Move[] {
  const isAbove = ({ path }: Kept, end: Field): boolean =>
    path.at(-1) === end.path.at(-1) &&
    startsWith(end.path, path.slice(0, -1)) &&
    end.path.slice(path.length - 1, -1).some((name) => /^(v\d|deprecated|legacy)/.test(name));
  const middle = kept.find((field) => isAbove(field, move.from) && isAbove(field, move.to));
  if (!middle) return [move];
  const why = 'two generations of this field trade places';
  return [
    { from: { path: middle.path, schema: middle.before }, to: move.to, why },
    { from: move.from, to: middle, why },
  ];
}

/** The steps from one value to another, whatever their place. */
function draftValue(a: JSONSchemaProps, b: JSONSchemaProps, name: string, versions: Versions): Draft[] {
  const [first, second] = [a, b].map(typeOfSchema);
  const [values, otherValues] = [a, b].map(({ additionalProperties: each }) =>
    typeof each === 'object' ? each : undefined,
  );
  const inner = (x: JSONSchemaProps, y: JSONSchemaProps): Draft[] => draftValue(x, y, name, versions);
  const guess = (rule: string, ...args: Json[]): Draft => ({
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
      ...(others.length ? [{ rule: 'added', args: others.map((each) => formatPath([each])) }] : []),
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

function draftEnum(a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions): Draft[] {
  if (!a.enum || !b.enum) return [];
  const only = (mine: readonly Json[], theirs: readonly Json[]): Json[] =>
    mine.filter((value) => !theirs.some((other) => equal(value, other)));
  const [gone, fresh] = [only(a.enum, b.enum), only(b.enum, a.enum)];
  const bare = (value: Json): string => stringifyJson(value).toLowerCase().replace(/[-_ ]/g, '');
  const isLone = gone.length === 1 && fresh.length === 1;
  const rows = gone.flatMap((from): [string, Json][] => {
    const to = fresh.find((each) => isLone || bare(each) === bare(from));
    return typeof from === 'string' && to !== undefined && gone.filter((each) => bare(each) === bare(from)).length === 1
      ? [[from, to]]
      : [];
  });
  const isRespelled = rows.every(([from, to]) => bare(from) === bare(to));
  const table = {
    rule: 'mapValues',
    args: [Object.fromEntries(rows)],
    note: isRespelled ? 'the same values, spelled differently' : 'one value went and one came',
  };
  const gaps = [
    only(
      gone,
      rows.map(([from]) => from),
    ),
    only(
      fresh,
      rows.map(([, to]) => to),
    ),
  ].flatMap((values, index) =>
    values.length
      ? {
          note: `only ${versions[index]} allows ${values.map(stringifyJson).join(', ')}. Use mapValues, perhaps inside oneWay, or tolerate`,
        }
      : [],
  );
  return [...(rows.length ? [table] : []), ...gaps];
}

function draftBounds(a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions): Draft[] {
  return [tighterBounds(b, a), tighterBounds(a, b)].flatMap((bounds, index) =>
    bounds.length
      ? { note: `only ${versions[index]} has ${bounds.join(', ')}. Convert what breaks that, or tolerate` }
      : [],
  );
}

/** Inside `oneWay` there is no way back for `added` to act on. */
function withoutAdded(steps: readonly Draft[]): Draft[] {
  return steps
    .filter(({ rule }) => rule !== 'added')
    .map((step) => ({ ...step, steps: withoutAdded(step.steps ?? []) }));
}

function newlyRequired(
  loose: JSONSchemaProps,
  strict: JSONSchemaProps,
  path: readonly string[],
  moved: readonly Field[],
  version: string,
): Draft[] {
  const isFilled = (key: string): boolean =>
    !!loose.required?.includes(key) ||
    [loose, strict].some(({ properties }) => properties?.[key]?.default !== undefined) ||
    (!loose.properties?.[key] && moved.some((field) => startsWith(field.path, [...path, key])));
  const keys = (strict.required ?? []).filter(
    (key) => !isFilled(key) && (path.length || !OBJECT_FIELDS.has(key) || loose.properties?.[key]),
  );
  return keys.map((key) => ({
    field: formatPath([...path, key]),
    note: `only ${version} requires it. Use fill, or tolerate`,
  }));
}

/** Steps on a field, in as few words as the rules allow. */
function at(path: Path, steps: readonly Draft[]): Draft[] {
  const text = formatPath(path);
  const join = (rest: string): string => `${text}${rest.startsWith('[') ? '' : '.'}${rest}`;
  const [first, ...others] = steps.filter(({ rule }) => rule);
  const gaps = steps.filter(({ rule }) => !rule).map((gap) => ({ ...gap, field: gap.field ? join(gap.field) : text }));
  if (!first) return gaps;
  const isPaths = !others.length && /^(at|added|removed)$/.test(first.rule!);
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

function childrenOf({ path, schema }: Field): Field[] {
  return Object.entries(schema.properties ?? {}).map(([key, child]) => ({ path: [...path, key], schema: child }));
}

function withDescendants(field: Field): Field[] {
  return [field, ...childrenOf(field).flatMap(withDescendants)];
}

/** The outermost fields that no move touches. */
function unmatched(fields: readonly Field[], moved: readonly Field[]): Field[] {
  return fields.flatMap((field) => {
    if (moved.some(({ path }) => startsWith(field.path, path))) return [];
    return moved.some((other) => overlaps(other, field)) ? unmatched(childrenOf(field), moved) : field;
  });
}

function overlaps(a: Field, b: Field): boolean {
  return startsWith(a.path, b.path) || startsWith(b.path, a.path);
}

function startsWith(path: readonly string[], prefix: readonly string[]): boolean {
  return prefix.every((name, index) => name === path[index]);
}
