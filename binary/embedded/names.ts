export const COMMAND_ASSET = 'dist/crdshift.js';

/** The asset that holds a package, with all that it depends on. */
export function assetOf(specifier: string): string {
  return `node_modules/${specifier}/index.js`;
}

/** What stack traces and `import.meta.url` show. The watchdog tells crdshift's frames from a step's by this path. */
export function urlOf(path: string): string {
  return `file:///$crdshift/${path}`;
}
