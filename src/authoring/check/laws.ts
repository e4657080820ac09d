import { bodyOf, bodyOfResult, identityOf, viewOf } from '../../steps/body.js';
import { Refusal } from '../../refusal.js';
import { conform } from '../../schema/conform.js';
import { fieldsOf, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { selects } from '../../json/path.js';
import { closest } from '../../text/suggest.js';
import type { JsonObject } from '../../json/value.js';
import { isRetyped, shapeAt } from '../../schema/places.js';
import { differences, nameOf, show } from '../differences.js';
import { observe, type Observation, type Trial } from './finding.js';
import { attempt, type Bench, type Passage, type Side } from '../bench.js';
import { findRides, invented } from './rides.js';

const STALL = 'one such stored object fails every list and watch';

/** Holds one object to every law. */
export function examine(bench: Bench, passage: Passage, trial: Trial): Observation[] {
  const { from, to, direct } = passage;
  const source = trial.form === 'fragment' ? trial.object : from.stored(trial.object);
  let leg = { from, to };
  try {
    const target = bench.kind.convert(source, from.name, to.name).object;
    if (!direct) return roundTrip(bench, passage, source, target);

    const plain = bench.withoutRemainder(source);
    const raw = runSteps(passage, plain);
    const [unsteady] = differences(
      raw,
      later(() => runSteps(passage, plain)),
    );
    if (unsteady) {
      const help = 'a step may depend only on the object: not on the clock, on chance or on earlier calls';
      return [
        observe(
          'error',
          'impure',
          nameOf(unsteady.path, to.shape),
          'the same object converts differently each time',
          help,
        ),
      ];
    }
    const found = trial.form === 'valid' ? validity(passage, target) : [];
    if (trial.form === 'fragment') found.push(...inventions(passage, source, target));

    leg = { from: to, to: from };
    if (trial.form !== 'fragment') {
      const converted = bench.bare.convert(plain, from.name, to.name).object;
      const back = bench.bare.convert(converted, to.name, from.name).object;
      const rides = findRides(bench, passage, plain, converted, back);
      found.push(...rides, ...pruned(passage, plain, raw, rides));
    }
    return [...found, ...roundTrip(bench, passage, source, target), ...editsWin(bench, passage, target, trial)];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [refusal(error, leg, trial, leg.from !== from)];
  }
}

function refusal(
  { code, message, path, step }: Refusal,
  { from, to }: Passage,
  { form, object }: Trial,
  returning: boolean,
): Observation {
  const field = nameOf(path, code === 'wrong-type' ? to.shape : from.shape);
  const cause = `${returning ? 'on the way back, ' : ''}${message}${step ? ` (${step})` : ''}`;
  // A pair on the whole object names no field, but the likeliest is one that changes its type.
  const [suspect = []] = fieldsOf(bodyOf(object)).find(([each]) => isRetyped(each, from.shape, to.shape)) ?? [];
  const samples = `samples: { ${from.name}: { '${field || nameOf(suspect, from.shape) || 'PATH'}': […] } }`;
  const [law, help] =
    code === 'wrong-type'
      ? (['invalid-output', 'convert the value, as with wrap, split, mapValues or a pair inside at'] as const)
      : message.includes('changed its input')
        ? (['impure', undefined] as const)
        : code !== 'step-failed'
          ? (['refused', undefined] as const)
          : form === 'fragment'
            ? ([
                'fragment',
                'server-side apply sends objects with any field missing, even a required one: leave it missing',
              ] as const)
            : ([
                'refused',
                `${STALL}. Tighten the schema, or return undefined from a pair. If none can exist, give ${samples}`,
              ] as const);
  // Messages may quote the value, so they cannot tell one fault from another.
  const kind = law === 'fragment' ? 'refused' : law;
  return { ...observe('error', law, field, cause, help), key: `${kind} ${field} ${code} ${step}`, stopped: true };
}

function validity({ to, direct }: Passage, target: JsonObject): Observation[] {
  const violations = to.validate(target);
  const broken = violations.filter(({ path }) => !direct!.steps.tolerates(path));
  // The apiserver, too, runs no CEL rules on some invalid objects.
  const unchecked = violations.length ? [] : to.unchecked(target);
  return [
    ...broken.map(({ path, message }) => {
      const field = nameOf(path, to.shape);
      const cure =
        valueAt(target, path) === undefined
          ? 'give it a value, as with fill'
          : `convert the value to one that ${to.name} allows`;
      const help = `${cure}, or accept this with tolerate(${field && `'${field}'`})`;
      return observe(
        'error',
        'invalid-output',
        field,
        `in ${to.name} it ${message.replace(/^(?!must|is )/, 'breaks a rule: ')}`,
        help,
      );
    }),
    ...unchecked.map(({ path, rule }) =>
      observe('warning', 'untested', nameOf(path, to.shape), `crdshift cannot run ${to.name}'s CEL rule ${show(rule)}`),
    ),
  ];
}

/** The steps' own result, before pruning. */
function runSteps({ from, direct }: Passage, object: JsonObject): JsonObject {
  const identity = identityOf(object);
  const view = viewOf(bodyOf(object), from.apiVersion, identity);
  return bodyOfResult(direct!.steps.run(view, { metadata: view.metadata }), view, identity);
}

/** Runs with the clock more than a year ahead. Two runs in one millisecond would agree on the time. */
function later<T>(run: () => T): T {
  const clock = Date;
  const now = (): number => clock.now() + 35_000_000_123;
  globalThis.Date = new Proxy(clock, {
    construct: (_, args) => Reflect.construct(clock, args.length ? args : [now()]) as Date,
    get: (_, key) => (key === 'now' ? now : (Reflect.get(clock, key) as unknown)),
  });
  try {
    return run();
  } finally {
    globalThis.Date = clock;
  }
}

/** Fields that the steps made and the target lacks. One that they merely carried over is reported as lost. */
function pruned({ to }: Passage, source: JsonObject, raw: JsonObject, rides: readonly Observation[]): Observation[] {
  const unknown: FieldPath[] = [];
  conform(raw, to.shape, { keepUnknown: (path) => unknown.push([...path]) > 0, keepMistyped: () => true });
  const isCarried = (path: FieldPath): boolean =>
    valueAt(source, path) !== undefined || rides.some(({ field }) => field.endsWith(`.${path.at(-1)}`));
  return unknown
    .filter((path) => !isCarried(path))
    .map((path) => {
      const near = closest(String(path.at(-1)), shapeAt(to.shape, path.slice(0, -1))?.fields.keys() ?? []);
      const message = `the steps write it, but ${to.name} has no such field`;
      return observe('error', 'pruned-output', nameOf(path, to.shape), message, near && `did you mean ${near}?`);
    });
}

/** Values that come out of a fragment that holds none. */
function inventions({ to, direct }: Passage, source: JsonObject, target: JsonObject): Observation[] {
  const values = (object: JsonObject): FieldPath[] =>
    fieldsOf({ ...object, apiVersion: undefined, kind: undefined, metadata: undefined }).flatMap(([path, value]) =>
      typeof value === 'object' ? [] : [path],
    );
  if (values(source).length) return [];
  // An empty object may well become text. `fill` has a warning of its own.
  const isNamed = (path: FieldPath): boolean =>
    direct!.rules.some(({ there, runs }) => runs && there && selects(there, path));
  return values(target)
    .filter((path) => valueAt(source, path) === undefined && !isNamed(path))
    .map((path) => invented(nameOf(path, to.shape)));
}

function roundTrip(bench: Bench, { from, to }: Passage, source: JsonObject, target: JsonObject): Observation[] {
  if (!bench.kind.conversion.options.remainder) return [];
  // The apiserver may add the target's defaults before it asks for the way back, or may not.
  return [...new Set([target, to.stored(target)])].flatMap((form) =>
    compare(bench, from, source, bench.kind.convert(form, to.name, from.name).object).map(({ field, change }) =>
      observe('error', 'round-trip', field, `${change}, even with the remainder`),
    ),
  );
}

function editsWin(bench: Bench, { from, to }: Passage, target: JsonObject, { edit }: Trial): Observation[] {
  if (!edit || !bench.kind.conversion.options.remainder) return [];
  const edited = to.stored(withValueAt(target, edit.path, edit.value));
  if (to.validate(edited).length) return [];
  // If the steps refuse the edit, the opposite passage says so, with a simpler object.
  const stored = attempt(bench.kind, edited, to, from);
  const read = stored && attempt(bench.kind, from.stored(stored), from, to);
  return (read ? compare(bench, to, edited, read) : []).map(({ field, change }) =>
    observe(
      'error',
      'edit-lost',
      field,
      `after a client of ${to.name} sets ${nameOf(edit.path, to.shape)} to ${show(edit.value)}, ${change}`,
    ),
  );
}

function compare(
  bench: Bench,
  side: Side,
  sent: JsonObject,
  received: JsonObject,
): { field: string; change: string }[] {
  const [expected, found] = [sent, received].map((object) => bodyOf(side.stored(bench.withoutRemainder(object))));
  return differences(expected, found, side.shape).map(({ path, before, after }) => ({
    field: nameOf(path, side.shape),
    change: `${show(before)} comes back as ${show(after)}`,
  }));
}
