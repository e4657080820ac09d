// Takes the place of src/lazy.ts. `require` is that of start.ts.
export function lazy<Package>(name: string): () => Package {
  let loaded: Package | undefined;
  return () => (loaded ??= require(name) as Package);
}
