// Runs the old and the new conversion on the same objects, and finds the fields whose result changes.
import type { LabelledObject } from '../check/inputs.js';
import { versionNameOf } from '../../convert/error.js';
import type { Outcome } from '../../convert/compiled.js';
import { Refusal } from '../../refusal.js';
import { differences } from '../../schema/differences.js';
import { bodyOf } from '../../steps/body.js';
import { redact } from '../../json/redact.js';
import type { Json, JsonObject } from '../../json/value.js';
import { SeededRandom } from '../check/random.js';
import { readSamples } from '../check/samples.js';
import { shrink } from '../check/shrink.js';
import { trialsOf } from '../check/trials.js';
import { fieldNameOf, show } from '../values.js';
import { findingOf, Hits, type DiffFinding } from './finding.js';
import type { Side } from './side.js';
import { SEED } from './version.js';

/** Objects to generate from each config, for each direction of an edge. A longer route gets a quarter. */
const RUNS = 100;

interface ResultChange {
  readonly from: string;
  readonly to: string;
  readonly field: string;
  readonly message: string;
  /** The object whose result changes. */
  readonly input: JsonObject;
}

interface Case {
  readonly change: ResultChange;
  /** The object, and the version to take it to, that led to the change. Not set if a live webhook gave the old result. */
  readonly trial: { readonly object: JsonObject; readonly to: string } | undefined;
  readonly hits: Hits;
}

const keyOf = ({ to, field }: ResultChange): string => `${to} ${field}`;

export class ResultComparison {
  /** Whether the new config turns a value that the old one saved into a real field. */
  mapsSavedValues = false;
  /** The versions that both CRDs have. */
  readonly versions: readonly string[];
  readonly #before: Side;
  readonly #after: Side;
  readonly #cases = new Map<string, Case>();

  constructor(before: Side, after: Side) {
    this.#before = before;
    this.#after = after;
    this.versions = [...before.compiled.shapes.keys()].filter((name) => after.has(name));
  }

  /** Tries objects that are valid under both CRDs, made to reach the steps of either config. */
  tryGenerated(): void {
    const random = new SeededRandom(SEED);
    const routes = [this.#before, this.#after].flatMap((side) => {
      const samples = readSamples(side.compiled, random);
      const shared = side.instrumented.routes.filter(({ from, to }) =>
        [from, to].every(({ name }) => this.versions.includes(name)),
      );
      return shared.map((route) => ({ side, route, samples }));
    });
    // A change in one edge shows again on every route through it, and is reported for the first.
    for (const { side, route, samples } of routes.toSorted(
      (a, b) => Number(!a.route.direct) - Number(!b.route.direct),
    )) {
      for (const { object, form } of trialsOf(
        side.instrumented,
        route,
        route.direct ? RUNS : RUNS / 4,
        random,
        samples,
      )) {
        if (form === 'valid' && this.#isValid(object))
          this.#note(this.#changesOf(object, route.to.name), { object, to: route.to.name });
      }
    }
  }

