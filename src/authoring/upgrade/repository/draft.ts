import { CrdshiftError } from '../../../errors.js';
import { ManifestFile } from '../../../files/manifest.js';
import { valueAt, withValueAt, type FieldPath } from '../../../json/field.js';
import { equal, isList, isObject, type Json } from '../../../json/value.js';
import type { Origins } from '../../../yaml/matching.js';
import { formatPlace, type Place } from '../report.js';
import { Edits } from './edits.js';

/** YAML that is being edited: a file, or a string in one, such as an inline patch. */
export class Draft {
  readonly file: ManifestFile;
  readonly edits: Edits;
  /** The list of its documents. */
  readonly root: Entry;
  readonly #host: Entry | undefined;
  readonly #inline = new Map<Entry, Draft>();
  readonly #handled = new Set<string>();

  constructor(file: ManifestFile, host?: Entry) {
    this.file = file;
    this.edits = new Edits(file.values);
    this.root = new Entry(this, [], file.values);
    this.#host = host;
  }

  get isInline(): boolean {
    return this.#host !== undefined;
  }

  /** Those that are not empty. */
  get documents(): Entry[] {
    return this.root.items.filter(({ value }) => value !== null);
  }

  placeOf(path: FieldPath, innerLine?: number): Place {
    const line = this.file.lineOf(path, innerLine);
    return this.#host ? this.#host.draft.placeOf(this.#host.path, line) : { file: this.file.path, line };
  }

  /** The YAML in a string. Throws if it is not valid. */
  inline(entry: Entry): Draft {
    try {
      const draft = this.#inline.get(entry) ?? new Draft(new ManifestFile('', Buffer.from(entry.text ?? '')), entry);
      this.#inline.set(entry, draft);
      return draft;
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      throw new CrdshiftError(error.code, error.message, { where: formatPlace(entry.place), help: error.help });
    }
  }

  /** Keeps the search for objects away from a value, such as a patch, that is no whole object. */
  markHandled(path: FieldPath): void {
    this.#handled.add(path.join('\n'));
    this.#host?.markHandled();
  }

  isHandled(path: FieldPath): boolean {
    return this.#handled.size > 0 && this.#handled.has(path.join('\n'));
  }

  /** The new text. It takes in the edits to inline YAML, so call it once. */
  finish(): { text: string; warnings: string[] } {
    const warnings: string[] = [];
    for (const [entry, draft] of this.#inline) {
      const inner = draft.finish();
      if (draft.edits.count) entry.set(inner.text);
      warnings.push(...inner.warnings);
    }
    const own = this.file.revise(this.edits.revisions());
    return { text: own.text, warnings: [...warnings, ...own.warnings] };
  }
}

/** A value of a draft, as it was read. The same place always gives the same entry. */
export class Entry {
  readonly draft: Draft;
  readonly path: FieldPath;
  /** `undefined` if the document has none there. */
  readonly value: Json | undefined;
  readonly #children = new Map<string | number, Entry>();

  constructor(draft: Draft, path: FieldPath, value: Json | undefined) {
    this.draft = draft;
    this.path = path;
    this.value = value;
  }

  get text(): string | undefined {
    return typeof this.value === 'string' && this.value ? this.value : undefined;
  }

  get items(): Entry[] {
    return isList(this.value) ? this.value.map((_, index) => this.at([index])) : [];
  }

  get place(): Place {
    return this.draft.placeOf(this.path);
  }

  /** A member. Case does not count, as when kustomize reads its own files. */
  get(name: string): Entry {
    const keys = isObject(this.value) ? Object.keys(this.value) : [];
    return this.at([keys.find((key) => key.toLowerCase() === name.toLowerCase()) ?? name]);
  }

  at([step, ...rest]: FieldPath): Entry {
    if (step === undefined) return this;
    const child = this.#children.get(step) ?? new Entry(this.draft, [...this.path, step], valueAt(this.value, [step]));
    this.#children.set(step, child);
    return child.at(rest);
  }

  set(value: Json | undefined, origins?: Origins): void {
    const { edits } = this.draft;
    if (equal(valueAt(edits.documents, this.path), value)) return;
    edits.documents = withValueAt(edits.documents, this.path, value);
    edits.record(this.path, origins);
  }

  markHandled(): void {
    this.draft.markHandled(this.path);
  }
}
