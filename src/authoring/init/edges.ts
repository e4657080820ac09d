import type { Edge } from '../../convert/define.js';
import { reachableFrom } from '../../convert/routes.js';
import { rankOf, type Crd } from '../../schema/crd.js';
import type { DraftEdge } from './draft-step.js';
import { draftSteps } from './draft.js';

const ANYTHING = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** A chain from the oldest version to the newest, without the links that `existing` edges make needless. */
export function draftEdges({ spec }: Crd, existing: readonly Edge[] = []): DraftEdge[] {
  const versions = spec.versions.toSorted((a, b) => (rankOf(a.name) || 0) - (rankOf(b.name) || 0));
  const edges: DraftEdge[] = [];
  for (const [index, to] of versions.slice(1).entries()) {
    const from = versions[index]!;
    if (reachableFrom(from.name, [...existing, ...edges]).has(to.name)) continue;
    const [first, second] = [from, to].map(({ schema }) => schema?.openAPIV3Schema ?? ANYTHING);
    edges.push({ from: from.name, to: to.name, steps: draftSteps(first!, second!, [from.name, to.name]) });
  }
  return edges;
}
