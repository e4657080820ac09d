import type { compileSteps } from '../rules/compile.js';
import type { Shape } from '../schema/shape.js';
import type { Hop } from '../steps/hop.js';
import { versionOf } from '../steps/version.js';
import type { Edge } from './define.js';
import { withIdentifiedLists, type DirectedEdge } from './identified-lists.js';

/** By where a route starts, and then by where it ends. */
export type Routes = ReadonlyMap<string, ReadonlyMap<string, readonly Hop[]>>;

interface VersionPair {
  readonly from: string;
  readonly to: string;
}

/** The routes between all the versions that the CRD or an edge names. */
export function planRoutes(
  edges: readonly Edge[],
  group: string,
  shapes: ReadonlyMap<string, Shape>,
  compile: typeof compileSteps,
): Routes {
  const directed = edges.flatMap(({ from, to, steps }): DirectedEdge[] => {
    const { forward, backward } = compile(steps);
    return [
      { from, to, toTarget: forward, toSource: backward },
      { from: to, to: from, toTarget: backward, toSource: forward },
    ];
  });
  const names = [...new Set([...shapes.keys(), ...edges.flatMap(({ from, to }) => [from, to])])];
  const versions = withIdentifiedLists(new Map(names.map((name) => [name, versionOf(group, name, shapes)])), directed);

  const hopOf = ({ from, to, toTarget, toSource }: DirectedEdge): Hop => {
    const awayFromTarget = directed.filter((edge) => edge.to !== to);
    const behind = [...routesFrom(from, awayFromTarget).keys()].slice(1);
    const onward = directed.filter((edge) => edge.from === to && edge.to !== from).map(hopOf);
    return { from: versions.get(from)!, to: versions.get(to)!, toTarget, toSource, behind, onward };
  };
  const hops = directed.map((edge) => ({ from: edge.from, to: edge.to, hop: hopOf(edge) }));
  const routesOf = (name: string): Map<string, Hop[]> =>
    new Map([...routesFrom(name, hops)].map(([end, route]) => [end, route.map(({ hop }) => hop)]));
  return new Map(names.map((name) => [name, routesOf(name)]));
}

/** From one version, the pairs that lead to each version within reach. The edges form a tree, so there is one route. */
function routesFrom<Pair extends VersionPair>(start: string, pairs: readonly Pair[]): Map<string, readonly Pair[]> {
  const routes = new Map<string, readonly Pair[]>([[start, []]]);
  for (const [version, route] of routes) {
    for (const pair of pairs) {
      if (pair.from === version && !routes.has(pair.to)) routes.set(pair.to, [...route, pair]);
    }
  }
  return routes;
}

/** The versions that edges join to this one, whichever way they were declared. */
export function reachableFrom(start: string, edges: readonly VersionPair[]): Map<string, readonly VersionPair[]> {
  return routesFrom(start, [...edges, ...edges.map(({ from, to }) => ({ from: to, to: from }))]);
}
