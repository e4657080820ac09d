import { compileFunction } from 'node:vm';
import type * as Sucrase from 'sucrase';
import * as crdshift from '../index.js';
import { lazy } from '../lazy.js';

export interface Exports {
  default?: unknown;
}

/** What sucrase cannot turn into a plain function, or would drop in silence. */
const NEEDS_JITI =
  /\b(await|import\s*[.(]|(namespace|module)\s+[\w.$]+\s*\{|module\.exports|require\s*[.(]|__dirname|__filename)/;

/**
 * Runs a TypeScript or JavaScript file, in which `crdshift` means this very copy, with or without node_modules.
 * jiti can load anything, but its compiler costs 30 MiB and a third of the start-up, so a file that stands alone skips it.
 */
export async function runModule(file: string, source: string): Promise<Exports> {
  const run = compileStandalone(file, source);
  if (run) {
    const exports = {};
    run(() => ({ ...crdshift, __esModule: true }), exports);
    return exports;
  }
  const { createJiti } = await import('jiti');
  // A cache in a shared temporary folder would let another user's code run here.
  const options = { virtualModules: { crdshift }, interopDefault: false, fsCache: false, moduleCache: false };
  return createJiti(import.meta.url, options).import<Exports>(file);
}

function compileStandalone(
  filename: string,
  source: string,
): ((require: () => object, exports: Exports) => void) | undefined {
  if (NEEDS_JITI.test(source)) return undefined;
  try {
    const { transform } = lazy<typeof Sucrase>('sucrase')();
    const { code } = transform(source, { transforms: ['typescript', 'imports'], disableESTransforms: true });
    if (/\brequire\((?!['"]crdshift['"]\))/.test(code)) return undefined;
    return compileFunction(code, ['require', 'exports'], { filename }) as () => void;
  } catch {
    // jiti words a syntax error better.
    return undefined;
  }
}
