import { bodyOf } from '../../steps/body.js';
import { fieldsOf, valueAt, type FieldPath } from '../../json/field.js';
import { formatPath, isSelector, parsePath, selects, type PathPattern } from '../../json/path.js';
import { equal, get, isList, withMember, type Json, type JsonObject } from '../../json/value.js';
import { stepOf } from '../../rules/compile.js';
import { counted, firstFew } from '../../text/wording.js';
import { inLine, isRetyped, shapeAt } from '../../schema/places.js';
import { hideValues } from '../live-values.js';
import { fieldNameOf } from '../values.js';
import { quoted, spellSamples } from './advice.js';
import type { Finding, Observation, Remark, Trial } from './finding.js';
import { fieldWithRealKeys } from './map-keys.js';
import type { Route } from '../instrumented.js';
import { ConstantFinder } from './laws/constants.js';
import { verdictOn } from './laws/round-trip-loss.js';
import type { Sample } from './samples.js';
import { shrink } from './shrink.js';

export type TrialRunner = (trial: Trial) => Observation[] | Promise<Observation[]>;

interface Case {
  readonly observation: Observation;
  readonly trial: Trial;
  readonly runner: TrialRunner;
  readonly names: string[];
  count: number;
}

/** A remark, with the objects that show it. */
export type Evidenced = Remark & Pick<Finding, 'object' | 'seenIn'>;

const MAX_NAMES = 10;
const LEAST_CONVERTED = 20;

/** Collects what the trials of one route show, and turns that into findings. */
export class FindingCollector {
  /** How many whole objects converted. */
  converted = 0;
  readonly route: Route;
  readonly #cases = new Map<string, Case>();
  readonly #tried = new Set<string>();
  readonly #survivors = new Set<string>();
  readonly #constants = new ConstantFinder();
  readonly #hasRemainder: boolean;

  constructor(route: Route, hasRemainder: boolean) {
    this.route = route;
    this.#hasRemainder = hasRemainder;
  }

  /** `name` is that of a manifest or a live object. */
  async runTrial(trial: Trial, runner: TrialRunner, name?: string): Promise<Observation[]> {
    const observations = await runner(trial);
    for (const [key, observation] of new Map(observations.map((each) => [each.key, each]))) {
      let known = this.#cases.get(key);
      // A whole object is a better example than a fragment.
      if (!known || (known.trial.form === 'fragment' && trial.form !== 'fragment')) {
        known = { observation, trial, runner, names: [], count: 0 };
        this.#cases.set(key, known);
      }
      if (name && known.count++ < MAX_NAMES) known.names.push(name);
    }
    return observations;
  }

  /** Notes that an object converted, and which fields it had. */
  countConverted({ object, form }: Trial, observations: readonly Observation[]): void {
    if (form === 'fragment' || observations.some(({ stopped }) => stopped)) return;
    this.converted++;
    this.#noteSurvivors(object, observations);
  }

  /** Whether an object that converted had this field. */
  wasTried(field: PathPattern): boolean {
    return this.#tried.has(fieldNameOf(field.map(stepOf), this.route.from.shape));
  }

