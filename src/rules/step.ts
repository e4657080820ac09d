import type { FieldPath } from '../json/field.js';
import type { Json } from '../json/value.js';
import type { Shape } from '../schema/shape.js';
import { callSiteOf, withSite } from '../text/site.js';
import type { Halfway, Loose, Result } from './typing.js';

export interface Metadata {
  readonly name?: string;
  readonly namespace?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
}

export interface Context {
  /** The object's metadata. Fragments may have none of it. */
  readonly metadata: Metadata;
}

/** Two pure, synchronous functions. Each returns the whole new value, or `undefined` to delete it. */
export interface Pair<A = any, B = any> {
  readonly forward: (value: Loose<A>, context: Context) => Result<A, B> | undefined;
  readonly backward: (value: Loose<B>, context: Context) => Result<B, A> | undefined;
  /** What becomes of the value, for the upgrade guide that `crdshift explain` writes. */
  readonly description?: string;
}

/** A step inside `oneWay`. Its result may still have fields of the first version, for later rules to convert. */
export interface ForwardOnly<A, B> {
  readonly forward: (value: Loose<A>, context: Context) => Result<A, B> | Halfway<A, B> | undefined;
  readonly description?: string;
}

/** The arguments of each rule, as a config gives them. definitions.ts says what each rule does. */
interface RuleArguments {
  move: [from: unknown, to: unknown, ...steps: unknown[]];
  at: [paths: unknown, ...steps: unknown[]];
  added: unknown[];
  removed: unknown[];
  mapValues: unknown[];
  renameKeys: unknown[];
  fill: [path: unknown, value: unknown];
  oneWay: unknown[];
  reverse: unknown[];
  tolerate: unknown[];
  cel: [expressions: object];
  compute: [path: unknown, expression: string];
  when: [condition: unknown, ...steps: unknown[]];
  union: [field: unknown, members: object];
  lenient: unknown[];
  obsolete: unknown[];
  identify: [path: unknown, ...fields: string[]];
  wrap: [key: string];
  list: [];
  entries: [key: string];
  split: [separator: string, options?: object];
  duration: [unit: 's' | 'ms'];
  jsonText: [options?: object];
  yamlText: [options?: object];
}

export type RuleName = keyof RuleArguments;

declare const types: unique symbol;

/** A ready-made step, as plain data. */
export interface Rule<A = any, B = any, OneWay = false> {
  readonly rule: string;
  readonly args: readonly unknown[];
  /** Where a YAML config has it, as in `line 4, column 9`. */
  readonly position?: string;
  /** Never set. It lets a rule learn its types, and whether it is inside `oneWay`, from the place where it is used. */
  readonly [types]?: [A, B, OneWay];
}

export function ruleOf<Name extends RuleName>(rule: Name, args: RuleArguments[Name]): Rule<any, any, any> {
  return withSite({ rule, args }, callSiteOf(ruleOf, 1));
}

export type Step<A = any, B = any> = Rule<A, B> | Pair<A, B>;
export type Steps<A, B> = NoInfer<Step<A, B>>[];
export type OneWayStep<A, B> = Rule<A, B, boolean> | Pair<A, B> | ForwardOnly<A, B>;
export type InnerSteps<A, B, OneWay> = NoInfer<true extends OneWay ? OneWayStep<A, B> : Step<A, B>>[];

/** A list or an object, and the child of it that the steps have entered. */
export interface Ancestor {
  readonly holder: Json;
  readonly key: string | number;
}

/** What the transforms share while they convert one object in one direction. */
export interface RunContext extends Context {
  /** The shape of the version that they convert to. `lenient` judges types by it. */
  readonly shape?: Shape;
  /** The way from the object to the current scope. It is kept only for an edge that needs it. */
  readonly ancestors?: Ancestor[];
  /** Told when a `cel` step gives nothing because it met a missing field, key or index. */
  readonly onMissing?: (step: string, cause: string, field: FieldPath) => void;
  /** Told when an `obsolete` step drops a field. */
  readonly onObsolete?: (field: FieldPath, value: Json) => void;
  /** Told of each field of a `compute` step that has a value once the step has run. */
  readonly onComputed?: (step: string, field: FieldPath) => void;
}

/** One direction of compiled steps. It leaves its input alone, shares what it does not touch, and throws a Refusal. */
export type Transform = (value: Json, context: RunContext) => Json | undefined;

export type Direction = 'forward' | 'backward';
export type TwoWay = Readonly<Record<Direction, Transform>>;
