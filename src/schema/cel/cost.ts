// Bounds the work of an expression. Expressions run one at a time and never wait, so one counter serves them all.

/** Something that the apiserver can run and we cannot. The rule then counts as not checked. */
export class Unsupported extends Error {}

/** The cost units that several expressions share. A unit is about one loop turn, comparison or call. */
export interface CostBudget {
  left: number;
}

/** The apiserver allows a rule one million of its own units, and an object ten million. */
const MAX_COST_OF_EXPRESSION = 2_000_000;
export const MAX_COST_OF_OBJECT = 10_000_000;

export const TOO_COSTLY = 'the rule is too costly';

let left = Infinity;

/** Throws Unsupported if the running expression has used up its units. */
export function spend(units: number): void {
  left -= units;
  if (left < 0) throw new Unsupported(TOO_COSTLY);
}

/** Runs an expression within its own limit and what is left of the budget. */
export function withinBudget<T>(budget: CostBudget, run: () => T): T {
  const allowed = Math.min(budget.left, MAX_COST_OF_EXPRESSION);
  left = allowed;
  try {
    return run();
  } finally {
    budget.left -= allowed - Math.max(left, 0);
    left = Infinity;
  }
}
