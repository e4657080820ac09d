import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './bundle.js';

/** The licence of crdshift, and of each package that has one of these files. */
export function collectLicenses(inputs: readonly string[]): string {
  const folders = inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  return ['.', ...new Set(folders.toSorted())].map((folder) => licenseOf(join(ROOT, folder))).join('\n\n');
}

function licenseOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), 'utf8').trim();
  const { name, version, license } = JSON.parse(read('package.json')) as Record<string, string>;
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  return [`==== ${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
}
