import { childrenOf, fieldsOf, valueAt, withValueAt, type FieldPath } from '../../../json/field.js';
import { covers, selects } from '../../../json/path.js';
import { equal, type Json, type JsonObject } from '../../../json/value.js';
import { Refusal } from '../../../refusal.js';
import type { RunContext } from '../../../rules/step.js';
import { celRulesAt, keywordOf, ownNameOf } from '../../../rules/tolerance.js';
import { conform } from '../../../schema/conform.js';
import { differences } from '../../../schema/differences.js';
import { shapeAt } from '../../../schema/places.js';
import type { Violation } from '../../../schema/violation.js';
import { bodyOf, identityOf } from '../../../steps/body.js';
import { closest } from '../../../text/suggest.js';
import {
  runSteps,
  tryConvert,
  type Firing,
  type InstrumentedConversion,
  type Route,
  type VersionSchema,
} from '../../instrumented.js';
import { fieldNameOf, show } from '../../values.js';
import { isForward, quoted, spell } from '../advice.js';
import { observe, type Observation, type Trial } from '../finding.js';
import { findUnrestated, findUnseenInputs } from './inputs-lost.js';
import { observeRefusal } from './refusals.js';
import { changeWithoutValues, findRoundTripLosses, invented } from './round-trip-loss.js';

const PURITY = 'a step may depend only on the object: not on the clock, on chance or on earlier calls';
const PURITY_OR_BUG = `${PURITY}. If the steps are pure, this is a bug in crdshift`;

/** Tests one object against every law. */
export function checkLawsOn(instrumented: InstrumentedConversion, route: Route, trial: Trial): Observation[] {
  const { from, to, direct } = route;
  const source = trial.form === 'fragment' ? trial.object : from.stored(trial.object);
  let isReturning = false;
  try {
    const target = instrumented.compiled.convert(source, from.name, to.name).object;
    if (!direct) return checkRoundTrip(instrumented, route, source, target);

    const plain = instrumented.withoutRemainder(source);
    const resultless: Observation[] = [];
    const firings: Firing[] = [];
    const raw = instrumented.trace(firings, () =>
      rawResultOf(route, plain, (step, cause, path) => resultless.push(noResult(route, step, cause, path))),
    );
    const impure = checkPurity(instrumented, route, plain, raw, firings);
    if (impure) return [impure];

    const found: Observation[] = [];
    if (trial.form === 'fragment') found.push(...findInventedValues(route, source, target, firings));
    if (trial.form === 'valid') {
      found.push(...resultless, ...checkValidity(route, target));
      found.push(...findUnseenInputs(route, firings), ...findUnrestated(route, firings, raw));
    }

    isReturning = true;
    if (trial.form !== 'fragment') {
      const converted = instrumented.stepsOnly.convert(plain, from.name, to.name).object;
      const back = instrumented.trace(
        firings,
        () => instrumented.stepsOnly.convert(converted, to.name, from.name).object,
      );
      const losses = findRoundTripLosses(instrumented, route, { source: plain, converted, back, firings });
      found.push(...losses, ...findPrunedOutput(route, plain, raw, losses));
    }
    return [
      ...found,
      ...checkRoundTrip(instrumented, route, source, target),
      ...checkEditWins(instrumented, route, target, trial),
    ];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [observeRefusal(error, route, trial, isReturning)];
  }
}

/** Runs the steps again, later. `raw` and `firings` are those of the first run. */
function checkPurity(
  instrumented: InstrumentedConversion,
  route: Route,
  source: JsonObject,
  raw: JsonObject,
  firings: readonly Firing[],
): Observation | undefined {
  const later: Firing[] = [];
  const rawLater = instrumented.trace(later, () => withClockAhead(() => rawResultOf(route, source)));
  const [unsteady] = differences(raw, rawLater);
  if (!unsteady) return undefined;
  const rule = firings.find(({ after }, index) => !equal(after, later[index]?.after))?.rule;
  const message = `${rule?.step ?? 'a step'} converts the same object differently each time`;
  return {
    ...observe('error', 'impure', fieldNameOf(unsteady.path, route.to.shape), message, PURITY),
    path: unsteady.path,
    rule,
  };
}

function checkValidity(route: Route, target: JsonObject): Observation[] {
  const { to, direct } = route;
  const violations = to.validate(target);
  const broken = violations.filter((violation) => !direct!.steps.tolerates(violation, target));
  // The apiserver, too, runs no CEL rules on some invalid objects.
  const unchecked = violations.length ? [] : to.unchecked(target);
  return [
    ...broken.map((violation) => invalidOutput(violation, route, target)),
    ...unchecked.map(({ path, rule }) => {
      const field = fieldNameOf(path, to.shape);
      const message = `crdshift cannot run ${to.name}'s CEL rule ${show(rule)}`;
      // A transition rule judges an update, and a conversion is none.
      if (/\boldSelf\b/.test(rule))
        return { ...observe('note', 'untested', field, message), key: `transition ${field}` };
      return observe(
        'warning',
        'untested',
        field,
        message,
        'try it with kubectl apply --dry-run=server, and accept this',
      );
    }),
  ];
}

