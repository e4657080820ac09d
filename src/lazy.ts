import { createRequire } from 'node:module';

/** A package that loads when it is first used. Many a webhook never uses it, and starts sooner and smaller. */
export function lazy<Package>(name: string): () => Package {
  let loaded: Package | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Package);
}
