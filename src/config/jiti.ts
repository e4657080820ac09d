// Runs a TypeScript or JavaScript config with jiti, which compiles it with Babel.
import { createRequire } from 'node:module';
import { sep } from 'node:path';
import type * as Jiti from 'jiti';
import { lazy } from '../lazy.js';
import { freshModules } from './fresh-modules.js';
import * as crdshift from './library.js';

/** The exports of the module that has this text. In it, `crdshift` means this running copy, with or without node_modules. */
export async function runModule(filename: string, text: string, isReload: boolean): Promise<{ default?: unknown }> {
  // Nothing here may keep the package, or `unloadCompiler` could not free it.
  const { createJiti } = lazy<typeof Jiti>('jiti')();
  // jiti's cache is in a shared temporary folder, where another user could plant code.
  const options = { virtualModules: { crdshift }, interopDefault: false, fsCache: false, moduleCache: false };
  const jiti = createJiti(import.meta.url, options);

  // On its first use, Babel takes over the stack traces of the whole process, which would keep it in memory.
  // oxlint-disable-next-line typescript/unbound-method -- it is put back where it was
  const { prepareStackTrace, stackTraceLimit } = Error;
  jiti.transform({ source: '' });
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });

  const fresh = isReload && { cache: freshModules(jiti, filename) };
  // Without forceTranspile, Node itself would import an ES module, and look for `crdshift` in node_modules.
  return (await jiti.evalModule(text, { filename, async: true, forceTranspile: true, ...fresh })) as object;
}

/** Lets the garbage collector have jiti and Babel, in a process that has loaded its last config. */
export function unloadCompiler(): void {
  const { cache } = createRequire(import.meta.url);
  for (const file of Object.keys(cache)) if (file.includes(`${sep}node_modules${sep}jiti${sep}`)) delete cache[file];
}
