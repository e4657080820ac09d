import { bodyOf } from '../../steps/body.js';
import { fieldsOf, valueAt, type FieldPath } from '../../json/field.js';
import { formatPath, parsePath, selects, type PathPattern } from '../../json/path.js';
import { equal, get, isList, withMember, type Json, type JsonObject } from '../../json/value.js';
import { inLine, isRetyped, shapeAt } from '../../schema/places.js';
import { nameOf } from '../differences.js';
import type { Finding, Observation, Remark, Trial } from './finding.js';
import type { Passage } from '../bench.js';
import { verdictOn } from './rides.js';
import type { Sample } from './samples.js';
import { shrink } from './shrink.js';

export type Examiner = (trial: Trial) => Observation[] | Promise<Observation[]>;

interface Case {
  readonly observation: Observation;
  readonly trial: Trial;
  readonly examiner: Examiner;
  readonly names: string[];
  count: number;
}

const MAX_NAMES = 10;
const LEAST_CONVERTED = 20;

/** All that the trials of one passage showed. */
export class Casebook {
  /** How many whole objects converted. */
  converted = 0;
  readonly passage: Passage;
  readonly #cases = new Map<string, Case>();
  readonly #tried = new Set<string>();
  readonly #survivors = new Set<string>();

  constructor(passage: Passage) {
    this.passage = passage;
  }

  /** `name` is that of a manifest or a live object. */
  async hear(trial: Trial, examiner: Examiner, name?: string): Promise<Observation[]> {
    const observations = await examiner(trial);
    for (const [key, observation] of new Map(observations.map((each) => [each.key, each]))) {
      let known = this.#cases.get(key);
      // A whole object makes the stronger case.
      if (!known || (known.trial.form === 'fragment' && trial.form !== 'fragment')) {
        this.#cases.set(key, (known = { observation, trial, examiner, names: [], count: 0 }));
      }
      if (name && known.count++ < MAX_NAMES) known.names.push(name);
    }
    return observations;
  }

  /** Notes which fields an object has put to the test. */
  credit({ object, form }: Trial, observations: readonly Observation[]): void {
    if (form === 'fragment' || observations.some(({ stopped }) => stopped)) return;
    this.converted++;
    this.#noteSurvivors(object, observations);
  }

