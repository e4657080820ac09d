// Finds what a config's functions can depend on. It reads the text and runs nothing, so it works with any loader.
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';

const IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`]([^'"`\n]+)['"`]/g;
const TYPE_IMPORT =
  /\b(?:import|export)\s+type\s+(?:\{[^}]*\}|\*(?:\s+as\s+[\w$]+)?|[\w$]+)\s*from\s*['"][^'"\n]+['"]/g;
/** A data file that is named as in `readFileSync('./units.json')` or `new URL('./units.json', import.meta.url)`. */
const DATA_FILE = /\b(?:readFileSync|readFile|URL)\s*\(\s*['"`]([^'"`\n]+)['"`]/g;
const VARIABLE = /\bprocess\.env(?:\??\.|\[['"`])(\w+)/g;
const DESTRUCTURED_VARIABLES = /\{([^{}]*)\}\s*=\s*process\.env\b/g;
/** These differ between the replicas of one config. */
const PER_REPLICA_VARIABLE = /^(HOSTNAME|HOME|PWD|(MY_)?(POD_\w+|NODE_NAME|NODE_IP|HOST_IP))$/;
const CODE_EXTENSIONS = ['.ts', '.mts', '.cts', '.tsx', '.js', '.mjs', '.cjs', '.jsx'];

/**
 * The text of a config and of the local files that it loads, the versions of the packages that they import, and the
 * environment variables that they name. It holds no path, so a copy in another folder gives the same list.
 */
export function collectSources(configFile: string): string[] {
  return follow(configFile).sources;
}

/** The config, and after it the local files that it loads. */
export function filesOfConfig(configFile: string): string[] {
  return [...follow(configFile).files];
}

/** The paths at which a new file would satisfy an import, or a read, that finds nothing now. */
export function missingFilesOfConfig(configFile: string): string[] {
  return follow(configFile).missing;
}

function follow(configFile: string): { sources: string[]; files: ReadonlySet<string>; missing: string[] } {
  const sources: string[] = [];
  const missing: string[] = [];
  const firstFileOf = (candidates: readonly string[]): string | undefined => {
    const found = candidates.find(isFile);
    if (!found) missing.push(...candidates);
    return found;
  };
  // Files that are added during the loop are visited too, and each only once.
  const files = new Set([resolve(configFile)]);
  for (const file of files) {
    const text = readIfAllowed(file);
    sources.push(text);
    if (!CODE_EXTENSIONS.some((extension) => file.endsWith(extension))) continue;

    for (const specifier of capturesOf(text.replace(TYPE_IMPORT, ''), IMPORT)) {
      const module = firstFileOf(pathsOfModule(specifier, file));
      if (module) files.add(module);
      else sources.push(findPackageVersion(specifier, file));
    }
    for (const name of capturesOf(text, DATA_FILE)) {
      const dataFile = firstFileOf([resolve(dirname(file), name), resolve(name)]);
      if (dataFile) files.add(dataFile);
    }
    for (const name of variablesIn(text)) sources.push(`${name}=${process.env[name] ?? ''}`);
  }
  return { sources, files, missing };
}

/** Where a local module may be, in order. None for a package. */
function pathsOfModule(specifier: string, importer: string): string[] {
  if (specifier.startsWith('#')) return resolveSubpathImport(specifier, importer);
  if (!specifier.startsWith('.') && !specifier.startsWith('/')) return [];
  const path = resolve(dirname(importer), specifier);
  const extensions = [...CODE_EXTENSIONS, '.json'];
  return [
    path,
    // TypeScript imports `./a.ts` as `./a.js`.
    path.replace(/\.([cm]?)js(x?)$/, '.$1ts$2'),
    ...extensions.map((extension) => path + extension),
    ...extensions.map((extension) => join(path, `index${extension}`)),
  ];
}

function resolveSubpathImport(specifier: string, importer: string): string[] {
  try {
    return [createRequire(importer).resolve(specifier)];
  } catch {
    // The config has loaded, so this was text in a comment or a string.
    return [];
  }
}

/** Empty for what is no installed package, and for `crdshift`, which always means the running copy. */
function findPackageVersion(specifier: string, importer: string): string {
  const name = /^(?:@[\w.-]+\/)?\w[\w.-]*/.exec(specifier)?.[0];
  if (name === undefined || name === 'crdshift') return '';
  const folders = createRequire(importer).resolve.paths(name) ?? [];
  const manifest = folders.map((folder) => join(folder, name, 'package.json')).find(isFile);
  if (manifest === undefined) return '';
  return /"version"\s*:\s*"([^"]*)"/.exec(readFileSync(manifest, 'utf8'))?.[1] ?? '';
}

function variablesIn(text: string): string[] {
  const destructured = capturesOf(text, DESTRUCTURED_VARIABLES).flatMap((list) => capturesOf(list, /(?:^|,)\s*(\w+)/g));
  return [...capturesOf(text, VARIABLE), ...destructured].filter((name) => !PER_REPLICA_VARIABLE.test(name));
}

function capturesOf(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map((match) => match[1] ?? '');
}

/** The config has loaded, so a file that cannot be read is one that it does without, or names only in a comment. */
function readIfAllowed(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
