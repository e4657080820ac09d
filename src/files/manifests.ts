import { chmod, readdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { CrdshiftError, messageOf } from '../errors.js';
import { isList, isObject, type Json, type JsonObject } from '../json/value.js';
import type { FieldPath } from '../json/field.js';
import { ManifestFile } from './manifest.js';
import { readBytes, unreadable } from './text.js';

export const STDIN = '-';

/** Reads files, the YAML and JSON files anywhere in folders, and stdin for `-`. */
export async function* readManifests(paths: readonly string[]): AsyncGenerator<ManifestFile> {
  const seen = new Set<string>();
  for (const path of paths) {
    if (path === STDIN) {
      yield new ManifestFile('stdin', await buffer(process.stdin));
      continue;
    }
    for (const file of await findFiles(path, /\.(ya?ml|json)$/i, { recursive: true })) {
      const real = await realpath(file).catch(() => file);
      if (!seen.has(real)) yield new ManifestFile(file, await readBytes(file));
      seen.add(real);
    }
  }
}

/** The path itself if it is a file, or else the files in that folder whose names match. Hidden ones are skipped. */
export async function findFiles(path: string, names: RegExp, { recursive = false } = {}): Promise<string[]> {
  const entries = await readdir(path, { withFileTypes: true }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOTDIR') throw unreadable(path, error);
  });
  if (!entries) return [path];
  const files: string[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const child = join(path, entry.name);
    if (entry.isDirectory() && recursive) files.push(...(await findFiles(child, names, { recursive })));
    if (!entry.isDirectory() && names.test(entry.name)) files.push(child);
  }
  return files;
}

/** The objects in a document, which may be a List, and where each lies. */
export function objectsIn(value: Json, path: FieldPath = []): [FieldPath, JsonObject][] {
  if (isList(value)) return value.flatMap((item, index) => objectsIn(item, [...path, index]));
  if (!isObject(value)) return [];
  const { kind, items } = value;
  if (typeof kind === 'string' && kind.endsWith('List') && isList(items)) return objectsIn(items, [...path, 'items']);
  return [[path, value]];
}

/** No file is replaced until all the new ones are on disk, and none is ever seen half-written. */
export async function replaceFiles(contents: ReadonlyMap<string, Uint8Array>): Promise<void> {
  const drafts = new Map<string, string>();
  let where = '';
  try {
    for (const [path, bytes] of contents) {
      where = path;
      const real = await realpath(path);
      const draft = join(dirname(real), `.${basename(real)}.${process.pid}.tmp`);
      const { mode } = await stat(real);
      drafts.set(draft, real);
      await writeFile(draft, bytes, { mode, flush: true });
      await chmod(draft, mode);
    }
    for (const [draft, real] of drafts) {
      where = real;
      await rename(draft, real);
    }
  } catch (cause) {
    await Promise.allSettled([...drafts.keys()].map((draft) => rm(draft, { force: true })));
    const help = "check the folder's permissions and the free space, and run the command again";
    throw new CrdshiftError('unwritable-file', `cannot write the file: ${messageOf(cause)}`, { where, help, cause });
  }
}
