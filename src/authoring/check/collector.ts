import { bodyOf } from '../../steps/body.js';
import { fieldsOf, valueAt, type FieldPath } from '../../json/field.js';
import { formatPath, isSelector, parsePath, selects, type PathPattern } from '../../json/path.js';
import { equal, get, isList, withMember, type Json, type JsonObject } from '../../json/value.js';
import { inLine, isRetyped, shapeAt } from '../../schema/places.js';
import { fieldNameOf } from '../values.js';
import type { Finding, Observation, FindingText, Trial } from './finding.js';
import type { Route } from '../instrumented.js';
import { verdictOn } from './round-trip-loss.js';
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

  constructor(route: Route) {
    this.route = route;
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

  /** Reports it if too few objects converted, or some of these fields were in none of them. */
  findUntested(focus: readonly PathPattern[]): FindingText[] {
    const { from } = this.route;
    const missed = focus.map(formatPath).filter((field) => !this.#tried.has(field));
    const help = `raise --runs, or give samples for the ${from.name} fields that are hard to guess`;
    if (this.converted < LEAST_CONVERTED) {
      const message = `only ${this.converted} valid objects converted, too few to prove anything`;
      return [{ severity: 'error', code: 'untested', field: '', message, help }];
    }
    if (!missed.length) return [];
    const others = missed.length > 1 ? `, or ${missed.length - 1} more of the ${focus.length} fields at stake` : '';
    const severity = missed.length * 2 > focus.length ? 'error' : 'warning';
    return [
      { severity, code: 'untested', field: missed[0]!, message: `no object that converted had it${others}`, help },
    ];
  }

  async findings(samples: readonly Sample[]): Promise<Finding[]> {
    const { from, to } = this.route;
    for (const each of this.#cases.values()) await this.#retryInFirstItem(each);
    const findings: Finding[] = [];
    for (const cases of this.#groups()) {
      const chosen = cases.find(({ observation }) => !observation.loss?.oddity) ?? cases[0]!;
      const isNote = this.#textOf(chosen.observation, cases).severity === 'note';
      const { object, observation } = await this.#smallestExample(chosen, samples);
      const names = [...new Set(cases.flatMap((each) => each.names))].slice(0, MAX_NAMES);
      const count = Math.max(names.length, ...cases.map((each) => each.count));
      findings.push({
        ...this.#textOf(observation, cases),
        from: from.name,
        to: to.name,
        ...(!isNote && { object }),
        ...(count > 0 && { seenIn: { names, count } }),
      });
    }
    return findings;
  }

  #noteSurvivors(object: JsonObject, observations: readonly Observation[]): void {
    const { from } = this.route;
    const lost = new Set(observations.flatMap(({ loss, field }) => (loss?.how === 'lost' ? field : [])));
    for (const [path] of fieldsOf(bodyOf(object))) {
      const field = fieldNameOf(path, from.shape);
      this.#tried.add(field);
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
    for (const [key, each] of this.#cases) {
      const { loss, field } = each.observation;
      const group = loss ? `${loss.how} ${field}` : key;
      groups.set(group, [...(groups.get(group) ?? []), each]);
    }
    return [...groups.values()];
  }

  #textOf(observation: Observation, cases: readonly Case[]): FindingText {
    const { severity, code, field, message, help, loss } = observation;
    if (!loss) return { severity, code, field, message, help };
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
      onlyOdd: cases.every((each) => each.observation.loss!.oddity),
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
  ): Promise<{ object: JsonObject; observation: Observation }> {
    const fails = async (object: JsonObject): Promise<boolean> => {
      if (trial.form === 'valid' && this.route.from.validate(object).length) return false;
      const again = (await runner({ ...trial, object })).find(({ key }) => key === observation.key);
      observation = again ?? observation;
      return again !== undefined;
    };
    const object = await shrink(trial.object, fails, this.route.from.shape, (field) =>
      samples.some(({ path }) => selects(path, field)),
    );
    return { object, observation };
  }

  /** A lost field that has its default value looks as if it came back. */
  #isDefault(object: JsonObject, path: FieldPath): boolean {
    return equal(valueAt(object, path), shapeAt(this.route.from.shape, path)?.default);
  }
}

/** A copy in which each list on the way to a field has only the item that leads there. */
function withSoleItems(value: Json, [step, ...rest]: FieldPath): Json {
  if (step === undefined) return value;
  if (isList(value)) return [withSoleItems(value[step as number]!, rest)];
  return withMember(value as JsonObject, step as string, withSoleItems(get(value, step as string)!, rest));
}