function invalidOutput(violation: Violation, route: Route, target: JsonObject): Observation {
  const { to } = route;
  const { path, message, rule } = violation;
  const field = fieldNameOf(path, to.shape);
  const fill = spell(route, 'fill', quoted(field), 'VALUE');
  // It has to run last, since a move may be what makes its parent.
  const placedFill = isForward(route)
    ? `${fill} as the last step`
    : `${spell(route, 'reverse', fill)} as the first step`;
  const cure =
    valueAt(target, path) === undefined && !rule
      ? `give it a value, as with ${placedFill}`
      : `convert the value to one that ${to.name} allows`;
  const keyword = keywordOf(violation);
  const ruleName = rule && ownNameOf(rule, celRulesAt(to.shape, []));
  const args = [field && quoted(field), ruleName && `{ rule: ${quoted(ruleName)} }`].filter(
    (each) => !!each,
  ) as string[];
  const wider = keyword ? `; with { keywords: ['${keyword}'] }, a parent's path covers all below it` : '';
  const help = `${cure}, or accept this with ${spell(route, 'tolerate', ...args)}${wider}`;
  const claim = `in ${to.name} it ${rule ? 'breaks a rule: ' : ''}${message}`;
  const observation = { ...observe('error', 'invalid-output', field, claim, help), path };
  // Each CEL rule is a finding of its own, since each can be tolerated by itself.
  return rule ? { ...observation, key: `${observation.key} ${rule.rule}` } : observation;
}

function noResult({ from, direct }: Route, step: string, cause: string, path: FieldPath): Observation {
  const message = `${step} gives nothing for a valid object (${cause}), so the value is left out`;
  const help =
    "read an optional field as self.?a, as in {?'b': self.?a} or self.?a.orValue(0); if this is meant, put the step inside lenient";
  const rule = direct!.rules.find((each) => each.rule.step === step)?.rule;
  return { ...observe('error', 'no-result', fieldNameOf(path, from.shape), message, help), path, rule };
}

function rawResultOf({ from, to, direct }: Route, object: JsonObject, onMissing?: RunContext['onMissing']): JsonObject {
  return runSteps(direct!.steps, bodyOf(object), identityOf(object), { from, to, onMissing });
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
  { to, direct }: Route,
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
  // A rule that declares a field counts even where it stands behind a step which has taken the field elsewhere.
  const isDeclared = (path: FieldPath): boolean =>
    fieldsOf(source).some(
      ([origin, value]) =>
        origin.at(-1) === path.at(-1) &&
        equal(value, valueAt(raw, path)) &&
        direct!.rules.some(({ rule, here }) => rule.effect === 'drop' && here && covers(here, origin, source)),
    );
  const isCarried = (path: FieldPath): boolean =>
    valueAt(source, path) !== undefined || losses.some(({ field }) => field.endsWith(`.${path.at(-1)}`));
  const holdsOnlyDeclared = (path: FieldPath): boolean =>
    typeof valueAt(raw, path) === 'object'
      ? childrenOf(valueAt(raw, path)).every(([step]) => holdsOnlyDeclared([...path, step]))
      : isDeclared(path);
  return unknown
    .filter((path) => !isCarried(path) && !holdsOnlyDeclared(path))
    .map((path) => {
      const near = closest(String(path.at(-1)), shapeAt(to.shape, path.slice(0, -1))?.fields.keys() ?? []);
      const message = `the steps write it, but ${to.name} has no such field`;
      const help = near ? `did you mean ${near}?` : `leave it out of the step's result, or add it to ${to.name}`;
      return { ...observe('error', 'pruned-output', fieldNameOf(path, to.shape), message, help), path };
    });
}

/** Values that the steps make up for a fragment that has none. */
function findInventedValues(
  { to, direct }: Route,
  source: JsonObject,
  target: JsonObject,
  firings: readonly Firing[],
): Observation[] {
  const values = (object: JsonObject): FieldPath[] =>
    fieldsOf({ ...object, apiVersion: undefined, kind: undefined, metadata: undefined }).flatMap(([path, value]) =>
      typeof value === 'object' ? [] : [path],
    );
  const hasMetadata = fieldsOf(bodyOf(source).metadata!).some(([, value]) => typeof value === 'string');
  if (hasMetadata || values(source).length) return [];
  // An empty object may well become text, or set a discriminator. `fill` has a warning of its own.
  const isNamed = (path: FieldPath): boolean =>
    direct!.rules.some(({ rule, there, runs }) => {
      if (!runs || !there || rule.effect === 'compute') return false;
      return selects(there, rule.effect === 'union' ? path.slice(0, -1) : path);
    });
  // So may a map's key become a name. A later move can take either away from the path that its rule names.
  const partsOf = (value: Json | undefined): Json[] => fieldsOf({ value }).map(([, part]) => part);
  const reshaped = new Set<Json | undefined>(
    firings
      .filter(({ rule }) => rule.effect === 'reshape')
      .flatMap(({ before, after }) => {
        const given = new Set(partsOf(before));
        return partsOf(after).filter((part) => !given.has(part));
      }),
  );
  return values(target)
    .filter((path) => valueAt(source, path) === undefined && !isNamed(path) && !reshaped.has(valueAt(target, path)))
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
      ({ field, change, withoutValues }) => ({
        ...observe('error', 'round-trip', field, `${change}, even with the remainder`, PURITY_OR_BUG),
        withoutValues: `${withoutValues}, even with the remainder`,
      }),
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
  return changes.map(({ field, change }) => observe('error', 'edit-lost', field, `${edits}, ${change}`, PURITY_OR_BUG));
}

function compare(
  instrumented: InstrumentedConversion,
  version: VersionSchema,
  sent: JsonObject,
  received: JsonObject,
): { field: string; change: string; withoutValues: string }[] {
  const [expected, found] = [sent, received].map((object) =>
    bodyOf(version.stored(instrumented.withoutRemainder(object))),
  );
  return differences(expected, found, version.shape).map(({ path, before, after }) => ({
    field: fieldNameOf(path, version.shape),
    change: `${show(before)} comes back as ${show(after)}`,
    withoutValues: changeWithoutValues(after),
  }));
}
