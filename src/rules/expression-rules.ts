// The rules that take CEL expressions.
import { get, isObject, typeOf, type Json } from '../json/value.js';
import { Missing } from '../schema/cel/values.js';
import { mistake, readDescription, readFieldPath, readOptions } from './arguments.js';
import { readExpression, refusalIn, type Expression } from './expression.js';
import type { Condition, Mention } from './outline.js';
import { descend, onEdge, record, requireField, type BuildSteps, type StepScope } from './scope.js';
import type { Direction, RunContext, Transform, TwoWay } from './step.js';
import { currentField, filling, inBothDirections, keep, skippingNull, underPath } from './run/transforms.js';

const DIRECTIONS = ['forward', 'backward'] as const;

/** A direction that does not run has none. */
type Expressions = Partial<Record<Direction, Expression>>;

function readExpressions(given: unknown, scope: StepScope, checksSelf: (direction: Direction) => boolean): Expressions {
  if (!isObject(given)) mistake(`${scope.name} takes CEL expressions`, "write { forward: '…', backward: '…' }");
  const sources = readOptions(given, scope.name === 'cel' ? [...DIRECTIONS, 'description'] : DIRECTIONS);
  const expressions: Expressions = {};
  for (const direction of DIRECTIONS.filter((each) => scope.runs[each])) {
    if (sources[direction] === undefined) {
      const help = 'add it; only inside oneWay can backward be left out';
      mistake(`${scope.name} needs both forward and backward, and this has no ${direction} expression`, help);
    }
    expressions[direction] = readExpression(sources[direction], scope, checksSelf(direction));
  }
  return expressions;
}

function textOf({ forward, backward }: Expressions): string {
  return [...new Set([forward?.text, backward?.text])].filter(Boolean).join(' or, going back, ');
}

export function buildCel([given]: readonly unknown[], scope: StepScope): TwoWay {
  const expressions = readExpressions(given, requireField(scope), (direction) => {
    const input = direction === 'forward' ? scope.source : scope.target;
    return !input.isReshaped && !input.isRewritten;
  });
  const transforms = inBothDirections((direction) => {
    const expression = expressions[direction];
    if (!expression) return keep;
    return (value, context) => {
      const result = expression.evaluate(value, context);
      if (!(result instanceof Missing)) return result;
      if (!scope.isLenient) context.onMissing?.(scope.step, result.message, currentField(context));
      return undefined;
    };
  });
  const mentions = Object.values(expressions).flatMap((expression) => expression.mentions);
  const explanation = readDescription(get(given as Json, 'description'));
  const effect = { effect: 'runCode', code: textOf(expressions), explanation, mentions } as const;
  return record(scope, effect, 'converted by CEL', skippingNull(transforms));
}

export function buildCompute([text, source]: readonly unknown[], scope: StepScope): TwoWay {
  const { path, parent, name } = readFieldPath(text, 'compute');
  const expression = readExpression(source, scope);
  const fillWith = (value: Json): Transform => underPath(parent, filling(name, value));
  const trial = fillWith(true);
  const fill: Transform = (value, context) => {
    // The expression runs only if its result is needed, since it may refuse the object.
    if (trial(value, context) === value) return value;
    const result = expression.evaluate(value, context);
    return result == null || result instanceof Missing ? value : fillWith(result)(value, context);
  };
  const report = underPath(path, (value, context) => {
    if (value !== null) context.onComputed!(scope.step, currentField(context));
    return value;
  });
  const forward: Transform = (value, context) => {
    const result = fill(value, context);
    return context.onComputed ? report(result!, context) : result;
  };
  const effect = { effect: 'compute', expression: expression.text, mentions: expression.mentions } as const;
  const summary = `${expression.text} if missing`;
  return record(descend(scope, path, path, 'target'), effect, summary, { forward, backward: keep });
}

export function buildWhen([given, ...steps]: readonly unknown[], scope: StepScope, buildSteps: BuildSteps): TwoWay {
  if (!steps.length) mistake('when has no steps', 'list them after the condition');
  const sources = isObject(given) ? given : { forward: given, backward: given };
  const tests = readExpressions(sources, scope, () => true);
  const mentionsOf = (direction: Direction): readonly Mention[] => tests[onEdge(scope, direction)]?.mentions ?? [];
  const condition: Condition = {
    step: scope.step,
    text: textOf(tests),
    mentions: { forward: mentionsOf('forward'), backward: mentionsOf('backward') },
  };
  const inner = buildSteps(steps, { ...scope, conditions: [...scope.conditions, condition] });

  function holds(test: Expression, value: Json, context: RunContext): boolean {
    const result = test.evaluate(value, context);
    if (result === undefined || result instanceof Missing) return false;
    if (typeof result === 'boolean') return result;
    throw refusalIn(scope, `the condition must give true or false, not a value of type ${typeOf(result)}`);
  }
  const transforms = inBothDirections((direction) => {
    const test = tests[direction];
    const transform = inner[direction];
    if (!test || transform === keep) return keep;
    return (value, context) => (holds(test, value, context) ? transform(value, context) : value);
  });
  return skippingNull(transforms);
}
