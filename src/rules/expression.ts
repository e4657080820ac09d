// Compiles a rule's CEL expression, has the fields that it reads checked, and runs it on a scope.
import { CrdshiftError } from '../errors.js';
import { withValueAt, valueAt } from '../json/field.js';
import { isObject, type Json } from '../json/value.js';
import { Refusal } from '../refusal.js';
import { MAX_COST_OF_OBJECT, Unsupported } from '../schema/cel/cost.js';
import { JsonBinder, selectionOf, type Selection } from '../schema/cel/json.js';
import { compileProgram, type Program } from '../schema/cel/program.js';
import { readingOf, type Read } from '../schema/cel/reads.js';
import { oneLine } from '../schema/cel/rules.js';
import { Malformed } from '../schema/cel/syntax.js';
import { Failure, Missing, type Value } from '../schema/cel/values.js';
import { mistake } from './arguments.js';
import type { Mention } from './outline.js';
import { descend, mentionOf, pathCheckOf, type StepScope } from './scope.js';
import type { Ancestor, RunContext } from './step.js';

const VARIABLES = ['self', 'root'];

export interface Expression {
  /** Its source, on one line. */
  readonly text: string;
  readonly mentions: readonly Mention[];
  /** `undefined` for an empty optional, and a Missing if it meets a missing field, key or index. Throws a Refusal. */
  evaluate(self: Json, context: RunContext): Json | Missing | undefined;
}

/** Each run of the steps has a context of its own, and all its expressions share one budget. */
const binders = new WeakMap<RunContext, JsonBinder>();

/** `checksSelf` is false where the scope has neither version's shape. */
export function readExpression(source: unknown, scope: StepScope, checksSelf: boolean = true): Expression {
  if (typeof source !== 'string' || !source.trim()) {
    mistake('an expression must be text, and not empty', 'in YAML, put it in quotes');
  }
  const program = compile(source);
  const { reads, literals } = readingOf(source, VARIABLES);
  const top = { path: [], isReshaped: false, isRewritten: false };
  const scopeOf = ({ variable }: Read): StepScope =>
    variable === 'root' ? { ...scope, source: top, target: top } : scope;

  for (const read of reads.filter(({ variable }) => checksSelf || variable === 'root')) {
    const check = pathCheckOf(descend(scopeOf(read), read.path, read.path), 'either');
    scope.outline.pathChecks.push({ ...check, step: `${scope.step}, ${placeIn(source, read.offset)}`, isRead: true });
  }
  const mentions = reads.map((read) => ({
    ...mentionOf(scopeOf(read), read.path, literals),
    isPresenceOnly: read.isPresenceOnly,
  }));

  const inSelf = selectionOf(reads.filter(({ variable }) => variable === 'self'));
  const inRoot = selectionOf(reads.filter(({ variable }) => variable === 'root'));
  const readsRoot = reads.some(({ variable }) => variable === 'root');
  scope.outline.needsAncestors ||= readsRoot;

  function evaluate(self: Json, context: RunContext): Json | Missing | undefined {
    if (!binders.has(context)) binders.set(context, new JsonBinder({ left: MAX_COST_OF_OBJECT }));
    const binder = binders.get(context)!;
    const root = readsRoot ? bindRoot(binder, context.ancestors!, self, inRoot) : null;
    try {
      return binder.toJson(program.run({ self: binder.bind(self, inSelf), root }, binder.budget));
    } catch (error) {
      if (error instanceof Missing) return error;
      if (error instanceof Failure || error instanceof Unsupported) throw refusalIn(scope, error.message);
      throw error;
    }
  }
  return { text: oneLine(source), mentions, evaluate };
}

export function refusalIn({ step }: StepScope, cause: string): Refusal {
  const refusal = new Refusal('step-failed', cause);
  refusal.step = step;
  return refusal;
}

function compile(source: string): Program {
  try {
    return compileProgram(source, VARIABLES, { canRefuse: true });
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    const help = error.suggestion
      ? `did you mean ${error.suggestion}?`
      : "an expression is CEL with Kubernetes' libraries; self is the scope, and root is the object";
    throw new CrdshiftError('invalid-rule', `the expression cannot be used: ${error.message}`, {
      where: placeIn(source, error.offset),
      help,
    });
  }
}

function placeIn(source: string, offset: number): string {
  return `character ${offset + 1} of \`${oneLine(source)}\``;
}

/**
 * The object as it stands, with `self` in its place. The steps rebuild the ancestors only when they leave them, and
 * rebuilding a list for each of its items would be quadratic. So only what the expression reads is rebuilt.
 */
function bindRoot(binder: JsonBinder, ancestors: readonly Ancestor[], self: Json, selection: Selection): Value {
  const [outermost, ...inner] = ancestors;
  if (!outermost || selection === 'all' || !isObject(outermost.holder)) {
    return binder.bind(ancestors.reduceRight(putBack, self), selection);
  }
  const { holder, key } = outermost;
  const others = new Map([...selection].filter(([name]) => name !== key));
  const members = binder.bind(holder, others) as Map<Value, Value>;
  const below = selection.get(key as string);
  return below ? members.set(key, bindRoot(binder, inner, self, below)) : members;
}

function putBack(child: Json, { holder, key }: Ancestor): Json {
  return valueAt(holder, [key]) === child ? holder : withValueAt(holder, [key], child);
}
