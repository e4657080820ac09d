// The files that come with crdshift, such as its chart. The executable has binary/embedded/own-files.ts in this one's place.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const folder = resolve(fileURLToPath(import.meta.url), '../..');

/** Where the files are. It is undefined in the executable, which holds them within itself. */
export const OWN_FOLDER: string | undefined = folder;

/** `path` is as in a checkout, such as `proto/crd.proto`. */
export function readOwnFile(path: string): string {
  return readFileSync(join(folder, path), 'utf8');
}

/** The paths of all the files in and below a folder. */
export function ownFilesIn(path: string): string[] {
  return readdirSync(join(folder, path), { recursive: true, encoding: 'utf8' })
    .map((name) => `${path}/${name}`)
    .filter((file) => statSync(join(folder, file)).isFile());
}
