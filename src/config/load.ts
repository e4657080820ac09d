import { existsSync } from 'node:fs';
import { dirname, extname, resolve } from 'node:path';
import { isConversion, type Conversion } from '../convert/define.js';
import { CrdshiftError, messageOf } from '../errors.js';
import { readText } from '../files/text.js';
import { runModule, type Exports } from './module.js';

const DEFAULT_FILES = ['ts', 'mts', 'js', 'mjs', 'yaml'].map((extension) => `crdshift.config.${extension}`);

/** The conversions of a config file: by default, the one in the current folder. `prepareConversions` checks them. */
export async function loadConfig(file: string = findConfig()): Promise<Conversion[]> {
  const text = await readText(file);
  const isYaml = ['.yaml', '.yml'].includes(extname(file).toLowerCase());
  const conversions = isYaml ? (await import('./yaml.js')).readYamlConfig(text, file) : await importConfig(file, text);
  return conversions.map((conversion) => {
    // A conversion from another module may name its CRD relative to that module instead.
    const { crd } = conversion.options ?? {};
    const isElsewhere = !isYaml && typeof crd === 'string' && !existsSync(resolve(dirname(file), crd));
    return isElsewhere && conversion.file ? conversion : { ...conversion, file: resolve(file) };
  });
}

/** The one config file in the current folder. */
export function findConfig(): string {
  const found = DEFAULT_FILES.filter((name) => existsSync(name));
  if (found.length === 1) return found[0]!;
  const [message, help] = found.length
    ? [`there are several configs: ${found.join(', ')}`, 'choose one with --config FILE']
    : ['there is no crdshift.config.{ts,mts,js,mjs,yaml}', 'pass --config FILE, or draft one with `crdshift init`'];
  throw new CrdshiftError('invalid-config', message, { where: process.cwd(), help });
}

async function importConfig(file: string, text: string): Promise<Conversion[]> {
  const exported = await importModule(file, text);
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

async function importModule(file: string, text: string): Promise<Exports> {
  try {
    return await runModule(resolve(file), text);
  } catch (cause) {
    const place = /^\s+at .*?([^\s(]+:\d+:\d+)\)?$/m.exec((cause as Error | undefined)?.stack ?? '')?.[1];
    const message = messageOf(cause).replace(/\nRequire stack:.*/s, '');
    throw new CrdshiftError('invalid-config', `the config cannot be loaded: ${message.replace(/\s+/g, ' ').trim()}`, {
      where: place?.startsWith(resolve(file)) ? place : file,
      cause,
    });
  }
}
