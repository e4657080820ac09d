// The record of the configs that have served a CRD, which the replicas keep in an annotation of that CRD.
import { createHash } from 'node:crypto';
import { realCrdsOf } from '../crossplane/xrd.js';
import { isBundleWrittenByCrdshift } from '../kube/names.js';
import type { Crd } from '../schema/crd.js';
import { caBundleOf, trustedBy } from './ca-bundle.js';
import { namesTarget, type Target } from './target.js';

export const RECORD_ANNOTATION = 'crdshift.io/configs';

/** Stands for the config of a replica that keeps no record, as those of the first release do not. */
const UNKNOWN_CONFIG = 'unknown';

export interface CachedConfig {
  /** The fingerprint of this CRD's conversion, and the release of crdshift, since another may convert differently. */
  readonly id: string;
  /** The uid of the Lease in which all its replicas announce themselves. It is absent if one of them could not. */
  readonly lease?: string | undefined;
}

export interface ConfigRecord {
  /** The fingerprints of the whole configs that have served, oldest first. These are never held back. */
  readonly served: readonly string[];
  /** The configs whose conversions may be in the apiserver's watch cache: all that have served since the last refill. */
  readonly cached: readonly CachedConfig[];
  /** Without a Lease: the config that last asked who else is there, and how many times in a row it has asked. */
  readonly rollCall?: { readonly by: string; readonly count: number } | undefined;
  /** Grows with each write, so that no write leaves the CRD's resourceVersion as it was. */
  readonly revision: number;
}

export interface StoredRecord extends ConfigRecord {
  /** A hash of the caBundle at the time of the write. */
  readonly caBundle: string;
}

export const EMPTY_RECORD: ConfigRecord = { served: [], cached: [], revision: 0 };

/** The record as it is stored. A damaged one counts as none. */
export function storedRecordOf(crd: Crd): StoredRecord | undefined {
  try {
    const record = JSON.parse(crd.metadata.annotations?.[RECORD_ANNOTATION] ?? '') as StoredRecord;
    const isSound =
      record.served.every((fingerprint) => typeof fingerprint === 'string') &&
      record.cached.every(({ id }) => typeof id === 'string') &&
      Number.isInteger(record.revision) &&
      Number.isInteger(record.rollCall?.count ?? 0);
    return isSound ? record : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The stored record, corrected by what else the CRD shows. `lastSeen` is the latest record that this replica saw,
 * and is used if the annotation has been removed, as by `kubectl replace`.
 */
export function currentRecordOf(crd: Crd, target: Target, lastSeen: ConfigRecord | undefined): ConfigRecord {
  const stored = storedRecordOf(crd);
  const { served, cached, rollCall, revision } = stored ?? lastSeen ?? EMPTY_RECORD;
  if (!namesTarget(crd, target)) {
    // Pointing a CRD at this webhook refills the cache anyway. But those of an XRD may have kept their stanza.
    const isStillCalled = realCrdsOf(crd).some((real) => namesTarget(real, target));
    const record = { served, cached: [], revision };
    return isStillCalled ? withUnknownConfig(record) : record;
  }
  if (!showsUnrecordedReplica(crd, stored)) return { served, cached, rollCall, revision };
  return withUnknownConfig({ served, cached, revision });
}

function showsUnrecordedReplica(crd: Crd, stored: StoredRecord | undefined): boolean {
  // If the caBundle has no CA, the apiserver cannot have called any replica yet.
  if (!stored) return trustedBy(crd).length > 0;
  // A replica that keeps the record updates its hash together with the caBundle, so a mismatch shows one that does not.
  return stored.caBundle !== hashOf(caBundleOf(crd)) && isBundleWrittenByCrdshift(crd);
}

export function withUnknownConfig(record: ConfigRecord): ConfigRecord {
  const others = record.cached.filter(({ id }) => id !== UNKNOWN_CONFIG);
  return { ...record, cached: [...others, { id: UNKNOWN_CONFIG }], rollCall: undefined };
}

/** The annotations that store a record. `caBundle` is the one that the CRD has after the same write. */
export function annotationsFor(record: ConfigRecord, caBundle: string): Record<string, string> {
  const stored: StoredRecord = { ...record, revision: record.revision + 1, caBundle: hashOf(caBundle) };
  return { [RECORD_ANNOTATION]: JSON.stringify(stored) };
}

export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}
