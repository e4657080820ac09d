// What one walk over an edge's steps gathers: its rules as `check` and `convert` see them, and the paths to check.
import type { CrdshiftError } from '../errors.js';
import type { PathPattern } from '../json/path.js';
import type { Json } from '../json/value.js';
import type { Site } from '../text/site.js';
import type { Direction, RunContext, Transform } from './step.js';
import type { Tolerance } from './tolerance.js';

/** The rows of `mapValues` or `renameKeys`, from the first version to the second. */
type Table = readonly (readonly [Json, Json])[];

/** The fields that name each item of a list. */
type Keys = readonly (readonly string[])[];

/** What a rule does to the field at its path, with all that other code needs to know about that effect. */
export type RuleEffect =
  /** Both paths have the same wildcards, and no item selector. */
  | { readonly effect: 'move' }
  /** A move that concerns one item of a list, so that the paths alone do not tell where a field goes. */
  | { readonly effect: 'moveItem' }
  | { readonly effect: 'drop'; readonly isObsolete: boolean }
  | { readonly effect: 'fill'; readonly value: Json }
  | { readonly effect: 'compute'; readonly expression: string; readonly mentions: readonly Mention[] }
  /** Its path is that of the object which holds the discriminator and the members. */
  | { readonly effect: 'union'; readonly mentions: readonly Mention[] }
  | { readonly effect: 'mapValues' | 'mapKeys'; readonly table: Table }
  /** A value step. `forms` says in words what the value is in the first version, and in the second. */
  | { readonly effect: 'reshape'; readonly keys: Keys | undefined; readonly forms: readonly string[] }
  /** A pair, of functions or in CEL. `code` is its source, and `explanation` the author's description. */
  | {
      readonly effect: 'runCode';
      readonly code: string;
      readonly explanation: string | undefined;
      readonly mentions: readonly Mention[];
    }
  | { readonly effect: 'lenient' }
  | { readonly effect: 'tolerate'; readonly only: Tolerance | undefined }
  | { readonly effect: 'identify'; readonly keys: Keys };

/** What follows from an effect. */
interface RuleTraits {
  /** `false` for a rule that only declares something. */
  readonly changesData: boolean;
  /** It only renames a field or a value. So `convert` reports no loss for it, even inside `oneWay`. */
  readonly keepsMeaning: boolean;
}

const DECLARES: RuleTraits = { changesData: false, keepsMeaning: true };
const RENAMES: RuleTraits = { changesData: true, keepsMeaning: true };
const CONVERTS: RuleTraits = { changesData: true, keepsMeaning: false };

export const TRAITS: Readonly<Record<RuleEffect['effect'], RuleTraits>> = {
  move: RENAMES,
  moveItem: RENAMES,
  mapValues: RENAMES,
  mapKeys: RENAMES,
  drop: CONVERTS,
  fill: CONVERTS,
  compute: CONVERTS,
  union: CONVERTS,
  reshape: CONVERTS,
  runCode: CONVERTS,
  lenient: CONVERTS,
  tolerate: DECLARES,
  identify: DECLARES,
};

/** A field that a rule reads beside its own, in the first version and in the second. */
export interface Mention {
  readonly from: PathPattern;
  readonly to: PathPattern;
  /** Values that the rule may treat specially. */
  readonly values: readonly Json[];
  /** It only asks whether the field is there. */
  readonly isPresenceOnly: boolean;
}

/** A `when` around a rule. */
export interface Condition {
  readonly step: string;
  readonly text: string;
  /** What it reads in each of the edge's directions. */
  readonly mentions: Readonly<Record<Direction, readonly Mention[]>>;
}

interface PlacedRule extends RuleTraits {
  /** As in `step 2.1 (move)`. A rule with several paths is listed once for each. */
  readonly step: string;
  /** That of a pair is the site of the rule around it, if there is one. */
  readonly site: Site | undefined;
  /** Its whole path in the first version and in the second. Empty for a pair on the object itself. */
  readonly from: PathPattern | undefined;
  readonly to: PathPattern | undefined;
  /** The directions in which it can change something. */
  readonly directions: readonly Direction[];
  /** What it does, as in `moved`. */
  readonly summary: string;
  /** What becomes of the field, in one line. */
  readonly description: string;
  /** Its place at each level of nesting. Going forward, the rules run in the order of these lists. */
  readonly order: readonly number[];
  readonly conditions: readonly Condition[];
  readonly table?: Table;
}

/** A rule or pair as it stands on its edge, whatever it is nested in. */
export type EdgeRule = PlacedRule & RuleEffect;

/** What a field must be like, if it exists. */
export type Requirement =
  /** A table such as `{ true: … }` matches nothing but text. */
  { readonly holdsText: true } | { readonly allows: readonly string[] } | { readonly hasCelRule: string };

/** A path that must exist: in the first version, in the second or, given both, in either. */
export interface PathCheck {
  readonly step: string;
  readonly from: PathPattern | undefined;
  readonly to: PathPattern | undefined;
  /** The checks of the rules around this one. If one of them fails, this one is not reported too. */
  readonly within: readonly PathCheck[];
  /** Check this, and not that the path exists. */
  readonly requires?: Requirement;
  /** An expression reads it. So it may be the object's name, and `[]` may stand for the values of a map. */
  readonly isRead?: true;
}

/** One call of a rule's transform. */
export interface RuleCall {
  readonly transform: Transform;
  readonly before: Json;
  readonly after: Json | undefined;
  readonly context: RunContext;
}

export interface EdgeOutline {
  readonly rules: EdgeRule[];
  readonly pathChecks: PathCheck[];
  readonly mistakes: CrdshiftError[];
  readonly onFire: ((rule: EdgeRule, direction: Direction, call: RuleCall) => void) | undefined;
  /** An expression reads `root`, or the rules are being watched, so each run has to keep its ancestors. */
  needsAncestors: boolean;
}
