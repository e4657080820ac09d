// Bundles the command, and each package by itself, so that the executable never parses a package that it does not use.
import { readFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { assetOf, COMMAND_ASSET, urlOf } from './embedded/names.js';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

export interface Bundle {
  readonly code: string;
  /** The files that went into it, relative to the checkout. */
  readonly inputs: readonly string[];
  /** The packages that it leaves to be loaded. */
  readonly packages: readonly string[];
}

/** These modules of src/ read from the disk. */
const REPLACED = ['lazy', 'own-files'];
const LAZY_CALL = /\blazy\('([^']+)'\)/g;

/** The code of the executable's main script. */
export async function bundleStart(): Promise<string> {
  return (await bundle({ entryPoints: ['binary/embedded/start.ts'] })).code;
}

/** The command and its packages, by the name of the asset. */
export async function bundleAssets(): Promise<Map<string, Bundle>> {
  const lazyPackages = new Set<string>();
  const command = await bundle({
    entryPoints: ['dist/cli/main.js'],
    packages: 'external',
    // `import()` would look on the disk, so it becomes a `require` that runs as late.
    supported: { 'dynamic-import': false },
    plugins: [embedding(lazyPackages)],
  });
  const packages = [...new Set([...command.packages, ...lazyPackages])];
  const bundles = await Promise.all(packages.map(async (name) => [assetOf(name), await bundlePackage(name)] as const));
  return new Map([[COMMAND_ASSET, command], ...bundles]);
}

/** Adapts crdshift's own modules, and notes the packages that they give to `lazy`. */
function embedding(lazyPackages: Set<string>): Plugin {
  return {
    name: 'embedding',
    setup(builder) {
      builder.onLoad({ filter: /\.js$/ }, async ({ path }) => {
        const file = relative(ROOT, path);
        const replaced = REPLACED.find((name) => file === `dist/${name}.js`);
        if (replaced)
          return { contents: await readFile(resolve(ROOT, `binary/embedded/${replaced}.ts`)), loader: 'ts' };
        const text = await readFile(path, 'utf8');
        for (const [, name] of text.matchAll(LAZY_CALL)) lazyPackages.add(name!);
        return { contents: text.replaceAll('import.meta.url', () => JSON.stringify(urlOf(file))) };
      });
    },
  };
}

function bundlePackage(name: string): Promise<Bundle> {
  // jiti's main entry reads its transformer from the disk. This one imports it.
  const entry = name === 'jiti' ? './node_modules/jiti/lib/jiti-static.mjs' : name;
  return bundle({
    stdin: { contents: `module.exports = require(${JSON.stringify(entry)});`, resolveDir: ROOT },
    // V8 keeps the source in memory. Names stay, since some packages read them.
    minifyWhitespace: true,
    legalComments: 'none',
  });
}

async function bundle(options: BuildOptions): Promise<Bundle> {
  const { outputFiles, metafile } = await build({
    ...options,
    absWorkingDir: ROOT,
    bundle: true,
    platform: 'node',
    format: 'cjs',
    target: `node${process.versions.node}`,
    logOverride: { 'empty-import-meta': 'error' },
    write: false,
    metafile: true,
  });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports.map(({ path }) => path));
  return {
    code: outputFiles[0]!.text,
    inputs: Object.keys(metafile.inputs),
    packages: imports.filter((name) => !isBuiltin(name)),
  };
}
