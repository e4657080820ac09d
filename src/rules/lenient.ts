// Leaves a value out, for the remainder to keep, where converting it would fail the whole object.
import type { Json } from '../json/value.js';
import { Refusal } from '../refusal.js';
import { conform } from '../schema/conform.js';
import { inLine, shapeAt } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';
import type { EdgeRule } from './outline.js';
import { InputChanged } from './pair.js';
import { onEdge, record, requireField, type BuildSteps, type StepScope } from './scope.js';
import type { Direction, Transform, TwoWay } from './step.js';
import { inBothDirections } from './run/transforms.js';

/** These rules cannot change the type of a value that is there. */
const KEEPS_TYPES = new Set<EdgeRule['effect']>(['drop', 'fill', 'compute', 'union', 'lenient']);

export function buildLenient(steps: readonly unknown[], scope: StepScope, buildSteps: BuildSteps): TwoWay {
  const inner = buildSteps(steps, { ...requireField(scope), isLenient: true });
  const transforms = inBothDirections((direction) => sparing(inner[direction], scope, direction));
  return record(scope, { effect: 'lenient' }, 'left out if it does not convert', transforms);
}

function sparing(transform: Transform, scope: StepScope, direction: Direction): Transform {
  const output = direction === 'forward' ? scope.target : scope.source;
  // Known only once the whole edge is built.
  let judgesType: boolean | undefined;
  return (value, context) => {
    let result: Json | undefined;
    try {
      result = transform(value, context);
    } catch (error) {
      // A step that changes its input, or returns what is not JSON, has a bug. That is no fault of the value.
      if (error instanceof Refusal && error.code === 'step-failed' && !(error instanceof InputChanged))
        return undefined;
      throw error;
    }
    judgesType ??= !output.isReshaped && !scope.outline.rules.some((rule) => convertsLater(rule, scope, direction));
    const shape = judgesType && context.shape ? shapeAt(context.shape, output.path) : undefined;
    return result != null && shape && !hasTypesOf(shape, result) ? undefined : result;
  };
}

/** Whether a rule runs after this scope's step in one direction, and may change the type of its value. */
function convertsLater(rule: EdgeRule, scope: StepScope, direction: Direction): boolean {
  const way = onEdge(scope, direction);
  if (!rule.changesData || KEEPS_TYPES.has(rule.effect) || !rule.directions.includes(way)) return false;
  const depth = rule.order.findIndex((place, index) => index < scope.order.length && place !== scope.order[index]);
  if (depth < 0) return false;
  const comesAfter = rule.order[depth]! > scope.order[depth]!;
  if (comesAfter !== (way === 'forward')) return false;
  const input = way === 'forward' ? rule.from! : rule.to!;
  return inLine(input, scope.source.path) || inLine(input, scope.target.path);
}

function hasTypesOf(shape: Shape, value: Json): boolean {
  let fits = true;
  conform(value, shape, {
    keepMistyped(mistyped) {
      // A null item is pruned, and does not fail the object.
      if (mistyped !== null) fits = false;
      return true;
    },
  });
  return fits;
}
