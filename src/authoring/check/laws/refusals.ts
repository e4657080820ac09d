// What it means that a conversion failed.
import { fieldsOf, startsWith, type FieldPath } from '../../../json/field.js';
import type { JsonObject } from '../../../json/value.js';
import type { Refusal } from '../../../refusal.js';
import { InputChanged } from '../../../rules/pair.js';
import { isRetyped, shapeAt } from '../../../schema/places.js';
import { bodyOf } from '../../../steps/body.js';
import type { Route } from '../../instrumented.js';
import { fieldNameOf } from '../../values.js';
import { quoted, spell, spellSamples } from '../advice.js';
import { observe, type Law, type Observation, type Trial } from '../finding.js';
import { plainest } from '../scalars.js';

const HELPS: Partial<Record<Refusal['code'], string>> = {
  'invalid-result': 'return plain JSON at once, and put free text in an annotation, not in a label',
  'protected-metadata': 'return the rest of the metadata as it is',
  'remainder-too-large': 'give the field a place in both versions, or a smaller limit in its schema',
};

/** `isReturning` is for a failure on the way back. */
export function observeRefusal(refusal: Refusal, route: Route, trial: Trial, isReturning: boolean): Observation {
  const { code, message, path, step } = refusal;
  const [input, output] = isReturning ? [route.to, route.from] : [route.from, route.to];
  const field = fieldNameOf(path, code === 'wrong-type' ? output.shape : input.shape);
  // The finding names the route already.
  const culprit = step && step !== `${input.name} -> ${output.name}` ? ` (${step})` : '';
  const cause = `${isReturning ? 'on the way back, ' : ''}${message}${culprit}`;
  const { law, help, helpIfReal } = lawBrokenBy(refusal, route, trial, field);
  // Messages may quote the value, so they cannot tell one fault from another.
  const key = `${law === 'fragment' ? 'refused' : law} ${field} ${code} ${step}`;
  const rule = route.direct?.rules.find((each) => `${step} `.includes(`${each.rule.step} `))?.rule;
  return { ...observe('error', law, field, cause, help), key, path, rule, helpIfReal, stopped: true };
}

function lawBrokenBy(
  refusal: Refusal,
  route: Route,
  { form, object }: Trial,
  field: string,
): { law: Law; help: string | undefined; helpIfReal?: string } {
  if (refusal.code === 'wrong-type') {
    const spared = spell(route, 'at', quoted(field), spell(route, 'lenient'));
    const help = `convert the value, as with wrap, split, mapValues, cel or a pair inside at; or keep such values in the remainder, with ${spared}`;
    return { law: 'invalid-output', help };
  }
  if (refusal instanceof InputChanged) return { law: 'impure', help: 'leave the input alone, and return a copy' };
  if (refusal.code !== 'step-failed') return { law: 'refused', help: HELPS[refusal.code] };
  if (/no such overload: \S+\((?:double, int|int, double)\)/.test(refusal.message)) {
    const help = 'a number field gives an int or a double, and CEL does not mix them: write double(self) * 2.0';
    return { law: 'refused', help };
  }
  if (form === 'fragment') {
    const help = 'server-side apply sends objects with any field missing, even a required one: leave it missing';
    return { law: 'fragment', help };
  }
  // Samples count only for the version that the object is of, whichever direction refuses it.
  const suspect = findSuspect(object, refusal.path, route);
  const samples = suspect && spellSamples(route.from.name, fieldNameOf(suspect, route.from.shape));
  const remedy = samples
    ? `Tighten the schema, or ${spareHelp(refusal)}. If none can exist, give ${samples}`
    : `Allow for missing fields, or ${spareHelp(refusal)}`;
  const risk = 'one such stored object fails every list and watch';
  return {
    law: 'refused',
    help: `${risk}. ${remedy}`,
    helpIfReal: `${risk}. Correct those objects, or ${spareHelp(refusal)}`,
  };
}

function spareHelp({ step, path }: Refusal): string {
  // Around a compute, lenient would leave out its whole scope, and not the one field.
  if (step?.includes('(compute)')) return 'have the expression give optional.none() for such values';
  // lenient needs a field, and a condition has none of its own.
  return path.length && !step?.includes('(when)')
    ? 'put the step inside lenient'
    : 'have the step pass such an object on';
}

/**
 * The field whose value is refused. In a shrunk object, every value that does not matter is gone or is the plainest.
 * A move may have taken the value from elsewhere, so a path that the object lacks narrows nothing.
 */
function findSuspect(object: JsonObject, scope: FieldPath, { from, to }: Route): FieldPath | undefined {
  const fields = fieldsOf(bodyOf(object));
  const inScope = fields.filter(([path]) => startsWith(path, scope));
  const leaves = (inScope.length ? inScope : fields).filter(([, value]) => typeof value !== 'object');
  const suspect =
    leaves.find(([path, value]) => value !== plainest(value, shapeAt(from.shape, path))) ??
    leaves.find(([path]) => isRetyped(path, from.shape, to.shape)) ??
    leaves[0];
  return suspect?.[0];
}
