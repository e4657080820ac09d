// Finds data that one step takes away before another can use it.
import { fieldsOf, startsWith, valueAt, withValueAt, type FieldPath } from '../../../json/field.js';
import { formatPath, selects } from '../../../json/path.js';
import { equal, type Json, type JsonObject } from '../../../json/value.js';
import { Refusal } from '../../../refusal.js';
import { differences } from '../../../schema/differences.js';
import { inLine } from '../../../schema/places.js';
import type { Firing, Route } from '../../instrumented.js';
import { fieldNameOf } from '../../values.js';
import { isForward } from '../advice.js';
import { observe, type Observation } from '../finding.js';

/** The pairs whose result would depend on a field, had an earlier rule not dropped or moved it. */
export function findUnseenInputs(route: Route, firings: readonly Firing[]): Observation[] {
  return firings.flatMap((pair, index) => {
    if (pair.rule.effect !== 'runCode' || typeof pair.before !== 'object') return [];
    // Under `when`, a rule takes the field only from some objects.
    const takers = firings
      .slice(0, index)
      .filter(({ rule }) => (rule.effect === 'drop' || rule.effect === 'move') && !rule.conditions.length)
      .filter(({ field }) => startsWith(field, pair.field));
    return takers.flatMap((taker) =>
      differences(taker.before, taker.after).flatMap(({ path, before, after }) => {
        const taken = [...taker.field, ...path];
        if (after !== undefined || !isMissed(pair, taken.slice(pair.field.length), before!)) return [];
        const field = fieldNameOf(taken, route.from.shape);
        const message = `${pair.rule.step} reads it, and never sees it: ${taker.rule.step} has taken it away`;
        const help = `${orderHelp(route, taker.rule.step, 'the pair')}, or stop reading the field`;
        return { ...observe('error', 'unseen-input', field, message, help), path: taken, rule: pair.rule };
      }),
    );
  });
}

export function orderHelp(route: Route, taker: string, reader: string): string {
  return isForward(route)
    ? `put ${taker} after ${reader}`
    : `steps run last to first going backward, so put ${taker} before ${reader}`;
}

/** A pair that does as much with a made-up name, such as printing its whole input, does not look for this field. */
function isMissed(pair: Firing, path: FieldPath, value: Json): boolean {
  const name = path.at(-1);
  if (typeof name !== 'string' || valueAt(pair.before, path) !== undefined) return false;
  return hasEffect(pair, path, value) && !hasEffect(pair, path.with(-1, `${name}Other`), value);
}

/** Whether the pair does anything with this field but pass it on or leave it out. */
function hasEffect({ before, after, again }: Firing, path: FieldPath, value: Json): boolean {
  const without = (result: Json | undefined): Json | undefined => result && withValueAt(result, path, undefined);
  try {
    return !equal(without(again(withValueAt(before, path, value))), without(after));
  } catch (error) {
    if (error instanceof Refusal) return true;
    throw error;
  }
}

/** The `obsolete` fields that were dropped although the `compute` which reads them gave nothing. */
export function findUnrestated({ direct }: Route, firings: readonly Firing[], result: JsonObject): Observation[] {
  const computes = direct!.rules.filter(({ rule, runs }) => runs && rule.effect === 'compute');
  if (!computes.length) return [];
  const drops = direct!.rules.filter(
    ({ rule }) => rule.effect === 'drop' && rule.isObsolete && firings.some((firing) => firing.rule === rule),
  );
  return drops.flatMap(({ rule, here }) => {
    const readers = computes.filter(({ reads }) =>
      reads.some(({ path }) => path.length >= here!.length && inLine(path, here!)),
    );
    const isRestated = readers.some(({ there }) => fieldsOf(result).some(([path]) => selects(there!, path)));
    if (!readers.length || isRestated) return [];
    const message = `${readers[0]!.rule.step} gives nothing for it, so convert and retire report it as lost`;
    const help = 'have the expression give a result, or write removed in place of obsolete';
    return { ...observe('warning', 'no-result', formatPath(here!), message, help), rule };
  });
}
