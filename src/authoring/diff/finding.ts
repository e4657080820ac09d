import type { LabelledObject } from '../check/inputs.js';
import { hashValue } from '../../remainder/entry.js';
import type { Json, JsonObject } from '../../json/value.js';
import type { Finding } from '../check/finding.js';

/** Each has a row in docs/diff.md. */
export type DiffCode =
  | 'field-removed'
  | 'pruning'
  | 'default'
  | 'type'
  | 'required'
  | 'enum'
  | 'bound'
  | 'pattern'
  | 'format'
  | 'rule'
  | 'alternatives'
  | 'nullable'
  | 'list-type'
  | 'refused'
  | 'subresource'
  | 'selectable-field'
  | 'scope'
  | 'names'
  | 'crd-removed'
  | 'not-served'
  | 'stored-version'
  | 'strategy-none'
  | 'no-edge'
  | 'config-mismatch'
  | 'conversion'
  | 'unlisted';

/** Shaped as a finding of `check`. Within one version, `from` and `to` are the same. For a whole CRD, both are `any`. */
export interface DiffFinding extends Omit<Finding, 'code' | 'location'> {
  readonly code: DiffCode;
  /** Names this very change, so that accepting it accepts no later change of the same field. */
  readonly id: string;
  /** For a transition rule: the object that `object` may no longer replace. */
  readonly oldObject?: JsonObject;
  /** Why it does not count. It is a note then. */
  readonly accepted?: string;
}

export const WHOLE_CRD = 'any';

/** `detail` is what tells this change from another of the same kind and field. */
export function findingOf(fields: Omit<DiffFinding, 'id'>, crdName: string, detail: Json): DiffFinding {
  const { code, from, to, field } = fields;
  const hash = hashValue([crdName, code, from, to, field, detail], 8);
  return { ...fields, id: [code, to, field, hash].filter((part) => part && part !== WHOLE_CRD).join(' ') };
}

const MAX_NAMES = 10;

/** Counts the real objects that a change hits, and keeps the first few. */
export class Hits {
  readonly first: LabelledObject[] = [];
  #count = 0;

  add(hit: LabelledObject): void {
    if (this.#count++ < MAX_NAMES) this.first.push(hit);
  }

  get seenIn(): Finding['seenIn'] {
    return this.#count > 0 ? { names: this.first.map(({ label }) => label), count: this.#count } : undefined;
  }
}
