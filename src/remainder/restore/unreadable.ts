// If the steps could not convert an object back, all of it was saved. Those entries can stand in for the fields that the
// steps cannot read, while the other fields convert as usual.
import type { Shape } from '../../schema/shape.js';
import { bodyOf } from '../../steps/body.js';
import { withDefaults, type RoundTrip, type Runner } from '../../steps/runner.js';
import { childrenOf, valueAt, type FieldPath } from '../../json/field.js';
import { equal, isList, isObject, mapItems, mapMembers, type Json, type JsonObject } from '../../json/value.js';
import { Plan } from '../changes/plan.js';
import { withChanges, withChangesAsSaved } from '../changes/rebuild.js';
import { sortParentsFirst } from '../encoding.js';
import type { Entry } from '../entry.js';
import { findDifferences } from '../save/diff.js';
import { ShadowMarks } from '../shadow-marks.js';

/** Converts what it can, and leaves out the fields that the steps refuse. */
export class LenientRunner implements Runner {
  readonly shape: Shape;
  readonly stepsText: string;
  readonly #strict: Runner;
  readonly #results = new WeakMap<JsonObject, { converted: JsonObject; unreadable: readonly FieldPath[] }>();

  constructor(strict: Runner) {
    this.shape = strict.shape;
    this.stepsText = strict.stepsText;
    this.#strict = strict;
  }

  convert(body: JsonObject): JsonObject {
    return this.#resultOf(body).converted;
  }

  /** Whether `other` has the same value as `body` in each field of `body` that the steps refuse. */
  hasUnreadableFieldsOf(body: JsonObject, other: JsonObject | undefined): boolean {
    return this.#resultOf(body).unreadable.every((path) => equal(valueAt(body, path), valueAt(other, path)));
  }

  #resultOf(body: JsonObject): { converted: JsonObject; unreadable: readonly FieldPath[] } {
    const result = this.#results.get(body) ?? this.#convertReadable(body);
    this.#results.set(body, result);
    return result;
  }

  #convertReadable(body: JsonObject): { converted: JsonObject; unreadable: readonly FieldPath[] } {
    const unreadable: FieldPath[] = [];
    const readable = this.#readablePart(body, [], unreadable);
    const converted = isObject(readable)
      ? this.#strict.convert(unreadable.length > 0 ? bodyOf(readable) : body)
      : undefined;
    if (converted) return { converted, unreadable };
    return { converted: { metadata: body.metadata }, unreadable: childrenOf(body).map(([key]) => [key]) };
  }

  /** Tries a value alone, and then each of its children, since a refusal may not name its field. */
  #readablePart(value: Json, path: FieldPath, unreadable: FieldPath[]): Json | undefined {
    const alone = path.reduceRight(
      (inner: Json, step) => (typeof step === 'number' ? [inner] : { [step]: inner }),
      value,
    );
    if (this.#strict.convert(path.length > 0 ? bodyOf(alone as JsonObject) : (alone as JsonObject))) return value;

    const visit = (child: Json, step: string | number): Json | undefined =>
      this.#readablePart(child, [...path, step], unreadable);
    let rest = value;
    if (isList(value)) rest = mapItems(value, visit);
    if (isObject(value)) rest = mapMembers(value, visit);
    if (rest !== value) return rest;
    unreadable.push(path);
    return undefined;
  }
}

/**
 * If the entries hold a whole object, because the steps could not convert it back: the entries that a lenient
 * conversion needs. Otherwise `undefined`.
 */
export function reduceWholeObject(
  entries: readonly Entry[],
  trips: readonly [RoundTrip, ...RoundTrip[]],
): readonly Entry[] | undefined {
  const tops = entries.filter(({ create, path }) => create && path.length === 1);
  if (tops.length === 0) return undefined;
  const [{ source, toTarget, toSource }] = trips;
  const { root, changes } = new Plan({ metadata: source.metadata }, toTarget.shape, entries);
  const saved = withChanges(root, changes);

  const attempts = trips.flatMap((trip) => {
    const shown = trip.toSource.convert(saved);
    const forms = shown ? new Set([shown, withDefaults(shown, trip.toSource)]) : [];
    return [...forms].map((form) => ({ form, runner: trip.toTarget }));
  });
  if (attempts.every(({ form, runner }) => runner.convert(form))) return undefined;
  const marks = new ShadowMarks(source, toSource);
  const isUnedited = tops.every(({ shadowed, path }) => marks.isUnedited(shadowed, path));
  if (isUnedited) return entries;

  const bases = attempts.map(({ form, runner }) => new LenientRunner(runner).convert(form));
  const needed = findDifferences(withChangesAsSaved(root, changes), bases, toTarget.shape);
  const markedTops = tops.map((entry): Entry => ({ ...entry, shadowed: true }));
  return sortParentsFirst([...markedTops, ...needed.filter(({ create, path }) => !create || path.length > 1)]);
}
