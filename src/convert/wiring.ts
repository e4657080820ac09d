import { CrdshiftError } from '../errors.js';
import { isObject } from '../json/value.js';
import { buildEdge } from '../rules/build.js';
import { checkMoves } from '../rules/path-checks.js';
import { findPathMistakes, findStepMistakes } from '../rules/compile.js';
import type { Shape } from '../schema/shape.js';
import type { Conversion, Edge } from './define.js';
import { reachableFrom } from './routes.js';

const VERSION_NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

const ANNOTATION_KEY = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;

const OPTIONS = new Map<string, readonly [expected: string, test: (value: unknown) => boolean]>([
  ['name', ['the name of a CRD', (value) => typeof value === 'string' && value !== '']],
  ['crd', ['a file name or a CRD object', (value) => typeof value === 'string' || Object(value) === value]],
  ['onInvalid', ["'warn' or 'refuse'", (value) => value === 'warn' || value === 'refuse']],
  ['enforce', ["'types' or 'constraints'", (value) => value === 'types' || value === 'constraints']],
  ['accept', ['a map from the ids of warnings to reasons, none of them empty or just REASON', isMapOfReasons]],
  ['remainder', ['true or false', (value) => typeof value === 'boolean']],
  ['adopt', ["{ annotation, version }: an annotation's key, and a version without its group", isAdoption]],
  ['samples', ['an object with a member for each version', (value) => Object(value) === value]],
]);

function isAdoption(value: unknown): boolean {
  const { annotation, version, ...others } = Object(value) as Record<string, unknown>;
  const isKey = typeof annotation === 'string' && ANNOTATION_KEY.test(annotation);
  return isKey && typeof version === 'string' && VERSION_NAME.test(version) && Object.keys(others).length === 0;
}

/** `check` prints REASON where the author's own words belong. */
function isMapOfReasons(value: unknown): boolean {
  const isReason = (reason: unknown): boolean => typeof reason === 'string' && !['', 'REASON'].includes(reason.trim());
  return isObject(value) && Object.values(value).every(isReason);
}

/** Mistakes that show without the CRD. */
export function findWiringMistakes({ options, edges }: Conversion): CrdshiftError[] {
  const mistakes = Object.entries(options ?? {}).flatMap(([name, value]) => checkOption(name, value) ?? []);
  for (const [index, edge] of edges.entries()) {
    const found = checkEdge(edge, edges.slice(0, index));
    if (found) mistakes.push(found.within(`${nameOf(edge)}${edge.position ? ` at ${edge.position}` : ''}`));
    mistakes.push(...findStepMistakes(edge.steps).map((mistake) => mistake.within(nameOf(edge))));
  }
  const versions = edges.flatMap(({ from, to }) => [from, to]);
  return [...mistakes, ...checkAdoption(options, versions), ...findUnreachable(versions, edges).map(unreachable)];
}

function checkAdoption({ adopt, remainder }: Conversion['options'] = {}, versions: readonly string[]): CrdshiftError[] {
  if (!adopt || !isAdoption(adopt)) return [];
  if (remainder === false) {
    const help = 'remove remainder: false, or what is adopted would be lost in the next write';
    return [new CrdshiftError('invalid-config', 'adopt needs the remainder', { help })];
  }
  if (versions.length === 0 || versions.includes(adopt.version)) return [];
  const help = `name the version that the annotation holds: one of ${[...new Set(versions)].join(', ')}`;
  return [new CrdshiftError('invalid-config', `adopt names ${adopt.version}, which no edge has`, { help })];
}

function checkOption(name: string, value: unknown): CrdshiftError | undefined {
  const [expected, test] = OPTIONS.get(name) ?? [];
  if (!test) {
    const help = `the options are ${[...OPTIONS.keys()].join(', ')}`;
    return new CrdshiftError('invalid-config', `there is no option ${JSON.stringify(name)}`, { help });
  }
  return value === undefined || test(value)
    ? undefined
    : new CrdshiftError('invalid-config', `${name} must be ${expected}`);
}

function checkEdge({ from, to }: Edge, earlier: readonly Edge[]): CrdshiftError | undefined {
  const mistake = (message: string, help: string): CrdshiftError =>
    new CrdshiftError('invalid-wiring', message, { help });
  if (![from, to].every((name) => typeof name === 'string' && VERSION_NAME.test(name))) {
    return mistake(
      'an edge starts with the names of two versions',
      "write them without the group: between('v1', 'v2', …)",
    );
  }
  if (from === to) return mistake(`the edge joins ${from} to itself`, 'name two different versions');
  const existing = reachableFrom(from, earlier).get(to);
  if (!existing) return undefined;
  if (existing.length === 1) {
    return mistake(
      `the edge between ${from} and ${to} is repeated`,
      'an edge runs both ways: put all its steps in one',
    );
  }
  const cycle = [from, ...existing.map((link) => link.to), from].join(' -> ');
  return mistake(
    `the edges form a cycle: ${cycle}`,
    'remove one of them; the route through the others takes its place',
  );
}

/** The versions outside the largest group that the edges join. */
function findUnreachable(versions: readonly string[], edges: readonly Edge[]): string[] {
  const [largest] = versions.map((version) => reachableFrom(version, edges)).sort((a, b) => b.size - a.size);
  return [...new Set(versions)].filter((version) => !largest?.has(version));
}

function unreachable(version: string): CrdshiftError {
  return new CrdshiftError('invalid-wiring', `${version} is unreachable: no route joins it to the other versions`, {
    help: `add an edge, as in .between(…, '${version}'); a version that is not served needs one too`,
  });
}

/** Where a soundly wired conversion and its CRD disagree. */
export function findMismatches(
  { edges }: Conversion,
  shapes: ReadonlyMap<string, Shape>,
): { mistakes: CrdshiftError[]; warnings: CrdshiftError[] } {
  const named = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const paths = edges.flatMap((edge) => {
    const mistakes = findPathMistakes(edge.steps, shapes.get(edge.from), shapes.get(edge.to), [edge.from, edge.to]);
    return mistakes.map((mistake) => mistake.within(nameOf(edge)));
  });
  const warnings = [...named]
    .filter((version) => !shapes.has(version))
    .map((version) => {
      const help = 'that is as it should be for a version that is about to be added, or has been retired';
      return new CrdshiftError('invalid-wiring', `the CRD has no version ${version}, so its steps run unchecked`, {
        help,
      });
    });
  return { mistakes: [...findUnroutable(edges, [...shapes.keys()]).map(unreachable), ...paths], warnings };
}

/** The mismatches that hold a new config back: moves of which the CRD has both versions and exactly one path. */
export function findMisspeltMoves({ edges }: Conversion, shapes: ReadonlyMap<string, Shape>): CrdshiftError[] {
  return edges.flatMap((edge) => {
    const first = { name: edge.from, shape: shapes.get(edge.from) };
    const second = { name: edge.to, shape: shapes.get(edge.to) };
    return checkMoves(buildEdge(edge.steps).pathChecks, first, second).map((mistake) => mistake.within(nameOf(edge)));
  });
}

/** The CRD's versions that the edges leave out. */
export function findUnroutable(edges: readonly Edge[], versions: readonly string[]): string[] {
  const joined = new Set(edges.length ? edges.flatMap(({ from, to }) => [from, to]) : versions.slice(0, 1));
  return versions.length > 1 ? versions.filter((version) => !joined.has(version)) : [];
}

function nameOf({ from, to }: Edge): string {
  return `${String(from)} -> ${String(to)}`;
}
