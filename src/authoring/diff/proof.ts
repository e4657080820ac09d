// Looks for the smallest object that the old schema of a version takes and the new one refuses.
import { runRules } from '../../schema/cel/rules.js';
import { applyDefaults } from '../../schema/defaults.js';
import { isDnsSubdomain } from '../../schema/names.js';
import { identityOf } from '../../steps/body.js';
import { childShapes, shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import { valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import type { PathPattern } from '../../json/path.js';
import { equal, type Json, type JsonObject } from '../../json/value.js';
import { ObjectMaker } from '../check/generate.js';
import type { SeededRandom } from '../check/random.js';
import type { Sample } from '../check/samples.js';
import { allows, scalarsOf } from '../check/scalars.js';
import type { LabelledObject } from '../check/inputs.js';
import { hideValues } from '../live-values.js';
import { shrink } from '../check/shrink.js';
import type { VersionSchema } from '../instrumented.js';
import { scalarsFor, spelledIn, variationsOf } from './candidates.js';
import { fieldsAt } from './fields.js';
import type { SchemaChange } from './schema-changes.js';

/** How many objects to generate. A rule may need several fields to have particular values at once. */
const TRIES = { keyword: 25, rule: 80 };
export const NAME = ['metadata', 'name'];
const CANDIDATES_PER_OBJECT = 6;
/** A list or a map that had to be longer than this is not shrunk, since each try would go over all of it. */
const MAX_SHRUNK_ELEMENTS = 50;

export interface Proof {
  readonly object: JsonObject;
  /** For a transition rule: what `object` would replace. */
  readonly oldObject?: JsonObject;
}

/** One version before and after the change. */
export class Prover {
  readonly #before: VersionSchema;
  readonly #after: VersionSchema;
  readonly #random: SeededRandom;
  /** It is kept for all changes, since finding the values that a pattern allows is slow. */
  readonly #maker: ObjectMaker;
  /** The maker's hints, which each change replaces. */
  readonly #hints: Sample[] = [];

  /** `nameShape` is what the old schema says of `metadata.name`. */
  constructor(before: VersionSchema, after: VersionSchema, nameShape: Shape | undefined, random: SeededRandom) {
    this.#before = before;
    this.#after = after;
    this.#random = random;
    const isUsualAllowed = !nameShape || allows(nameShape, identityOf(before.blank).name!);
    const names = isUsualAllowed ? [] : scalarsOf(nameShape, random).filter((name) => isDnsSubdomain(name as string));
    const samples = [{ path: NAME, values: names }];
    this.#maker = new ObjectMaker(before, random, { samples, hints: this.#hints, lengths: [], words: [] });
  }

  /** Whether this change is a reason for the new schema to refuse the object. */
  isHitBy({ path, refuses, code }: SchemaChange, object: JsonObject): boolean {
    // Pruning removes a null before it can be judged.
    const judged = code === 'nullable' ? object : this.#after.stored(object);
    return fieldsAt(judged, path).some(([, value]) => (value !== null || code === 'nullable') && refuses!(value));
  }

  /** `real` are objects of the user's that the change hits. They are the last resort, since they hold real values. */
  async prove(change: SchemaChange, real: readonly LabelledObject[]): Promise<Proof | undefined> {
    const isProof = (object: JsonObject): boolean =>
      this.isHitBy(change, object) &&
      this.#isNewlyRefused(object) &&
      (change.code !== 'nullable' || this.#isRefusedForNull(change, object));
    const { after } = change;
    const needsUpdate = /\boldSelf\b/.test(change.rule?.rule ?? '');
    for (const { base, field, candidates } of this.#attempts(change)) {
      for (const value of [...mostPromising(change, candidates), valueAt(base, field)]) {
        const object = withNodeAt(base, field, value);
        // The change's own test is much cheaper than validating the whole object.
        const mayBeRefused = change.refuses!(applyDefaults(value ?? null, after));
        if (mayBeRefused && isProof(object)) return { object: await this.#shrink(object, isProof) };
        if (needsUpdate && this.#isRefusedUpdate(change, base, object, field))
          return this.#shrinkUpdate(change, base, object, field);
      }
    }
    const hit = real.find(({ object }) => isProof(object));
    if (!hit) return undefined;
    const object = await this.#shrink(hit.object, isProof);
    return { object: hit.isStored ? hideValues(object, this.#before.shape).object : object };
  }

  /** Whether the old schema surely takes the object, and the new one refuses it. */
  #isNewlyRefused(object: JsonObject): boolean {
    return this.#after.validate(object).length > 0 && this.#isAccepted(object);
  }

  /** A null that is dropped or defaulted is at fault only if that alone makes the object invalid. */
  #isRefusedForNull({ path }: SchemaChange, object: JsonObject): boolean {
    const stored = this.#after.stored(object);
    return fieldsAt(object, path).some(([field, value]) => {
      if (value !== null) return false;
      const kept = valueAt(stored, field);
      return kept === null || this.#before.validate(withValueAt(object, field, kept)).length > 0;
    });
  }

  /** Generated objects that have some of these fields. */
  *#objects(count: number, wanted: readonly PathPattern[], hints: readonly Sample[]): Iterable<JsonObject> {
    this.#hints.splice(0, Infinity, ...hints);
    for (let run = 0; run < count; run++) {
      const object = this.#maker.object(wanted.filter((_, index) => index === 0 || this.#random.chance(0.6)));
      if (object) yield object;
    }
  }

  #shrink(object: JsonObject, holds: (object: JsonObject) => boolean): Promise<JsonObject> {
    const isLong = (field: FieldPath): boolean => {
      const value = valueAt(object, field);
      return typeof value === 'object' && Object.keys(value ?? {}).length > MAX_SHRUNK_ELEMENTS;
    };
    return shrink(object, holds, this.#before.shape, isLong);
  }

  /** Valid objects that have the changed node, each with values to try in its place. */
  *#attempts(change: SchemaChange): Iterable<{ base: JsonObject; field: FieldPath; candidates: Json[] }> {
    const { path, before, after, rule, code } = change;
    const random = this.#random;
    const text = rule?.rule ?? '';
    const mentioned = mentionedBelow(before, path, code === 'rule' ? text : undefined);
    const scalarsAt = (at: PathPattern): Json[] => {
      const shape = shapeAt(this.#before.shape, at);
      // The last two are at the lengths and limits that the rule's numbers may stand for.
      return shape ? [...spelledIn(text, shape), ...scalarsFor(shape, shape, text, random).slice(0, 2)] : [];
    };
    const hints = mentioned
      .map((at) => ({ path: at, values: scalarsAt(at) }))
      .filter(({ values }) => values.length > 0);
    const scalars = code === 'nullable' ? [null] : scalarsFor(before, after, text, random);
    const refusedScalars = scalars.filter((value) => change.refuses!(value));

    // The last object's value, which a transition rule may not let replace this one's.
    let previous: Json[] = [];
    const tries = code === 'rule' || code === 'alternatives' ? TRIES.rule : TRIES.keyword;
    for (const base of this.#objects(tries, [path, ...mentioned], hints)) {
      const [field, value] = fieldsAt(base, path)[0] ?? [];
      if (!field || value === undefined) continue;
      const pool = refusedScalars.length > 0 ? refusedScalars : scalars;
      // The first values are the plainest. Later tries take others, in case a rule nearby forbids those.
      const picked = previous.length === 0 ? pool : pool.slice(random.below(pool.length));
      const variations = variationsOf(value, change);
      const start = code === 'rule' ? random.below(variations.length) : 0;
      yield {
        base,
        field,
        candidates: [...picked, ...previous, ...variations.slice(start), ...variations.slice(0, start)],
      };
      previous = [value];
    }
  }

  /** A rule that could not be run might refuse it. Those that need `oldSelf` do not run on a create. */
  #isAccepted(object: JsonObject): boolean {
    const before = this.#before;
    if (!identityOf(object).name) return false;
    return (
      before.validate(object).length === 0 &&
      before.unchecked(object).every(({ reason }) => reason.includes('needs oldSelf'))
    );
  }

  #isRefusedUpdate({ refuses }: SchemaChange, oldObject: JsonObject, object: JsonObject, field: FieldPath): boolean {
    const [value, old] = [object, oldObject].map((each) => valueAt(this.#after.stored(each), field));
    if (value == null || old == null || equal(value, old) || !refuses!(value, old)) return false;
    const onUpdate = (version: VersionSchema): ReturnType<typeof runRules> =>
      runRules(version.stored(object), version.shape, { old: version.stored(oldObject) });
    const { violations, unchecked } = onUpdate(this.#before);
    const wasAccepted =
      violations.length + unchecked.length === 0 && [oldObject, object].every((each) => this.#isAccepted(each));
    return wasAccepted && onUpdate(this.#after).violations.length > 0;
  }

  /** The two objects differ only at the field, so the rest of both shrinks together. */
  async #shrinkUpdate(change: SchemaChange, base: JsonObject, updated: JsonObject, field: FieldPath): Promise<Proof> {
    const holds = (oldObject: JsonObject, object: JsonObject): boolean =>
      this.#isRefusedUpdate(change, oldObject, object, field);
    const follow = (oldObject: JsonObject): JsonObject =>
      field.length > 0 ? withValueAt(oldObject, field, valueAt(updated, field)) : updated;
    const oldObject = await this.#shrink(base, (each) => holds(each, follow(each)));
    return { oldObject, object: await this.#shrink(follow(oldObject), (each) => holds(oldObject, each)) };
  }
}

/** Those that the change refuses, if there are any. A rule is too slow to be run on all. */
function mostPromising({ code, refuses }: SchemaChange, candidates: readonly Json[]): Json[] {
  const refused = code === 'rule' ? [] : candidates.filter((value) => refuses!(value));
  return (refused.length > 0 ? refused : candidates).slice(0, CANDIDATES_PER_OBJECT);
}

/** A value that replaces the root keeps the object's type and name. */
function withNodeAt(object: JsonObject, field: FieldPath, value: Json | undefined): JsonObject {
  if (field.length > 0) return withValueAt(object, field, value);
  const { apiVersion, kind, metadata } = object;
  return { ...(value as JsonObject), apiVersion, kind, metadata };
}

/** The fields below a node that a rule names or, with no rule, the node's own children. */
function mentionedBelow(shape: Shape, path: PathPattern, rule: string | undefined): PathPattern[] {
  const words = new Set(rule?.match(/\w+/g));
  return childShapes(shape).flatMap(([segment, child]) => {
    const below = [...path, segment];
    if (rule === undefined) return [below];
    return typeof segment !== 'string' || words.has(segment) ? [below, ...mentionedBelow(child, below, rule)] : [];
  });
}
