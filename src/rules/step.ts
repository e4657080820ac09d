import type { Json } from '../values/value.js';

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

/** One direction of compiled steps. It leaves its input alone, shares what it does not touch, and throws a Refusal. */
export type Transform = (value: Json, context: Context) => Json | undefined;

export interface Pair {
  forward(value: any, context: Context): unknown;
  backward(value: any, context: Context): unknown;
}

export type Step<_A = any, _B = any> = Pair;
export type Steps<A, B> = NoInfer<Step<A, B>>[];
