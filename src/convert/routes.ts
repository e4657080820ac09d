interface Link {
  readonly from: string;
  readonly to: string;
}

/** From one version, the links that lead to each version within reach. The links form a tree, so there is one way. */
export function routesFrom<L extends Link>(start: string, links: readonly L[]): Map<string, readonly L[]> {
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