  tryReal(real: LabelledObject): void {
    const { object } = real;
    const hit = new Set<Case>();
    for (const to of this.versions.includes(versionNameOf(object)) ? this.versions : []) {
      for (const each of this.#note(this.#changesOf(object, to), { object, to })) hit.add(each);
    }
    for (const { hits } of hit) hits.add(real);
  }

  /** Compares with what a cluster's webhook has made of the object. */
  tryLive(real: LabelledObject, converted: JsonObject): void {
    const changes = [...this.#compare(real.object, converted, true), ...this.#compare(converted, real.object, true)];
    for (const { hits } of new Set(this.#note(changes, undefined))) hits.add(real);
  }

  async findings(): Promise<DiffFinding[]> {
    const findings: DiffFinding[] = [];
    for (const [key, { change: first, trial, hits }] of this.#cases) {
      const again = (object: JsonObject): ResultChange | undefined =>
        this.#changesOf(object, trial!.to).find((each) => keyOf(each) === key);
      const holds = (object: JsonObject): boolean =>
        again(object) !== undefined && (this.#isValid(object) || !this.#isValid(trial!.object));
      const smallest =
        trial &&
        (await shrink(trial.object, holds, this.#before.version(versionNameOf(trial.object)).shape, () => false));
      const { from, to, field, message, input } = (smallest && again(smallest)) ?? first;
      const help = 'objects that exist already will read differently; if that corrects a mistake, accept it';
      const fields = {
        severity: 'error',
        code: 'conversion',
        field,
        message,
        help,
        from,
        to,
        object: smallest && input,
        seenIn: hits.seenIn,
      } as const;
      // An acceptance ends when either config changes. A cluster does not tell which config it runs.
      const fingerprints = [this.#before, this.#after].map(({ config }) => config?.fingerprint ?? null);
      findings.push(findingOf(fields, this.#after.crd.metadata.name, fingerprints));
    }
    return findings;
  }

  #note(changes: readonly ResultChange[], trial: Case['trial']): Case[] {
    return changes.map((change) => {
      if (!this.#cases.has(keyOf(change))) this.#cases.set(keyOf(change), { change, trial, hits: new Hits() });
      return this.#cases.get(keyOf(change))!;
    });
  }

  /** Compares the results for the object, and then for what the old config made of it, remainder included. */
  #changesOf(given: JsonObject, to: string): ResultChange[] {
    const from = versionNameOf(given);
    const object = this.#inBoth(given);
    const there = from === to ? undefined : attempt(this.#before, object, to);
    if (there === undefined || there instanceof Refusal) return [];
    const saved = this.#inBoth(there.object);
    const back = there.remainderBytes > 0 ? attempt(this.#before, saved, from) : undefined;
    const withRemainder = back === undefined || back instanceof Refusal ? [] : this.#compare(saved, back.object);
    return [...this.#compare(object, there.object), ...withRemainder];
  }

  /** The messages for a live object hold none of its values. */
  #compare(input: JsonObject, oldResult: JsonObject, isStored: boolean = false): ResultChange[] {
    const route = { from: versionNameOf(input), to: versionNameOf(oldResult), input };
    const outcome = attempt(this.#after, this.#inBoth(input), route.to);
    if (outcome instanceof Refusal) {
      // A version with no edge is a finding of its own.
      if (outcome.code === 'no-route') return [];
      const field = fieldNameOf(outcome.path, this.#after.version(route.from).shape);
      const cause = isStored ? redact(outcome.message, input) : outcome.message;
      return [{ ...route, field, message: `converted before, and is refused now: ${cause}` }];
    }
    this.mapsSavedValues ||= outcome.hopResults.some(({ restored }) => restored && restored.outdated.length > 0);

    const { shape } = this.#after.version(route.to);
    const [before, after] = [oldResult, outcome.object].map((result) =>
      bodyOf(this.#inBoth(this.#after.instrumented.withoutRemainder(result))),
    );
    const quote = (value: Json | undefined): string => (isStored && value !== undefined ? '▒' : show(value));
    return differences(before, after, shape).map(({ path, before: was, after: is }) => ({
      ...route,
      field: fieldNameOf(path, shape),
      message: `was ${quote(was)}, and is ${quote(is)} now`,
    }));
  }

  /** Only what both schemas hold, so that a new or removed field, or a default, is not taken for a changed result. */
  #inBoth(object: JsonObject): JsonObject {
    const [before, after] = [this.#before, this.#after].map((side) => side.version(versionNameOf(object)));
    return before!.stored(after!.stored(before!.stored(object)));
  }

  #isValid(object: JsonObject): boolean {
    return [this.#before, this.#after].every(
      (side) => side.version(versionNameOf(object)).validate(object).length === 0,
    );
  }
}

function attempt({ compiled }: Side, object: JsonObject, to: string): Outcome | Refusal {
  try {
    return compiled.convert(object, versionNameOf(object), to);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
