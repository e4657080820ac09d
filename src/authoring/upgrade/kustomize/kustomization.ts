// Reads kustomization files into the parts and steps that a build goes through.
import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { CrdshiftError } from '../../../errors.js';
import { get, isList } from '../../../json/value.js';
import type { Draft, Entry } from '../repository/draft.js';
import { KUSTOMIZATION_NAMES, type Repository } from '../repository/repository.js';
import type { SourceFile } from '../repository/source-file.js';

export interface PatchStep {
  readonly type: 'patch';
  /** A strategic merge patch, or a list of JSON patch operations. */
  readonly patch: Entry;
  readonly target: Entry | undefined;
  readonly mayRename: boolean;
}

/** A replacement or a var reads a field, or a replacement writes some. */
export interface FieldStep {
  readonly type: 'read' | 'write';
  readonly target: Entry;
  readonly rejects: readonly Entry[];
  readonly paths: readonly Entry[];
}

/** The namespace, name affixes, labels and annotations of a kustomization. */
export interface MetadataStep {
  readonly type: 'metadata';
  readonly settings: Entry;
}

export type Step = PatchStep | FieldStep | MetadataStep;

export interface Kustomization {
  /** The real path. */
  readonly folder: string;
  readonly source: SourceFile;
  readonly settings: Entry;
  readonly isComponent: boolean;
  readonly resources: SourceFile[];
  readonly bases: Kustomization[];
  readonly components: Kustomization[];
  /** In the order in which kustomize runs them. */
  readonly steps: Step[];
  /** Transformer settings, which may name the fields of a kind. */
  readonly configurations: Entry[];
  /** Every file that it reads itself. */
  readonly files: Set<SourceFile>;
  /** The symbolic links on the way to those files and to its bases, each with its real target. */
  readonly links: Map<string, string>;
  /** Why building it would fetch something, run another program, or fail. */
  readonly obstacles: string[];
}

