// Guesses which removed fields have become which added fields.
import { formatPath } from '../../json/path.js';
import {
  isStruct,
  pathKeyOf,
  TakenFields,
  typeOfSchema,
  withDescendants,
  type Field,
  type Kept,
  type Move,
} from './fields.js';
import { likeness, LIKELY, termsOf } from './likeness.js';

/** Each removed field is compared with this many added ones at most, so that the time grows linearly. */
const MAX_CANDIDATES = 100;

const GENERATION = /^(?:v\d\w*|deprecated|legacy)$/;

export interface Matches {
  /** In the order in which they must run. */
  readonly moves: readonly Move[];
  /** The removed fields whose replacement the first version has too. */
  readonly merges: readonly Move[];
  readonly sources: TakenFields;
  readonly targets: TakenFields;
}

export function matchFields(
  gone: readonly Field[],
  fresh: readonly Field[],
  kept: readonly Kept[],
  oldVersion: string,
): Matches {
  const sources = new TakenFields();
  const targets = new TakenFields();
  const take = (move: Move): Move => {
    sources.add(move.from);
    targets.add(move.to);
    return move;
  };
  const allGone = gone.flatMap(withDescendants);
  const allFresh = fresh.flatMap(withDescendants);
  const trades = findTrades(allGone, allFresh, kept).map(take);

  const namesakes = findNamesakes(gone, kept);
  const candidatesFor = indexByTerms(allFresh);
  const pairs = allGone.flatMap((from, position) =>
    candidatesFor(from)
      .filter((to) => (from.path[0] === 'status') === (to.path[0] === 'status'))
      // A namesake that both versions have is likelier than a look-alike under another parent.
      .filter((to) => !namesakes.has(from) || pathKeyOf(to.path.slice(0, -1)) === pathKeyOf(from.path.slice(0, -1)))
      .map((to) => ({ from, to, position, ...likeness(from, to) }))
      .filter(({ score }) => score >= LIKELY)
      .map((pair) => ({ ...pair, rank: pair.score + (isStruct(from.schema) ? 1 - from.path.length / 10 : 0) })),
  );
  // The best pairs first. A field that moves takes its contents along.
  const chosen = pairs
    .sort((a, b) => b.rank - a.rank)
    .filter((pair) => !sources.overlaps(pair.from) && !targets.overlaps(pair.to) && take(pair))
    .sort((a, b) => a.position - b.position);

  const merges = [...namesakes]
    .filter(([from]) => !sources.overlaps(from))
    .map(([from, to]) => ({ from, to, why: `${oldVersion} has both, and only ${formatPath(to.path)} is left` }));
  for (const { from } of merges) sources.add(from);
  return { moves: [...trades, ...chosen], merges, sources, targets };
}

/** For a field, those that share its rarest words. */
function indexByTerms(fields: readonly Field[]): (field: Field) => Field[] {
  const byTerm = new Map<string, Field[]>();
  for (const field of fields) {
    for (const term of termsOf(field)) {
      if (!byTerm.has(term)) byTerm.set(term, []);
      byTerm.get(term)!.push(field);
    }
  }
  const positions = new Map(fields.map((field, index) => [field, index]));
  return (field) => {
    const lists = [...termsOf(field)].map((term) => byTerm.get(term) ?? []).sort((a, b) => a.length - b.length);
    const found = new Set<Field>();
    for (const list of lists) for (const other of list.slice(0, MAX_CANDIDATES - found.size)) found.add(other);
    return [...found].sort((a, b) => positions.get(a)! - positions.get(b)!);
  };
}

/** The removed fields that have exactly one namesake, one level down, among the fields that both versions have. */
function findNamesakes(gone: readonly Field[], kept: readonly Kept[]): Map<Field, Kept> {
  const byOuterPath = new Map<string, Kept[]>();
  for (const field of kept.filter(({ path }) => path.length > 1)) {
    const key = pathKeyOf(field.path.toSpliced(-2, 1));
    if (!byOuterPath.has(key)) byOuterPath.set(key, []);
    byOuterPath.get(key)!.push(field);
  }
  return new Map(
    gone.flatMap((from) => {
      const alike = byOuterPath
        .get(pathKeyOf(from.path))
        ?.filter(({ schema }) => typeOfSchema(schema) === typeOfSchema(from.schema));
      return alike?.length === 1 ? [[from, alike[0]!] as const] : [];
    }),
  );
}

/**
 * Finds generations of a field that trade places. If `conditions` is in both versions, it becomes
 * `deprecated.v1.conditions`, and `v2.conditions` becomes `conditions`.
 */
function findTrades(gone: readonly Field[], fresh: readonly Field[], kept: readonly Kept[]): Move[] {
  const byPlainPath = (fields: readonly Field[]): Map<string, Field> =>
    new Map(fields.map((field) => [pathKeyOf(field.path.filter((name) => !GENERATION.test(name))), field]));
  const incoming = byPlainPath(gone);
  const outgoing = byPlainPath(fresh);
  const why = 'two generations of this field trade places';
  return kept.flatMap((middle) => {
    const from = incoming.get(pathKeyOf(middle.path));
    const to = outgoing.get(pathKeyOf(middle.path));
    if (!from || !to) return [];
    return [
      { from: { path: middle.path, schema: middle.before }, to, why },
      { from, to: middle, why },
    ];
  });
}
