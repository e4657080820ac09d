import { compileSteps } from '../../src/rules/compile.js';
import type { Step } from '../../src/rules/step.js';

/** The steps alone, with no schemas and no remainder. */
export function run(...steps: Step[]) {
  const { forward, backward } = compileSteps(steps);
  return {
    forward: (value: any, metadata = {}): any => forward.run(value, { metadata }),
    backward: (value: any, metadata = {}): any => backward.run(value, { metadata }),
  };
}

export function thrownBy(action: () => unknown): any {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error('Nothing was thrown.');
}
