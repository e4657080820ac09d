import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  type Stats,
} from 'node:fs';
import { readdir, realpath, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { CrdshiftError, messageOf } from '../errors.js';
import { firstFew } from '../text/wording.js';
import { isList, isObject, type Json, type JsonObject } from '../json/value.js';
import type { FieldPath } from '../json/field.js';
import { withCleanup } from './cleanup.js';
import { ManifestFile } from './manifest.js';
import { readBytes, unreadable } from './text.js';

export const STDIN = '-';

export const MANIFEST_NAME = /\.(ya?ml|json)$/i;

/** Reads files, the YAML and JSON files anywhere in folders, and stdin for `-`. */
export async function* readManifests(paths: readonly string[]): AsyncGenerator<ManifestFile> {
  const seen = new Set<string>();
  for (const path of paths) {
    if (path === STDIN) {
      yield new ManifestFile('stdin', await buffer(process.stdin));
      continue;
    }
    for (const file of await findFiles(path, MANIFEST_NAME, { recursive: true })) {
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
  return isObjectList(value) ? objectsIn(value.items, [...path, 'items']) : [[path, value]];
}

/** A `List`, a `WidgetList`, or the `ResourceList` that a KRM function gets. */
export function isObjectList(value: JsonObject): value is JsonObject & { items: readonly Json[] } {
  return typeof value.kind === 'string' && value.kind.endsWith('List') && isList(value.items);
}

/** Goes by the mode, since root could write to any file. */
export function isReadOnly({ mode }: Stats): boolean {
  return (mode & 0o222) === 0;
}

/** Waiting for the disk is most of the time that writing takes, so files are flushed side by side. */
const CONCURRENT_WRITES = 32;

/**
 * No file is replaced until all the new ones are on disk, and if one then fails, the others are put back. Each keeps
 * its owner, mode and links. It is replaced in one step, unless it has hard links, which only writing in place keeps.
 */
export async function replaceFiles(contents: ReadonlyMap<string, Uint8Array>): Promise<void> {
  const drafts = new Set<string>();
  const commits = new Map<string, () => void>();

  async function prepare(path: string, bytes: Uint8Array): Promise<void> {
    const real = realpathSync.native(path);
    const stats = statSync(real);
    if (isReadOnly(stats)) throw new Error('it is read-only');
    // Renaming needs only the folder's permission, so ask for the file's too.
    accessSync(real, constants.W_OK);
    const draft = join(dirname(real), `.${basename(real)}.${process.pid}.tmp`);
    drafts.add(draft);
    await writeFile(draft, bytes, { mode: stats.mode, flush: true });
    chownSync(draft, stats.uid, stats.gid);
    chmodSync(draft, stats.mode);
    commits.set(path, () => (stats.nlink > 1 ? writeFileSync(real, bytes, { flush: true }) : renameSync(draft, real)));
  }

  async function replaceAll(): Promise<void> {
    const pending = contents.entries();
    const work = async (): Promise<void> => {
      for (const [path, bytes] of pending) {
        await prepare(path, bytes).catch((cause: unknown) => {
          throw unwritable(path, cause);
        });
      }
    };
    const results = await Promise.allSettled(Array.from({ length: CONCURRENT_WRITES }, work));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    commitAll([...contents.keys()].map((path) => [path, commits.get(path)!]));
  }

  await withCleanup(replaceAll, () => drafts.forEach((draft) => rmSync(draft, { force: true })));
}

/** It is synchronous, so that an interrupt cannot leave some files old and some new. */
function commitAll(commits: readonly (readonly [path: string, commit: () => void])[]): void {
  const originals: [path: string, bytes: Buffer][] = [];
  for (const [path, commit] of commits) {
    try {
      originals.push([path, readFileSync(path)]);
      commit();
    } catch (cause) {
      // Last first, since two paths may be hard links to one file.
      const stuck = originals.toReversed().flatMap(([each, bytes]) => (putBack(each, bytes) ? [] : each));
      throw unwritable(path, cause, stuck);
    }
  }
}

function putBack(path: string, bytes: Buffer): boolean {
  try {
    if (!readFileSync(path).equals(bytes)) writeFileSync(path, bytes, { flush: true });
    return true;
  } catch {
    return false;
  }
}

function unwritable(where: string, cause: unknown, stuck: readonly string[] = []): CrdshiftError {
  const restore = stuck.length ? `restore ${firstFew(stuck)}, which could not be put back; then ` : '';
  const help = `${restore}check the owner and permissions of the file and its folder, and the free space, and run it again`;
  return new CrdshiftError('unwritable-file', `cannot write the file: ${messageOf(cause)}`, { where, help, cause });
}
