import { CrdshiftError } from '../../../errors.js';
import { ManifestFile } from '../../../files/manifest.js';
import { decodeText } from '../../../files/text.js';
import { Draft } from './draft.js';

export interface SourceDetails {
  /** With links resolved. */
  readonly real: string;
  /** Why the file may not be changed. */
  readonly lock?: string | undefined;
}

/** A file of a run. It is parsed only if that is needed. */
export class SourceFile {
  /** As messages show it. */
  readonly path: string;
  readonly real: string;
  readonly lock: string | undefined;
  readonly bytes: Buffer;
  #parsed: Draft | CrdshiftError | undefined;
  #text: string | undefined;

  constructor(path: string, bytes: Buffer, { real, lock }: SourceDetails) {
    this.path = path;
    this.bytes = bytes;
    this.real = real;
    this.lock = lock;
  }

  /** For searching only. In any encoding, ASCII words can still be found. */
  get text(): string {
    try {
      this.#text ??= decodeText(this.bytes, this.path);
    } catch {
      this.#text = this.bytes.toString('latin1').replaceAll('\0', '');
    }
    return this.#text;
  }

  get isParsed(): boolean {
    return this.#parsed !== undefined;
  }

  /** Its documents, or why they cannot be read. */
  parse(): Draft | CrdshiftError {
    try {
      this.#parsed ??= new Draft(new ManifestFile(this.path, this.bytes));
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      this.#parsed = error;
    }
    return this.#parsed;
  }
}
