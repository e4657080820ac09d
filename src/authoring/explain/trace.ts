// What each step does to one object.
import type { Outcome } from '../../convert/compiled.js';
import { ConversionError, describe, versionNameOf } from '../../convert/error.js';
import { Registry } from '../../convert/registry.js';
import { withValueAt } from '../../json/field.js';
import { equal, type Json, type JsonObject } from '../../json/value.js';
import { Refusal } from '../../refusal.js';
import { conform } from '../../schema/conform.js';
import { bodyOf, identityOf, type ObjectIdentity } from '../../steps/body.js';
import type { Hop } from '../../steps/hop.js';
import { printable } from '../../text/wording.js';
import { stringifyYaml } from '../../yaml/text.js';
import { locationOf } from '../annotations.js';
import { paintChange, type Paint } from '../check/report.js';
import { diffFields } from '../field-diff.js';
import { runSteps, type Firing, type InstrumentedConversion } from '../instrumented.js';
import { describeRemainder } from './entries.js';

export interface Explanation {
  readonly text: string;
  /** Why the object does not convert. The text then shows how far it got. */
  readonly error: ConversionError | undefined;
}

/** Converts the object as the webhook would, and says what happens on the way. */
export function explainObject(
  instrumented: InstrumentedConversion,
  object: JsonObject,
  version: string,
  paint: Paint,
): Explanation {
  const { compiled } = instrumented;
  let outcome: Outcome | undefined;
  let error: ConversionError | undefined;
  try {
    outcome = new Registry([compiled]).convert(object, version);
  } catch (thrown) {
    if (!(thrown instanceof ConversionError)) throw thrown;
    error = thrown;
  }

  const heading = (text: string): string[] => ['', paint('bold', text)];
  const remainderOf = (each: JsonObject): string[] =>
    indent(describeRemainder(each, compiled.annotations).map(printable));
  const lines = [paint('bold', describe(object, version))];
  const brought = remainderOf(object);
  if (brought.length) lines.push(...heading('The remainder that it has'), ...brought);

  let body: JsonObject | undefined = bodyOf(instrumented.withoutRemainder(object));
  for (const [index, hop] of (compiled.routeOf(versionNameOf(object), version) ?? []).entries()) {
    const result = outcome?.hopResults[index];
    const source: JsonObject | undefined = result?.source ?? body;
    if (!source) break;
    const traced = traceHop(instrumented, hop, source, identityOf(object), paint);
    const restored =
      result?.restored && traced.pruned
        ? block('restored from the remainder', traced.pruned, result.target, paint)
        : [];
    const changes = [...traced.lines, ...restored];
    lines.push(...heading(`${hop.from.name} -> ${hop.to.name}`), ...indent(changes.length ? changes : ['no change']));
    body = traced.pruned;
  }

  if (outcome?.hopResults.length) {
    const saved = remainderOf(outcome.object);
    const result = withValueAt(instrumented.withoutRemainder(outcome.object), ['metadata', 'managedFields'], undefined);
    const refusals = instrumented.versions
      .get(version)!
      .validate(result)
      .map(({ field, message }) => printable(`${field || 'the object'} ${message}`));
    lines.push(...heading('The remainder'), ...(saved.length ? saved : ['  nothing is saved']));
    if (refusals.length) lines.push(...heading(`Invalid in ${version}`), ...indent(refusals));
    lines.push(
      ...heading(saved.length ? 'The result, without its remainder' : 'The result'),
      ...indent(stringifyYaml(result).trimEnd().split('\n')),
    );
  } else if (outcome) {
    lines.push('', `It is in ${version} already.`);
  }
  return { text: lines.join('\n'), error };
}

/** `pruned` is `undefined` if a step refuses. */
function traceHop(
  instrumented: InstrumentedConversion,
  { from, to, toTarget }: Hop,
  source: JsonObject,
  identity: ObjectIdentity,
  paint: Paint,
): { lines: string[]; pruned: JsonObject | undefined } {
  const firings: Firing[] = [];
  let raw: JsonObject | undefined;
  try {
    raw = instrumented.trace(firings, () => runSteps(toTarget, source, identity, { from, to }));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  // `lenient` changes nothing by itself, unless it leaves the value out.
  const shown = firings.filter(({ rule, before, after }) =>
    rule.effect === 'lenient' ? after === undefined : !equal(before, after),
  );
  const lines = shown.flatMap((firing, index) => {
    const changes = diffFields(firing.before, firing.after, firing.field).map(({ line }) => paintChange(line, paint));
    // A rule fires once for each item of a list, and is named once.
    return [...(shown[index - 1]?.rule === firing.rule ? [] : [titleOf(firing, paint)]), ...indent(changes)];
  });
  const pruned = raw && (conform(raw, to.shape, { keepMistyped: () => true }) as JsonObject);
  return { lines: [...lines, ...block(`pruned, since ${to.name} has no such field`, raw, pruned, paint)], pruned };
}

function titleOf({ rule }: Firing, paint: Paint): string {
  const location = locationOf(rule.site);
  const explanation = rule.effect === 'runCode' && rule.explanation ? `: ${printable(rule.explanation)}` : '';
  const step = rule.step.replace(/ at line .*/, '');
  return `${step}${explanation}${location ? paint('dim', `  ${location.file}:${location.line}`) : ''}`;
}

function block(title: string, before: Json | undefined, after: Json | undefined, paint: Paint): string[] {
  const lines = diffFields(before, after).map(({ line }) => paintChange(line, paint));
  return lines.length ? [title, ...indent(lines)] : [];
}

function indent(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
