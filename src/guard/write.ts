import type { ManagedFields } from '../ownership/managed-fields.js';
import type { FieldPath } from '../json/field.js';
import { get, isList, type JsonObject } from '../json/value.js';

/** A create or an update, as admission sees it. Both objects are in the version that the writer used. */
export interface Write {
  readonly object: JsonObject;
  /** `undefined` for a create. */
  readonly oldObject: JsonObject | undefined;
  /** The write goes to `/status`, and not to the main resource. */
  readonly isStatus: boolean;
  /** Only if the client named one. */
  readonly fieldManager: string | undefined;
}

/** What the guard says to a write. */
export interface Decision {
  readonly denial?: Denial;
  /** The fields to delete. None is inside a list. */
  readonly deleted?: readonly FieldPath[];
  /** The members of `metadata` to replace. */
  readonly metadata?: { readonly annotations: JsonObject; readonly managedFields?: readonly ManagedFields[] };
  /** For a CRD or a Crossplane XRD: its new `spec.conversion`. */
  readonly conversion?: JsonObject;
  readonly warnings?: readonly string[];
}

export interface Denial {
  /** Each has an entry in docs/guard.md. */
  readonly code: 'unconvertible' | 'forged-entry' | 'invalid-elsewhere' | 'doubtful-item' | 'lost-item' | 'lost-stanza';
  readonly field: string;
  /** For the writer. It may quote a value, so it is never logged. */
  readonly message: string;
}

export function managersOf(object: JsonObject | undefined): readonly ManagedFields[] {
  const records = get(object?.metadata, 'managedFields');
  return isList(records) ? (records as readonly ManagedFields[]) : [];
}
