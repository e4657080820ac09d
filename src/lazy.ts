import { createRequire } from 'node:module';

/** A package that loads when it is first used. A webhook that never needs it starts sooner and uses less memory. */
export function lazy<Package>(name: string): () => Package {
  let loaded: Package | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Package);
}
