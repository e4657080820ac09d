import { throwIfAny, type CrdshiftError } from '../errors.js';
import type { Shape } from '../schema/shape.js';
import type { FieldPath } from '../values/field.js';
import { covers, EACH_ITEM, selects, type Path } from '../values/path.js';
import { buildEdge } from './build.js';
import { checkClaims } from './claims.js';
import type { EdgeRule } from './site.js';
import type { Step, Transform, Way } from './step.js';

export type { EdgeRule };

export interface Direction {
  readonly run: Transform;
  /** Whether the result may break the target's constraints at this field. */
  tolerates(path: FieldPath): boolean;
  /** Where the moves put this field. It stays where it is if none takes it. */
  destinationOf(field: FieldPath): FieldPath;
  /** The lists that `identify` names, in the version that the direction starts from. */
  readonly identifiedLists: readonly IdentifiedList[];
}

export interface IdentifiedList {
  /** With 0 for every item and `*` for every value. */
  readonly path: FieldPath;
  readonly keys: readonly (readonly string[])[];
}

export interface CompiledSteps {
  readonly forward: Direction;
  readonly backward: Direction;
  /** Every rule and pair, in the order written. `at`, `oneWay` and `reverse` show only in their contents. */
  readonly rules: readonly EdgeRule[];
}

/** Mistakes that show without a schema. Steps come from configs, so they may be anything. */
export function findStepMistakes(steps: readonly unknown[]): CrdshiftError[] {
  return distinct(buildEdge(steps).mistakes);
}

/** Paths that the edge's schemas lack. A version that the CRD lacks has no shape, and is not checked. */
export function findPathMistakes(
  steps: readonly unknown[],
  from?: Shape,
  to?: Shape,
  [fromName, toName]: readonly [string, string] = ['the first version', 'the second version'],
): CrdshiftError[] {
  return distinct(checkClaims(buildEdge(steps).claims, { name: fromName, shape: from }, { name: toName, shape: to }));
}

/** The steps of an `at` with several paths are visited once for each. */
function distinct(mistakes: readonly CrdshiftError[]): CrdshiftError[] {
  return [...new Map(mistakes.map((mistake) => [`${mistake.where}: ${mistake.message}`, mistake])).values()];
}

/** `onFire` gets a member of `rules` each time that rule changes a value, or that pair is called. */
export function compileSteps(steps: readonly Step[], onFire?: (rule: EdgeRule, way: Way) => void): CompiledSteps {
  const edge = buildEdge(steps, onFire);
  throwIfAny(distinct(edge.mistakes));
  const tolerating = edge.rules.filter(({ rule }) => rule === 'tolerate');
  const direction = (way: Way, start: 'from' | 'to', end: 'from' | 'to'): Direction => ({
    run: edge[way],
    tolerates: (field) => tolerating.some((rule) => selects(rule[end]!, field)),
    destinationOf(field) {
      const moves = edge.rules.filter((rule) => rule.rule === 'move' && covers(rule[start]!, field));
      const [innermost] = moves.sort((a, b) => b[start]!.length - a[start]!.length);
      return innermost ? replaceStart(field, innermost[start]!, innermost[end]!) : field;
    },
    identifiedLists: edge.rules.flatMap(({ keys, [start]: path }) =>
      keys && path ? { path: path.map(stepOf), keys } : [],
    ),
  });
  return {
    forward: direction('forward', 'from', 'to'),
    backward: direction('backward', 'to', 'from'),
    rules: edge.rules,
  };
}

/** The field with `to` in place of its start `from`. The two have the same wildcards, which keep their values. */
function replaceStart(field: FieldPath, from: Path, to: Path): FieldPath {
  const wildcardValues = field.filter((_, index) => typeof from[index] === 'object');
  const start = to.map((segment) =>
    typeof segment === 'string' ? segment : (wildcardValues.shift() ?? stepOf(segment)),
  );
  return [...start, ...field.slice(from.length)];
}

function stepOf(segment: Path[number]): string | number {
  if (typeof segment === 'string') return segment;
  return segment === EACH_ITEM ? 0 : '*';
}
