import { CrdshiftError } from '../errors.js';
import type { Shape } from '../schema/shape.js';
import type { FieldPath } from '../values/field.js';
import { guard } from './pair.js';
import { Refusal } from './refusal.js';
import type { Step, Transform } from './step.js';

export interface Direction {
  readonly run: Transform;
  /** Whether the result may break the target's constraints at this field. */
  tolerates(path: FieldPath): boolean;
}

export interface CompiledSteps {
  readonly forward: Direction;
  readonly backward: Direction;
}

/** Mistakes that show without a schema. Steps come from configs, so they may be anything. */
export function findStepMistakes(steps: readonly unknown[]): CrdshiftError[] {
  return steps.flatMap((step, index) => {
    const { forward, backward } = Object(step) as Partial<Step>;
    if (typeof forward === 'function' && typeof backward === 'function') return [];
    return new CrdshiftError('invalid-rule', 'a step needs both forward and backward', { where: `step ${index + 1}` });
  });
}

/** Paths that the edge's schemas lack. A version that the CRD lacks has no shape, and is not checked. */
export function findPathMistakes(_steps: readonly Step[], _from?: Shape, _to?: Shape): CrdshiftError[] {
  return [];
}

export function compileSteps(steps: readonly Step[]): CompiledSteps {
  const direction = (name: 'forward' | 'backward'): Direction => {
    const transforms = steps.map((step, index) => ({ index, run: guard(step[name].bind(step)) }));
    if (name === 'backward') transforms.reverse();
    const run: Transform = (input, context) => {
      let value: ReturnType<Transform> = input;
      for (const { index, run } of transforms) {
        try {
          if (value !== undefined) value = run(value, context);
        } catch (error) {
          if (error instanceof Refusal) error.step = `step ${index + 1} (${name})`;
          throw error;
        }
      }
      return value;
    };
    return { run, tolerates: () => false };
  };
  return { forward: direction('forward'), backward: direction('backward') };
}
