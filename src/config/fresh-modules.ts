// jiti leaves JavaScript modules to Node when it loads asynchronously, and Node never reads such a module twice.
import { readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, sep } from 'node:path';
import type { Jiti, ModuleCache } from 'jiti';
import { collectSources, filesOfConfig } from './sources.js';

const JAVASCRIPT = /\.[cm]?js$/;
const MODULE_SYNTAX = /^\s*(import[\s{*'"]|export\b)/m;

/** Makes a module cache with which jiti reads all of a config's own files anew. */
export function freshModules(jiti: Jiti, configFile: string): ModuleCache {
  const files = new Set(filesOfConfig(configFile).map((file) => realpathSync(file)));
  const folder = realpathSync(dirname(configFile)) + sep;
  // An import whose path is computed is not among the files.
  const isOwn = (file: string): boolean =>
    files.has(file) || (file.startsWith(folder) && !file.split(sep).includes('node_modules'));

  const required = createRequire(import.meta.url).cache;
  for (const file of Object.keys(required).filter(isOwn)) delete required[file];

  function evaluate(filename: string): unknown {
    const text = readFileSync(filename, 'utf8');
    // Only a synchronous result can be given to `require`.
    const mayAwait = MODULE_SYNTAX.test(text) && collectSources(filename).some((source) => /\bawait\b/.test(source));
    return jiti.evalModule(text, { filename, cache, ...(mayAwait && { async: true, forceTranspile: true }) });
  }

  // Evaluating a module puts it into the cache, in place of its stand-in.
  const standInFor = (file: string): object => ({
    get exports() {
      return evaluate(file);
    },
  });
  const cache: ModuleCache = new Proxy<ModuleCache>(
    {},
    {
      get: (loaded, file: string) =>
        loaded[file] ?? (JAVASCRIPT.test(file) && isOwn(file) ? standInFor(file) : undefined),
    },
  );
  return cache;
}
