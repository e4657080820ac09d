import { bodyOf, bodyOfResult, identityOf, viewOf } from '../../steps/body.js';
import { Refusal } from '../../refusal.js';
import { InputChanged } from '../../rules/pair.js';
import { conform } from '../../schema/conform.js';
import { fieldsOf, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { selects } from '../../json/path.js';
import type { RunContext } from '../../rules/step.js';
import { celRulesAt, keywordOf, ownNameOf } from '../../rules/tolerance.js';
import type { Violation } from '../../schema/violation.js';
import { literal } from '../types/text.js';
import { closest } from '../../text/suggest.js';
import type { JsonObject } from '../../json/value.js';
import { isRetyped, shapeAt } from '../../schema/places.js';
import { differences } from '../../schema/differences.js';
import { fieldNameOf, show } from '../values.js';
import { observe, type Law, type Observation, type Trial } from './finding.js';
import { tryConvert, type InstrumentedConversion, type Route, type VersionSchema } from '../instrumented.js';
import { findRoundTripLosses, invented } from './round-trip-loss.js';

/** Tests one object against every law. */
export function checkLawsOn(instrumented: InstrumentedConversion, route: Route, trial: Trial): Observation[] {
  const { from, to, direct } = route;
  const source = trial.form === 'fragment' ? trial.object : from.stored(trial.object);
  let current = { from, to };
  try {
    const target = instrumented.compiled.convert(source, from.name, to.name).object;
    if (!direct) return checkRoundTrip(instrumented, route, source, target);

    const plain = instrumented.withoutRemainder(source);
    const resultless: Observation[] = [];
    const raw = runSteps(route, plain, (step, cause, path) => resultless.push(noResult(route, step, cause, path)));
    const rawLater = withClockAhead(() => runSteps(route, plain));
    const [unsteady] = differences(raw, rawLater);
    if (unsteady) {
      const field = fieldNameOf(unsteady.path, to.shape);
      const help = 'a step may depend only on the object: not on the clock, on chance or on earlier calls';
      return [observe('error', 'impure', field, 'the same object converts differently each time', help)];
    }
    const found = trial.form === 'valid' ? [...resultless, ...checkValidity(route, target)] : [];
    if (trial.form === 'fragment') found.push(...findInventedValues(route, source, target));

    current = { from: to, to: from };
    if (trial.form !== 'fragment') {
      const converted = instrumented.stepsOnly.convert(plain, from.name, to.name).object;
      const back = instrumented.stepsOnly.convert(converted, to.name, from.name).object;
      const losses = findRoundTripLosses(instrumented, route, plain, converted, back);
      found.push(...losses, ...findPrunedOutput(route, plain, raw, losses));
    }
    return [
      ...found,
      ...checkRoundTrip(instrumented, route, source, target),
      ...checkEditWins(instrumented, route, target, trial),
    ];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [observeRefusal(error, current, trial, current.from !== from)];
  }
}

/** What it means that a conversion failed. `isReturning` is for a failure on the way back. */
function observeRefusal(refusal: Refusal, route: Route, trial: Trial, isReturning: boolean): Observation {
  const { code, message, path, step } = refusal;
  const field = fieldNameOf(path, code === 'wrong-type' ? route.to.shape : route.from.shape);
  const cause = `${isReturning ? 'on the way back, ' : ''}${message}${step ? ` (${step})` : ''}`;
  const { law, help } = lawBrokenBy(refusal, route, trial, field);
  // Messages may quote the value, so they cannot tell one fault from another.
  const key = `${law === 'fragment' ? 'refused' : law} ${field} ${code} ${step}`;
  return { ...observe('error', law, field, cause, help), key, stopped: true };
}

function lawBrokenBy(
  refusal: Refusal,
  { from, to }: Route,
  { form, object }: Trial,
  field: string,
): { law: Law; help?: string } {
  if (refusal.code === 'wrong-type') {
    return {
      law: 'invalid-output',
      help: 'convert the value, as with wrap, split, mapValues, cel or a pair inside at',
    };
  }
  if (refusal instanceof InputChanged) return { law: 'impure' };
  if (refusal.code !== 'step-failed') return { law: 'refused' };
  if (/no such overload: \S+\((?:double, int|int, double)\)/.test(refusal.message)) {
    const help = 'a number field gives an int or a double, and CEL does not mix them: write double(self) * 2.0';
    return { law: 'refused', help };
  }
  if (form === 'fragment') {
    const help = 'server-side apply sends objects with any field missing, even a required one: leave it missing';
    return { law: 'fragment', help };
  }
  // A pair on the whole object names no field, but the likeliest is one that changes its type.
  const [suspect = []] = fieldsOf(bodyOf(object)).find(([each]) => isRetyped(each, from.shape, to.shape)) ?? [];
  const samples = `samples: { ${from.name}: { '${field || fieldNameOf(suspect, from.shape) || 'PATH'}': […] } }`;
  // Around a compute, lenient would leave out its whole scope, and not the one field.
  const spare = refusal.step?.includes('(compute)')
    ? 'have the expression give optional.none() for such values'
    : 'put the step inside lenient';
  const remedy = `Tighten the schema, or ${spare}. If none can exist, give ${samples}`;
  return { law: 'refused', help: `one such stored object fails every list and watch. ${remedy}` };
}

function checkValidity({ to, direct }: Route, target: JsonObject): Observation[] {
  const violations = to.validate(target);
  const broken = violations.filter((violation) => !direct!.steps.tolerates(violation, target));
  // The apiserver, too, runs no CEL rules on some invalid objects.
  const unchecked = violations.length ? [] : to.unchecked(target);
  return [
    ...broken.map((violation) => invalidOutput(violation, to, target)),
    ...unchecked.map(({ path, rule }) =>
      observe(
        'warning',
        'untested',
        fieldNameOf(path, to.shape),
        `crdshift cannot run ${to.name}'s CEL rule ${show(rule)}`,
      ),
    ),
  ];
}

function invalidOutput(violation: Violation, to: VersionSchema, target: JsonObject): Observation {
  const { path, message, rule } = violation;
  const field = fieldNameOf(path, to.shape);
  const cure =
    valueAt(target, path) === undefined
      ? 'give it a value, as with fill'
      : `convert the value to one that ${to.name} allows`;
  const keyword = keywordOf(violation);
  const ruleName = rule && ownNameOf(rule, celRulesAt(to.shape, []));
  const args = [field && literal(field), ruleName && `{ rule: ${literal(ruleName)} }`].filter(Boolean);
  const wider = keyword ? `; with { keywords: ['${keyword}'] }, a parent's path covers all below it` : '';
  const help = `${cure}, or accept this with tolerate(${args.join(', ')})${wider}`;
  const claim = `in ${to.name} it ${rule ? 'breaks a rule: ' : ''}${message}`;
  const observation = observe('error', 'invalid-output', field, claim, help);
  // Each CEL rule is a finding of its own, since each can be tolerated by itself.
  return rule ? { ...observation, key: `${observation.key} ${rule.rule}` } : observation;
}

function noResult({ from }: Route, step: string, cause: string, path: FieldPath): Observation {
  const message = `${step} gives nothing for a valid object (${cause}), so the value is left out`;
  const help =
    "read an optional field as self.?a, as in {?'b': self.?a} or self.?a.orValue(0); if this is meant, use lenient";
  return observe('error', 'no-result', fieldNameOf(path, from.shape), message, help);
}

/** The steps' own result, before pruning. */
function runSteps({ from, to, direct }: Route, object: JsonObject, onMissing?: RunContext['onMissing']): JsonObject {
  const identity = identityOf(object);
  const view = viewOf(bodyOf(object), from.apiVersion, identity);
  const context = { metadata: view.metadata, shape: to.shape, ancestors: [], ...(onMissing && { onMissing }) };
  return bodyOfResult(direct!.steps.run(view, context), view, identity);
}

/** Runs with the clock more than a year ahead. Two runs in one millisecond would agree on the time. */
function withClockAhead<T>(run: () => T): T {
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
function findPrunedOutput(
  { to }: Route,
  source: JsonObject,
  raw: JsonObject,
  losses: readonly Observation[],
): Observation[] {
  const unknown: FieldPath[] = [];
  const noteUnknown = (path: FieldPath): boolean => {
    unknown.push([...path]);
    return true;
  };
  conform(raw, to.shape, { keepUnknown: noteUnknown, keepMistyped: () => true });
  const isCarried = (path: FieldPath): boolean =>
    valueAt(source, path) !== undefined || losses.some(({ field }) => field.endsWith(`.${path.at(-1)}`));
  return unknown
    .filter((path) => !isCarried(path))
    .map((path) => {
      const near = closest(String(path.at(-1)), shapeAt(to.shape, path.slice(0, -1))?.fields.keys() ?? []);
      const message = `the steps write it, but ${to.name} has no such field`;
      return observe('error', 'pruned-output', fieldNameOf(path, to.shape), message, near && `did you mean ${near}?`);
    });
}

/** Values that the steps make up for a fragment that has none. */
function findInventedValues({ to, direct }: Route, source: JsonObject, target: JsonObject): Observation[] {
  const values = (object: JsonObject): FieldPath[] =>
    fieldsOf({ ...object, apiVersion: undefined, kind: undefined, metadata: undefined }).flatMap(([path, value]) =>
      typeof value === 'object' ? [] : [path],
    );
  if (values(source).length) return [];
  // An empty object may well become text, or set a discriminator. `fill` has a warning of its own.
  const isNamed = (path: FieldPath): boolean =>
    direct!.rules.some(({ rule, there, runs }) => {
      if (!runs || !there || rule.effect === 'compute') return false;
      return selects(there, rule.effect === 'union' ? path.slice(0, -1) : path);
    });
  return values(target)
    .filter((path) => valueAt(source, path) === undefined && !isNamed(path))
    .map((path) => invented(fieldNameOf(path, to.shape)));
}

function checkRoundTrip(
  instrumented: InstrumentedConversion,
  { from, to }: Route,
  source: JsonObject,
  target: JsonObject,
): Observation[] {
  if (!instrumented.compiled.conversion.options.remainder) return [];
  // The apiserver may add the target's defaults before it asks for the way back, or may not.
  return [...new Set([target, to.stored(target)])].flatMap((form) =>
    compare(instrumented, from, source, instrumented.compiled.convert(form, to.name, from.name).object).map(
      ({ field, change }) => observe('error', 'round-trip', field, `${change}, even with the remainder`),
    ),
  );
}

function checkEditWins(
  instrumented: InstrumentedConversion,
  { from, to }: Route,
  target: JsonObject,
  { edit }: Trial,
): Observation[] {
  if (!edit || !instrumented.compiled.conversion.options.remainder) return [];
  const edited = to.stored(withValueAt(target, edit.path, edit.value));
  if (to.validate(edited).length) return [];
  // If the steps refuse the edit, the opposite route says so, with a simpler object.
  const stored = tryConvert(instrumented.compiled, edited, to, from);
  const read = stored && tryConvert(instrumented.compiled, from.stored(stored), from, to);
  const edits = `after a client of ${to.name} sets ${fieldNameOf(edit.path, to.shape)} to ${show(edit.value)}`;
  const changes = read ? compare(instrumented, to, edited, read) : [];
  return changes.map(({ field, change }) => observe('error', 'edit-lost', field, `${edits}, ${change}`));
}

function compare(
  instrumented: InstrumentedConversion,
  version: VersionSchema,
  sent: JsonObject,
  received: JsonObject,
): { field: string; change: string }[] {
  const [expected, found] = [sent, received].map((object) =>
    bodyOf(version.stored(instrumented.withoutRemainder(object))),
  );
  return differences(expected, found, version.shape).map(({ path, before, after }) => ({
    field: fieldNameOf(path, version.shape),
    change: `${show(before)} comes back as ${show(after)}`,
  }));
}
