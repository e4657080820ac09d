import { existsSync } from 'node:fs';
import { dirname, extname, join, resolve } from 'node:path';
import { isConversion, type Conversion } from '../convert/define.js';
import { CrdshiftError, messageOf } from '../errors.js';
import { readText } from '../files/text.js';
import { runModule } from './jiti.js';

const DEFAULT_FILES = ['ts', 'mts', 'js', 'mjs', 'yaml'].map((extension) => `crdshift.config.${extension}`);

/** The conversions of a config file: by default, the one in the current folder. `prepareConversions` checks them. */
export async function loadConfig(file: string = findConfig()): Promise<Conversion[]> {
  return readConfig(file, false);
}

/** @internal As `loadConfig`, with the files that the config imports read afresh too. */
export async function reloadConfig(file: string): Promise<Conversion[]> {
  return readConfig(file, true);
}

async function readConfig(file: string, isReload: boolean): Promise<Conversion[]> {
  const text = await readText(file);
  const isYaml = ['.yaml', '.yml'].includes(extname(file).toLowerCase());
  const conversions = isYaml
    ? (await import('./yaml.js')).readYamlConfig(text, file)
    : await importConfig(file, text, isReload);
  return conversions.map((conversion) => withAbsoluteCrdPath(conversion, resolve(file)));
}

/** Looks beside the config, and then beside the module that defines the conversion. Never in the current folder. */
function withAbsoluteCrdPath(conversion: Conversion, configFile: string): Conversion {
  const { crd } = conversion.options ?? {};
  if (typeof crd !== 'string' || !crd) return { ...conversion, file: configFile };
  const file = existsSync(resolve(dirname(configFile), crd)) ? configFile : resolve(conversion.file ?? configFile);
  return { ...conversion, file, options: { ...conversion.options, crd: resolve(dirname(file), crd) } };
}

/** The files in a folder that have one of a config's default names. */
export function configsIn(folder: string): string[] {
  return DEFAULT_FILES.map((name) => join(folder, name)).filter((file) => existsSync(file));
}

/** The one config file in the current folder. */
export function findConfig(): string {
  const found = configsIn('.');
  if (found.length === 1 && found[0]) return found[0];
  const message = found.length
    ? `there are several configs: ${found.join(', ')}`
    : 'there is no crdshift.config.{ts,mts,js,mjs,yaml}';
  const help = found.length ? 'choose one with --config FILE' : 'pass --config FILE, or draft one with `crdshift init`';
  throw new CrdshiftError('invalid-config', message, { where: process.cwd(), help });
}

async function importConfig(file: string, text: string, isReload: boolean): Promise<Conversion[]> {
  const exported = await importModule(file, text, isReload);
  const conversions = [exported.default ?? []].flat();
  if (conversions.length > 0 && conversions.every(isConversion)) return conversions;
  const message =
    exported.default === undefined
      ? 'the config has no default export'
      : 'the default export is not a conversion or a list of conversions';
  throw new CrdshiftError('invalid-config', message, {
    where: file,
    help: 'end the file with: export default defineConversion({ … }).between(…)',
  });
}

async function importModule(file: string, text: string, isReload: boolean): Promise<{ default?: unknown }> {
  try {
    return await runModule(resolve(file), text, isReload);
  } catch (cause) {
    const place = /^\s+at .*?([^\s(]+:\d+:\d+)\)?$/m.exec((cause as Error | undefined)?.stack ?? '')?.[1];
    const message = messageOf(cause).replace(/\nRequire stack:.*/s, '');
    throw new CrdshiftError('invalid-config', `the config cannot be loaded: ${message.replace(/\s+/g, ' ').trim()}`, {
      where: place?.startsWith(resolve(file)) ? place : file,
      cause,
    });
  }
}
