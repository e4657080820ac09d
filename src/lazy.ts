import { createRequire } from 'node:module';

/** A package that loads when it is first used. A webhook that never needs it starts sooner and uses less memory. */
export function lazy<Package>(name: string): () => Package {
  let loaded: Package | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Package);
}

/** `import` reads every export of node:http. Since Node 22, that loads a WebSocket client, and all of `fetch` with it. */
export const http = process.getBuiltinModule('node:http');
