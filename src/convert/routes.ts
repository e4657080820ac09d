import type { compileSteps, Direction } from '../rules/compile.js';
import type { Shape } from '../schema/shape.js';
import type { Edge } from './define.js';
import { versionOf, type Version } from './version.js';

/** An edge, taken in one direction. */
export interface Hop {
  readonly from: Version;
  readonly to: Version;
  readonly there: Direction;
  readonly back: Direction;
  /** The versions on this side of the edge, but for `from`. Their entries pass through. */
  readonly behind: readonly string[];
}

/** By where a route starts, and then by where it ends. */
export type Routes = ReadonlyMap<string, ReadonlyMap<string, readonly Hop[]>>;

interface Link {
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
  const names = [...new Set([...shapes.keys(), ...edges.flatMap(({ from, to }) => [from, to])])];
  const versions = new Map(names.map((name) => [name, versionOf(group, name, shapes)]));
  const links = edges.flatMap(({ from, to, steps }) => {
    const { forward, backward } = compile(steps);
    return [
      { from, to, there: forward, back: backward },
      { from: to, to: from, there: backward, back: forward },
    ];
  });
  const hops = links.map(({ from, to, there, back }) => {
    const otherLinks = links.filter((link) => link.to !== to);
    const behind = [...routesFrom(from, otherLinks).keys()].slice(1);
    return { from, to, hop: { from: versions.get(from)!, to: versions.get(to)!, there, back, behind } };
  });
  const routesOf = (name: string): Map<string, Hop[]> =>
    new Map([...routesFrom(name, hops)].map(([end, route]) => [end, route.map(({ hop }) => hop)]));
  return new Map(names.map((name) => [name, routesOf(name)]));
}

/** From one version, the links that lead to each version within reach. The links form a tree, so there is one way. */
function routesFrom<L extends Link>(start: string, links: readonly L[]): Map<string, readonly L[]> {
  const routes = new Map<string, readonly L[]>([[start, []]]);
  for (const [version, route] of routes) {
    for (const link of links) if (link.from === version && !routes.has(link.to)) routes.set(link.to, [...route, link]);
  }
  return routes;
}

/** The versions that edges join to this one, whichever way they were declared. */
export function reachableFrom(start: string, edges: readonly Link[]): Map<string, readonly Link[]> {
  return routesFrom(start, [...edges, ...edges.map(({ from, to }) => ({ from: to, to: from }))]);
}
