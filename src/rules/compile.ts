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
  /** The edge's rules in words, and the source of its functions. */
  readonly text: string;
  /** Whether the result may break the target's constraints at this field. */
  tolerates(path: FieldPath): boolean;
  /** Where the moves put this field. It stays where it is if none takes it. */
  destinationOf(field: FieldPath): FieldPath;
  /** The lists whose items the rules name, in the version that the direction starts from. */
  readonly identifiedLists: readonly IdentifiedList[];
}

export interface IdentifiedList {
  /** With 0 for every item and `*` for every value. */
  readonly path: FieldPath;
  readonly keys: readonly (readonly string[])[];
  /** No `identify` says so, and another rule only implies it. */
  readonly isImplied: boolean;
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
  const text = edge.rules.map(({ description, code = '' }) => description + code).join('\n');
  const direction = (way: Way, start: 'from' | 'to', end: 'from' | 'to'): Direction => ({
    run: edge[way],
    text,
    tolerates: (field) => tolerating.some((rule) => selects(rule[end]!, field)),
    destinationOf(field) {
      const moves = edge.rules.filter((rule) => rule.rule === 'move' && covers(rule[start]!, field));
      const [innermost] = moves.sort((a, b) => b[start]!.length - a[start]!.length);
      return innermost ? replaceStart(field, innermost[start]!, innermost[end]!) : field;
    },
    identifiedLists: edge.rules.flatMap((rule) => identifiedListOf(rule, start, end) ?? []),
  });
  return {
    forward: direction('forward', 'from', 'to'),
    backward: direction('backward', 'to', 'from'),
    rules: edge.rules,
  };
}

function identifiedListOf(rule: EdgeRule, start: 'from' | 'to', end: 'from' | 'to'): IdentifiedList | undefined {
  const path = rule[start]?.map(stepOf) ?? [];
  if (rule.keys) return { path, keys: rule.keys, isImplied: rule.ways.length > 0 };

  // A field that the other version calls `name` or `id` names its item here too.
  const other = rule.rule === 'move' ? rule[end]! : [];
  const depth = path.lastIndexOf(0);
  if (depth < 0 || other.at(-2) !== EACH_ITEM || (other.at(-1) !== 'name' && other.at(-1) !== 'id')) return undefined;
  return { path: path.slice(0, depth), keys: [path.slice(depth + 1).map(String)], isImplied: true };
}

/** The field with `to` in place of its start `from`. The two have the same wildcards, which keep their values. */
function replaceStart(field: FieldPath, from: Path, to: Path): FieldPath {
  const wildcardValues = field.filter((_, index) => typeof from[index] === 'object');
  const start = to.map((segment) =>
    typeof segment === 'string' ? segment : (wildcardValues.shift() ?? stepOf(segment)),
  );
  return [...start, ...field.slice(from.length)];
}

export function stepOf(segment: Path[number]): string | number {
  if (typeof segment === 'string') return segment;
  return segment === EACH_ITEM ? 0 : '*';
}
