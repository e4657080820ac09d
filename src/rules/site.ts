import type { CrdshiftError } from '../errors.js';
import { formatPath, type Path } from '../values/path.js';
import type { Json } from '../values/value.js';
import type { TwoWay, Way } from './step.js';
import { keep } from './transforms.js';

/** A rule or pair as it stands on its edge, whatever it is nested in. */
export interface EdgeRule {
  /** As in `step 2.1 (move)`. A rule with several paths is listed once for each. */
  readonly step: string;
  /** The rule's name, or `pair`. */
  readonly rule: string;
  /** Its whole path in the first version and in the second. Empty for a pair on the object itself. */
  readonly from: Path | undefined;
  readonly to: Path | undefined;
  /** The directions in which it can fire. `tolerate` has none. */
  readonly ways: readonly Way[];
  /** What became of the field, in one line. */
  readonly description: string;
  /** The rows of `mapValues` and `renameKeys`, from the first version to the second. */
  readonly table?: readonly (readonly [Json, Json])[] | undefined;
  /** The source of a pair's functions. */
  readonly code?: string;
  /** The fields that name each item of the list, for `identify` and `entries`. */
  readonly keys?: readonly (readonly string[])[] | undefined;
}

/** A path that must exist: in the first version, in the second or, given both, in either. */
export interface Claim {
  readonly step: string;
  readonly from: Path | undefined;
  readonly to: Path | undefined;
  /** The claims of the rules around this one. If one of them fails, so must this. */
  readonly within: readonly Claim[];
  /** Instead: if the path exists, it must hold text. A table such as `{ true: … }` matches nothing else. */
  readonly textKeys?: true;
}

/** What one walk over an edge's steps gathers. */
export interface Findings {
  readonly rules: EdgeRule[];
  readonly claims: Claim[];
  readonly mistakes: CrdshiftError[];
  readonly onFire: ((rule: EdgeRule, way: Way) => void) | undefined;
}

/** The scope in one version. Beside a value step it is `reshaped`: paths into it are not that version's. */
export interface Side {
  readonly path: Path;
  readonly reshaped: boolean;
}

/** Where a step stands. `source`, `target` and `runs` are as the step sees them: `reverse` swaps them. */
export interface Site {
  readonly findings: Findings;
  readonly number: string;
  readonly step: string;
  readonly rule: string;
  readonly source: Side;
  readonly target: Side;
  readonly runs: Readonly<Record<Way, boolean>>;
  readonly reversed: boolean;
  readonly within: readonly Claim[];
}

export type Sides = 'source' | 'target' | 'either';

export function reversed(site: Site): Site {
  const { source, target, runs } = site;
  const swapped = { forward: runs.backward, backward: runs.forward };
  return { ...site, source: target, target: source, runs: swapped, reversed: !site.reversed };
}

/** The site one level down. Its paths are noted, to be checked against the schemas of `sides`. */
export function descend(site: Site, source: Path, target: Path, ...sides: Sides[]): Site {
  const extend = (side: Side, path: Path): Side => (side.reshaped ? side : { ...side, path: [...side.path, ...path] });
  const inner = { ...site, source: extend(site.source, source), target: extend(site.target, target) };
  const claims = sides.map((each) => ({ step: site.step, within: site.within, ...onEdge(inner, each, checked) }));
  site.findings.claims.push(...claims);
  return { ...inner, within: [...site.within, ...claims] };
}

export function claimText(site: Site): void {
  site.findings.claims.push({
    step: site.step,
    within: site.within,
    textKeys: true,
    ...onEdge(site, 'source', checked),
  });
}

function checked({ path, reshaped }: Side): Path | undefined {
  return reshaped ? undefined : path;
}

function onEdge(site: Site, sides: Sides, pathOf: (side: Side) => Path | undefined): Pick<Claim, 'from' | 'to'> {
  const source = sides === 'target' ? undefined : pathOf(site.source);
  const target = sides === 'source' ? undefined : pathOf(site.target);
  return site.reversed ? { from: target, to: source } : { from: source, to: target };
}

/** Lists a rule, and gives back its transforms, watched if anyone wants to know what fires. */
export function record(
  site: Site,
  effect: string,
  transforms: TwoWay,
  sides: Sides = 'either',
  details: Pick<EdgeRule, 'table' | 'keys' | 'code'> = {},
): TwoWay {
  const { from, to } = onEdge(site, sides, (side) => side.path);
  const acts = (way: Way): boolean => site.runs[way] && transforms[way] !== keep;
  const [forward, backward] = site.reversed ? [acts('backward'), acts('forward')] : [acts('forward'), acts('backward')];
  const ways = (['forward', 'backward'] as const).filter((way) => ({ forward, backward })[way]);

  const fields = new Set([from, to].flatMap((path) => (path ? formatPath(path) || 'the object' : [])));
  const only = ways.length === 1 && site.rule !== 'added' && site.rule !== 'removed' ? ` (${ways[0]} only)` : '';
  const description = `${[...fields].join(' -> ')}: ${effect}${only}`;
  const rule: EdgeRule = { step: site.step, rule: site.rule, from, to, ways, description, ...details };
  site.findings.rules.push(rule);

  const { onFire } = site.findings;
  if (!onFire) return transforms;
  return bothWays((way) => (value, context) => {
    const result = transforms[way](value, context);
    // A pair may be there only to refuse, so being called is enough.
    if (!Object.is(result, value) || (site.rule === 'pair' && value !== null))
      onFire(rule, site.reversed === (way === 'forward') ? 'backward' : 'forward');
    return result;
  });
}

export function bothWays(make: (way: Way) => TwoWay[Way]): TwoWay {
  return { forward: make('forward'), backward: make('backward') };
}
