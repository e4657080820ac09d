import { added, at, defineConversion, fill, move, oneWay, tolerate } from 'crdshift';
import type { Placement, PlacementDecision } from './placement.types.js';

const crd = './crds.yaml';

export default [
  defineConversion<Placement>({ name: 'placements.cluster.example.com', crd }).between(
    'v1alpha1',
    'v1beta1',
    at(
      'spec.prioritizerPolicy.configurations[]',
      // v1alpha1 has scoreCoordinate too, so nothing changes going back.
      oneWay(move('name', 'scoreCoordinate.builtIn'), fill('scoreCoordinate.type', 'BuiltIn')),
      tolerate('scoreCoordinate'), // Only v1alpha1 allows an entry with neither field.
    ),
    at('spec', added('decisionStrategy', 'spreadPolicy', 'sortBy', 'scoreRateLimit')),
    added('spec.predicates[].requiredClusterSelector.celSelector'),
    added('status.decisionGroups', 'status.lastScoreUpdateTime'),
  ),

  // The same shape in both versions.
  defineConversion<PlacementDecision>({ name: 'placementdecisions.cluster.example.com', crd }).between(
    'v1alpha1',
    'v1beta1',
  ),
];
