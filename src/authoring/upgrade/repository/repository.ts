import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { isGoldenFile } from '../../../files/golden-names.js';
import { isReadOnly, MANIFEST_NAME, STDIN } from '../../../files/manifests.js';
import { readBytesSync, unreadable } from '../../../files/text.js';
import { firstFew } from '../../../text/wording.js';
import { SourceFile } from './source-file.js';

/** A file that the given paths lead to. */
export interface GivenFile {
  readonly source: SourceFile;
  /** It was named itself, and not found in a folder. */
  readonly isNamed: boolean;
}

export interface RepositoryOptions {
  /** What `-` stands for. */
  readonly stdin?: Buffer | undefined;
  /** If set, files that are read-only or lie outside the given paths are locked. */
  readonly isWriting: boolean;
  /** Whether a file of an unknown type is worth keeping, by its text. */
  readonly isWanted: (text: string) => boolean;
}

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
export const PAGE_NAME = /\.(md|mdx|markdown)$/i;

/** Larger files of an unknown type are archives and programs. */
const MAX_SEARCHED_BYTES = 16 << 20;

/** The files under the given paths, and any others that kustomizations lead to. Each is read once. */
export class Repository {
  readonly given: GivenFile[] = [];
  /** The real paths of the given folders that have a kustomization. By links, several may share one file. */
  readonly kustomizationFolders = new Set<string>();
  readonly #notes: string[] = [];
  readonly #roots: ReadonlySet<string>;
  readonly #options: RepositoryOptions;
  readonly #files = new Map<string, SourceFile>();
  readonly #hidden: string[] = [];
  readonly #golden: string[] = [];

  constructor(paths: readonly string[], options: RepositoryOptions) {
    this.#options = options;
    const onDisk = paths.filter((path) => path !== STDIN);
    for (const path of onDisk) reading(path, () => statSync(path));
    this.#roots = new Set(onDisk.map(realPathOf));
    for (const path of paths) {
      if (path === STDIN) {
        const source = new SourceFile('stdin', options.stdin ?? Buffer.alloc(0), { real: STDIN });
        this.given.push({ source, isNamed: true });
      } else if (statSync(path).isDirectory()) this.#addFolder(path);
      else this.#add(path, true);
    }
    const hidden = this.#hidden.filter((path) => !this.#roots.has(realPathOf(path)));
    if (hidden.length) this.#notes.push(`Passed over ${firstFew(hidden)}. To convert a hidden path, name it.`);
  }

  /** What was passed over. A golden file that a kustomization has led to was not. */
  get notes(): string[] {
    const golden = this.#golden.filter((path) => !this.#files.has(realPathOf(path)));
    if (!golden.length) return this.#notes;
    return [...this.#notes, `Passed over ${firstFew(golden)}. To convert a golden file, name it.`];
  }

  /** All that were read. */
  get files(): SourceFile[] {
    return [...this.#files.values()];
  }

  /** Throws if the file cannot be read. */
  read(path: string): SourceFile {
    const real = realPathOf(path);
    const source = this.#files.get(real) ?? this.#load(relative('.', real), real);
    this.#files.set(real, source);
    return source;
  }

  /** Whether a real path is one of the given paths, or lies below one. */
  contains(real: string): boolean {
    return this.#roots.has(real) || (dirname(real) !== real && this.contains(dirname(real)));
  }

  /** The folders above the given paths, up to the top of their Git repository. */
  foldersAbove(): string[] {
    const folders = new Set<string>();
    for (let path of this.#roots) {
      while (!existsSync(join(path, '.git')) && !folders.has(dirname(path))) {
        path = dirname(path);
        folders.add(path);
      }
    }
    return [...folders];
  }

  #addFolder(folder: string): void {
    const entries = reading(folder, () => readdirSync(folder, { withFileTypes: true }));
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = join(folder, entry.name);
      if (entry.name === '.git' || entry.name === 'node_modules') continue;
      if (entry.name.startsWith('.')) {
        if (entry.isDirectory() || MANIFEST_NAME.test(entry.name)) this.#hidden.push(path);
      } else if (entry.isDirectory()) this.#addFolder(path);
      else if (entry.isSymbolicLink()) this.#addLink(path);
      else if (entry.isFile()) this.#add(path, false);
    }
  }

  #addLink(path: string): void {
    if (!existsSync(path)) this.#notes.push(`${path}: passed over a link that leads nowhere`);
    else if (statSync(path).isFile()) this.#add(path, false);
    else if (!this.contains(realPathOf(path))) {
      this.#notes.push(`${path}: passed over a link that leads out of the given paths; name it to convert it`);
    }
  }

  #add(path: string, isGiven: boolean): void {
    const real = realPathOf(path);
    if (KUSTOMIZATION_NAMES.includes(basename(path))) this.kustomizationFolders.add(realPathOf(dirname(path)));
    if (this.#files.has(real)) return;
    // A file may be named after the folder that holds it.
    const isNamed = isGiven || this.#roots.has(real);
    // A golden file is in its version on purpose.
    if (!isNamed && isGoldenFile(path)) return void this.#golden.push(path);
    const isKnown = isNamed || MANIFEST_NAME.test(path) || PAGE_NAME.test(path) || path.endsWith('Kustomization');
    if (!isKnown && statSync(path).size > MAX_SEARCHED_BYTES) return;
    let source: SourceFile;
    try {
      source = this.#load(path, real);
    } catch (error) {
      if (isKnown) throw error;
      return void this.#notes.push(`${path}: passed over a file that cannot be read`);
    }
    if (!isKnown && !this.#options.isWanted(source.text)) return;
    this.#files.set(real, source);
    this.given.push({ source, isNamed });
  }

  #load(path: string, real: string): SourceFile {
    const bytes = readBytesSync(path);
    return new SourceFile(path, bytes, { real, lock: this.#options.isWriting ? this.#lockOf(real) : undefined });
  }

  #lockOf(real: string): string | undefined {
    if (!this.contains(real)) return `${relative('.', real)} is outside the given paths`;
    return isReadOnly(statSync(real)) ? `${relative('.', real)} is read-only` : undefined;
  }
}

/** A pipe, such as a shell's `<(...)`, has no real path. */
function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw unreadable(path, error);
  }
}