const REMOTE = /^(git::|[a-z][a-z\d+]*:\/\/|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i;

/** Each kustomization is read once. */
export class KustomizationReader {
  /** Files that some kustomization needs as YAML, and that are not. */
  readonly unreadable = new Map<SourceFile, CrdshiftError>();
  readonly #repository: Repository;
  readonly #byFolder = new Map<string, Kustomization | undefined>();

  constructor(repository: Repository) {
    this.#repository = repository;
  }

  get all(): Kustomization[] {
    return [...this.#byFolder.values()].filter((each) => each !== undefined);
  }

  /** `undefined` if the folder has none, or if it is still being read because it includes itself. */
  read(folder: string): Kustomization | undefined {
    if (this.#byFolder.has(folder)) return this.#byFolder.get(folder);
    this.#byFolder.set(folder, undefined);
    const path = KUSTOMIZATION_NAMES.map((name) => join(folder, name)).find((each) => existsSync(each));
    const source = path === undefined ? undefined : this.#repository.read(path);
    const [settings] = (source && this.#parse(source)?.documents) ?? [];
    // Flux has a kind of the same name, which is often kept in a file of the same name.
    const isKustomize = settings?.get('apiVersion').text?.startsWith('kustomize.config.k8s.io/') ?? true;
    if (!path || !source || !settings || !isKustomize) return undefined;
    const kustomization: Kustomization = {
      folder,
      source,
      settings,
      isComponent: settings.get('kind').text === 'Component',
      resources: [],
      bases: [],
      components: [],
      steps: [],
      configurations: [settings.get('labels')],
      files: new Set([source]),
      links: new Map(path === source.real ? [] : [[path, source.real]]),
      obstacles: [],
    };
    this.#readParts(kustomization);
    this.#readSteps(kustomization);
    this.#byFolder.set(folder, kustomization);
    return kustomization;
  }

  #readParts(owner: Kustomization): void {
    const { settings } = owner;
    for (const entry of itemsOf(settings, 'resources', 'bases', 'components')) {
      const path = locate(owner, entry.text);
      if (!path) continue;
      if (!statSync(path).isDirectory()) {
        const source = this.#repository.read(path);
        owner.files.add(source);
        owner.resources.push(source);
        continue;
      }
      const part = this.read(path);
      if (part) (part.isComponent ? owner.components : owner.bases).push(part);
      else owner.obstacles.push(`${entry.text} has no kustomization that can be built`);
    }
    if (itemsOf(settings, 'helmCharts', 'helmChartInflationGenerator').length) owner.obstacles.push('it runs Helm');
    for (const entry of [...itemsOf(settings, 'crds'), settings.get('openapi').get('path')])
      this.#file(owner, entry.text);
    for (const entry of itemsOf(settings, 'configMapGenerator', 'secretGenerator')) this.#readDataFiles(owner, entry);
    for (const entry of itemsOf(settings, 'configurations'))
      owner.configurations.push(...this.#documents(owner, entry));
  }

  #readSteps(owner: Kustomization): void {
    const { settings, steps } = owner;
    for (const entry of itemsOf(settings, 'patchesStrategicMerge')) this.#addPatches(owner, entry, entry);
    for (const entry of itemsOf(settings, 'patches')) this.#addPatchEntry(owner, entry);
    steps.push({ type: 'metadata', settings });
    for (const entry of itemsOf(settings, 'patchesJson6902')) this.#addPatchEntry(owner, entry);
    this.#addReplacements(owner, settings);
    for (const entry of itemsOf(settings, 'generators', 'transformers', 'validators')) {
      for (const plugin of this.#documents(owner, entry)) this.#addPlugin(owner, plugin);
    }
    for (const entry of itemsOf(settings, 'vars')) {
      const paths = [entry.get('fieldref').get('fieldpath')];
      steps.push({ type: 'read', target: entry.get('objref'), rejects: [], paths });
    }
  }

  /** The built-in transformers take the same settings as a kustomization does. */
  #addPlugin(owner: Kustomization, plugin: Entry): void {
    const kind = plugin.get('kind').text ?? 'a plugin';
    if (plugin.get('apiVersion').text !== 'builtin' || kind.startsWith('Helm')) {
      owner.obstacles.push(`it runs ${kind}`);
    } else if (kind === 'PatchStrategicMergeTransformer') {
      for (const entry of [...itemsOf(plugin, 'paths'), plugin.get('patches')]) this.#addPatches(owner, entry, entry);
    } else if (kind.startsWith('Patch')) this.#addPatchEntry(owner, plugin);
    else if (kind === 'ReplacementTransformer') this.#addReplacements(owner, plugin);
    else {
      this.#readDataFiles(owner, plugin);
      owner.configurations.push(plugin);
    }
  }

  #addPatchEntry(owner: Kustomization, entry: Entry): void {
    const content = ['path', 'patch', 'jsonOp'].map((key) => entry.get(key)).find(({ text }) => text);
    if (content) this.#addPatches(owner, content, entry);
  }

  #addPatches(owner: Kustomization, content: Entry, options: Entry): void {
    const target = options.get('target').value ? options.get('target') : undefined;
    const mayRename = options.get('options').get('allowNameChange').value === true;
    for (const patch of this.#documents(owner, content)) owner.steps.push({ type: 'patch', patch, target, mayRename });
  }

  #addReplacements(owner: Kustomization, settings: Entry): void {
    const replacements = itemsOf(settings, 'replacements')
      .flatMap((entry) => (entry.get('path').text ? this.#documents(owner, entry.get('path')) : entry))
      .flatMap((entry) => (isList(entry.value) ? entry.items : entry));
    for (const replacement of replacements) {
      const source = replacement.get('source');
      if (source.value)
        owner.steps.push({ type: 'read', target: source, rejects: [], paths: [source.get('fieldPath')] });
      for (const each of itemsOf(replacement, 'targets')) {
        const rejects = itemsOf(each, 'reject');
        owner.steps.push({ type: 'write', target: each.get('select'), rejects, paths: itemsOf(each, 'fieldPaths') });
      }
    }
  }

  #readDataFiles(owner: Kustomization, generator: Entry): void {
    // A file may be given as KEY=PATH.
    for (const { text } of itemsOf(generator, 'files')) this.#file(owner, text?.replace(/^[^=]*=/, ''));
    const others = [...itemsOf(generator, 'envs'), generator.get('env'), generator.get('targetFilePath')];
    for (const { text } of others) this.#file(owner, text);
  }

  /** The documents that a string holds, or those of the file that it names. */
  #documents(owner: Kustomization, entry: Entry): Entry[] {
    if (!entry.text) return [];
    const isPath = /^path$/i.test(`${entry.path.at(-1)}`) || REMOTE.test(entry.text);
    if (isPath || !/\n|: |^\s*[[{]/.test(entry.text)) {
      const source = this.#file(owner, entry.text);
      return (source && this.#parse(source)?.documents) ?? [];
    }
    try {
      return entry.draft.inline(entry).documents;
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      this.unreadable.set(owner.source, error);
      owner.obstacles.push(`the YAML at ${error.where} is not valid`);
      return [];
    }
  }

  #file(owner: Kustomization, reference: string | undefined): SourceFile | undefined {
    const path = locate(owner, reference);
    if (!path) return undefined;
    if (statSync(path).isDirectory())
      return void owner.obstacles.push(`it takes settings from the folder ${reference}`);
    const source = this.#repository.read(path);
    owner.files.add(source);
    return source;
  }

  #parse(source: SourceFile): Draft | undefined {
    const parsed = source.parse();
    if (!(parsed instanceof CrdshiftError)) return parsed;
    this.unreadable.set(source, parsed);
    return undefined;
  }
}

/** The kustomization and all that it includes. */
export function closureOf(root: Kustomization): Kustomization[] {
  const found = new Set([root]);
  for (const { bases, components } of found) for (const part of [...bases, ...components]) found.add(part);
  return [...found];
}

/** Whether it does more than put its resources together. */
export function transforms({ settings }: Kustomization): boolean {
  const plain = ['apiVersion', 'kind', 'resources', 'bases'];
  return Object.keys(settings.value ?? {}).some((key) => !plain.includes(key) && get(settings.value, key) !== null);
}

function itemsOf(entry: Entry, ...keys: string[]): Entry[] {
  return keys.flatMap((key) => entry.get(key).items);
}

/** The real path of a reference. If it has none on this disk, the owner gains an obstacle. */
function locate(owner: Kustomization, reference: string | undefined): string | undefined {
  if (!reference) return undefined;
  // A URL may hold a token, so it is not repeated.
  if (REMOTE.test(reference)) return void owner.obstacles.push('it has a remote part');
  if (isAbsolute(reference)) return void owner.obstacles.push(`${reference} is an absolute path`);
  const full = join(owner.folder, reference);
  if (!existsSync(full)) return void owner.obstacles.push(`${relative('.', full)} does not exist`);
  const real = realpathSync.native(full);
  for (let path = full; real !== full && dirname(path) !== path; path = dirname(path)) {
    if (!lstatSync(path).isSymbolicLink()) continue;
    const parent = realpathSync.native(dirname(path));
    owner.links.set(join(parent, relative(dirname(path), path)), realpathSync.native(path));
  }
  return real;
}