  /** Reports it if too few objects converted, or some of these fields were in none of them. */
  findUntested(focus: readonly PathPattern[]): Remark[] {
    const { from, direct } = this.route;
    if (this.converted < LEAST_CONVERTED) {
      const message = `only ${counted(this.converted, 'valid object')} converted, too few to prove anything`;
      const help = `raise --runs, or give samples for the ${from.name} fields that are hard to guess`;
      return [{ severity: 'error', code: 'untested', field: '', message, help }];
    }
    const missed = focus.filter((field) => !this.#tried.has(formatPath(field)));
    const names = new Set(missed.map(formatPath));
    const outermost = missed.filter((field) => !names.has(formatPath(field.slice(0, -1)))).map(formatPath);
    // No step converts a field that is declared as added or removed, so little rests on trying it.
    const isConverted = (field: PathPattern): boolean =>
      !direct!.rules.some(
        ({ rule, here }) => rule.effect === 'drop' && here && here.length <= field.length && inLine(here, field),
      );
    const helpFor = (field: string): string => `give ${spellSamples(from.name, field)}, or raise --runs`;
    if (missed.filter(isConverted).length * 2 > focus.filter(isConverted).length) {
      const message = `no object that converted had ${firstFew(outermost)}, which is over half of the fields at stake`;
      return [{ severity: 'error', code: 'untested', field: outermost[0]!, message, help: helpFor(outermost[0]!) }];
    }
    const message = 'no object that converted had it';
    return outermost.map((field) => ({ severity: 'warning', code: 'untested', field, message, help: helpFor(field) }));
  }

  /** Shrinking is most of the cost, so a note gets an object only `withNotes`. */
  async remarks(samples: readonly Sample[], withNotes: boolean): Promise<Evidenced[]> {
    for (const each of this.#cases.values()) await this.#retryInFirstItem(each);
    const remarks: Evidenced[] = [];
    for (const cases of this.#groups()) {
      const chosen = cases.toSorted((a, b) => rankOf(a.observation) - rankOf(b.observation))[0]!;
      const names = [...new Set(cases.flatMap((each) => each.names))].slice(0, MAX_NAMES);
      const count = Math.max(names.length, ...cases.map((each) => each.count));
      const seen = count > 0 ? { seenIn: { names, count } } : {};
      const first = this.#remarkOf(chosen.observation);
      const hasObject = withNotes || first.severity !== 'note';
      // A message may quote a value, and shrinking takes the user's own out of it.
      if (!hasObject && count === 0) {
        remarks.push(first);
        continue;
      }
      const { object, observation, field } = await this.#smallestExample(chosen, samples);
      const remark = this.#remarkOf(observation);
      const advice = (count > 0 && observation.helpIfReal) || remark.help;
      const help = advice?.replaceAll(quoted(remark.field), () => quoted(field));
      remarks.push({ ...remark, field, help, ...(hasObject && { object }), ...seen });
    }
    return remarks;
  }

  #noteSurvivors(object: JsonObject, observations: readonly Observation[]): void {
    const { from } = this.route;
    const lost = new Set(observations.flatMap(({ loss, field }) => (loss?.how === 'lost' ? field : [])));
    const changed = new Map(
      observations.flatMap(({ loss, path }) => (loss ? [[JSON.stringify(path), loss.after]] : [])),
    );
    for (const [path, value] of fieldsOf(bodyOf(object))) {
      const field = fieldNameOf(path, from.shape);
      this.#tried.add(field);
      const returned = changed.size ? changed.get(JSON.stringify(path)) : undefined;
      if (typeof value !== 'object') this.#constants.note(field, value, returned ?? value);
      if (this.#survivors.has(field)) continue;
      const isLost = lost.size && path.some((_, index) => lost.has(fieldNameOf(path.slice(0, index + 1), from.shape)));
      if (!isLost && !this.#isDefault(object, path)) this.#survivors.add(field);
    }
  }

  /** Steps may keep only a list's first item. So a field that seems to be always lost is tried there too. */
  async #retryInFirstItem({ observation: { field, loss }, trial, runner }: Case): Promise<void> {
    if (loss?.how !== 'lost' || this.#survivors.has(field)) return;
    const { from } = this.route;
    const [path] = fieldsOf(bodyOf(trial.object)).find(([each]) => fieldNameOf(each, from.shape) === field) ?? [];
    if (!path?.some((step) => typeof step === 'number')) return;
    const object = withSoleItems(trial.object, path) as JsonObject;
    if (trial.form === 'valid' && from.validate(object).length) return;
    const observations = await runner({ object, form: trial.form });
    if (!observations.some(({ stopped }) => stopped)) this.#noteSurvivors(object, observations);
  }

  /** All the round-trip losses of one field make one finding. */
  #groups(): Case[][] {
    const groups = new Map<string, Case[]>();
    for (const each of this.#cases.values()) {
      const group = groupOf(each.observation);
      groups.set(group, [...(groups.get(group) ?? []), each]);
    }
    return [...groups.values()];
  }

  #remarkOf(observation: Observation): Remark {
    const { severity, code, field, message, help, loss, rule } = observation;
    if (!loss) return { severity, code, field, message, help, rule };
    const path = parsePath(field);
    const holds = (end: PathPattern | undefined): boolean =>
      !!end?.length && end.length <= path.length && inLine(end, path);
    // Taking an item out of a list that both versions have, or adding one, can change the rest of that list.
    const sharedListOf = (end: PathPattern = []): PathPattern | undefined => {
      const list = end.slice(0, Math.max(end.findLastIndex(isSelector), 0));
      return shapeAt(this.route.to.shape, list) && list;
    };
    const evidence = {
      survives: this.#survivors.has(field),
      constant: this.#constants.isConstant(field),
      hasRemainder: this.#hasRemainder,
      onlyOdd: loss.oddity !== undefined,
      retyped: path.some((_, index) => isRetyped(path.slice(0, index), this.route.from.shape, this.route.to.shape)),
      covered: this.route.direct!.rules.some(
        ({ rule, here, there }) =>
          rule.changesData && [here, there, sharedListOf(here), sharedListOf(there)].some(holds),
      ),
    };
    return verdictOn(observation, evidence, this.route);
  }

  async #smallestExample(
    { observation, trial, runner }: Case,
    samples: readonly Sample[],
  ): Promise<{ object: JsonObject; observation: Observation; field: string }> {
    const { from } = this.route;
    // An odd value may shrink to an ordinary one, and was not the cause then. The other way round would hide the cause.
    const isSameFault = (other: Observation): boolean =>
      groupOf(other) === groupOf(observation) &&
      other.loss?.byPair === observation.loss?.byPair &&
      [undefined, observation.loss?.oddity].includes(other.loss?.oddity);
    const observeAgain = async (object: JsonObject): Promise<Observation | undefined> =>
      (await runner({ ...trial, object })).find(isSameFault);
    const fails = async (object: JsonObject): Promise<boolean> => {
      if (trial.form === 'valid' && from.validate(object).length) return false;
      const again = await observeAgain(object);
      observation = again ?? observation;
      return again !== undefined;
    };
    const object = await shrink(trial.object, fails, from.shape, (field) =>
      samples.some(({ path }) => selects(path, field)),
    );
    const field = await fieldWithRealKeys(observation, object, from.shape, observeAgain);
    const hidden = trial.isStored ? hideValues(object, from.shape) : undefined;
    if (!hidden?.hasValues) return { object, observation, field };
    const message = observation.withoutValues ?? hidden.redact(observation.message);
    return { object: hidden.object, observation: { ...observation, message }, field };
  }

  /** A lost field that has its default value looks as if it came back. */
  #isDefault(object: JsonObject, path: FieldPath): boolean {
    return equal(valueAt(object, path), shapeAt(this.route.from.shape, path)?.default);
  }
}

function groupOf({ key, loss, field }: Observation): string {
  return loss ? `${loss.how} ${field}` : key;
}

/** The lowest speaks for its group: what a pair did comes before what a rule does by design, and ordinary values first. */
function rankOf({ loss }: Observation): number {
  return (loss?.byPair ? 0 : 2) + (loss?.oddity ? 1 : 0);
}

/** A copy in which each list on the way to a field has only the item that leads there. */
function withSoleItems(value: Json, [step, ...rest]: FieldPath): Json {
  if (step === undefined) return value;
  if (isList(value)) return [withSoleItems(value[step as number]!, rest)];
  return withMember(value as JsonObject, step as string, withSoleItems(get(value, step as string)!, rest));
}
