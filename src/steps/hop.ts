import type { CompiledSteps } from '../rules/compile.js';
import type { Version } from './version.js';

/** An edge, taken in one direction. */
export interface Hop {
  readonly from: Version;
  readonly to: Version;
  readonly toTarget: CompiledSteps;
  readonly toSource: CompiledSteps;
  /** The versions on the source's side of the edge, other than `from`. Their entries pass through. */
  readonly behind: readonly string[];
  /** The hops that lead on from `to`, other than the one back. */
  readonly onward: readonly Hop[];
}