  /** Too little was tried to conclude anything. */
  gaps(focus: readonly PathPattern[]): Remark[] {
    const { from } = this.passage;
    const missed = focus.map(formatPath).filter((field) => !this.#tried.has(field));
    const help = `raise --runs, or give samples for the ${from.name} fields that are hard to guess`;
    if (this.converted < LEAST_CONVERTED) {
      const message = `only ${this.converted} valid objects converted, too few to prove anything`;
      return [{ severity: 'error', code: 'untested', field: '', message, help }];
    }
    if (!missed.length) return [];
    const message = `no object that converted had it${missed.length > 1 ? `, or ${missed.length - 1} more of the ${focus.length} fields at stake` : ''}`;
    return [
      {
        severity: missed.length * 2 > focus.length ? 'error' : 'warning',
        code: 'untested',
        field: missed[0]!,
        message,
        help,
      },
    ];
  }

  async findings(samples: readonly Sample[]): Promise<Finding[]> {
    const { from, to } = this.passage;
    for (const each of this.#cases.values()) await this.#retryInFirstItem(each);
    const findings: Finding[] = [];
    for (const cases of this.#groups()) {
      const chosen = cases.find(({ observation }) => !observation.ride?.oddity) ?? cases[0]!;
      const isNote = this.#remark(chosen.observation, cases).severity === 'note';
      const { object, observation } = await this.#minimal(chosen, samples);
      const names = [...new Set(cases.flatMap((each) => each.names))].slice(0, MAX_NAMES);
      const count = Math.max(names.length, ...cases.map((each) => each.count));
      findings.push({
        ...this.#remark(observation, cases),
        from: from.name,
        to: to.name,
        ...(!isNote && { object }),
        ...(count > 0 && { seenIn: { names, count } }),
      });
    }
    return findings;
  }

  #noteSurvivors(object: JsonObject, observations: readonly Observation[]): void {
    const { from } = this.passage;
    const lost = new Set(observations.flatMap(({ ride, field }) => (ride?.how === 'lost' ? field : [])));
    for (const [path] of fieldsOf(bodyOf(object))) {
      const field = nameOf(path, from.shape);
      this.#tried.add(field);
      if (this.#survivors.has(field)) continue;
      const isLost = lost.size && path.some((_, index) => lost.has(nameOf(path.slice(0, index + 1), from.shape)));
      if (!isLost && !this.#isDefault(object, path)) this.#survivors.add(field);
    }
  }

  /** Steps may keep only a list's first item, and chance may never have put a lost field there. */
  async #retryInFirstItem({ observation: { field, ride }, trial, examiner }: Case): Promise<void> {
    if (ride?.how !== 'lost' || this.#survivors.has(field)) return;
    const { from } = this.passage;
    const [path] = fieldsOf(bodyOf(trial.object)).find(([each]) => nameOf(each, from.shape) === field) ?? [];
    if (!path?.some((step) => typeof step === 'number')) return;
    const object = withSoleItems(trial.object, path) as JsonObject;
    if (trial.form === 'valid' && from.validate(object).length) return;
    const observations = await examiner({ object, form: trial.form });
    if (!observations.some(({ stopped }) => stopped)) this.#noteSurvivors(object, observations);
  }

  /** A field's rides are judged together. */
  #groups(): Case[][] {
    const groups = new Map<string, Case[]>();
    for (const [key, each] of this.#cases) {
      const { ride, field } = each.observation;
      const group = ride ? `${ride.how} ${field}` : key;
      groups.set(group, [...(groups.get(group) ?? []), each]);
    }
    return [...groups.values()];
  }

  #remark(observation: Observation, cases: readonly Case[]): Remark {
    const { severity, code, field, message, help, ride } = observation;
    if (!ride) return { severity, code, field, message, help };
    const path = parsePath(field);
    const holds = (end: PathPattern | undefined): boolean =>
      !!end?.length && end.length <= path.length && inLine(end, path);
    const evidence = {
      survives: this.#survivors.has(field),
      onlyOdd: cases.every((each) => each.observation.ride!.oddity),
      retyped: path.some((_, index) => isRetyped(path.slice(0, index), this.passage.from.shape, this.passage.to.shape)),
      covered: this.passage.direct!.rules.some(
        ({ rule, here, there }) => rule.changesData && (holds(here) || holds(there)),
      ),
    };
    return verdictOn(observation, evidence, this.passage);
  }

  async #minimal(
    { observation, trial, examiner }: Case,
    samples: readonly Sample[],
  ): Promise<{ object: JsonObject; observation: Observation }> {
    const fails = async (object: JsonObject): Promise<boolean> => {
      if (trial.form === 'valid' && this.passage.from.validate(object).length) return false;
      const again = (await examiner({ ...trial, object })).find(({ key }) => key === observation.key);
      observation = again ?? observation;
      return again !== undefined;
    };
    const object = await shrink(trial.object, fails, this.passage.from.shape, (field) =>
      samples.some(({ path }) => selects(path, field)),
    );
    return { object, observation };
  }

  /** A lost field that has its default value looks as if it came back. */
  #isDefault(object: JsonObject, path: FieldPath): boolean {
    return equal(valueAt(object, path), shapeAt(this.passage.from.shape, path)?.default);
  }
}

/** A copy in which each list on the way to a field has only the item that leads there. */
function withSoleItems(value: Json, [step, ...rest]: FieldPath): Json {
  if (step === undefined) return value;
  if (isList(value)) return [withSoleItems(value[step as number]!, rest)];
  return withMember(value as JsonObject, step as string, withSoleItems(get(value, step as string)!, rest));
}
