import type { Conversion } from '../convert/define.js';
import type { CrdshiftError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { isBundleWrittenByCrdshift, isMarkedDetached } from '../kube/names.js';
import { countUndoing, UNDONE_ANNOTATION, undoneOf, type Undone } from '../kube/undone.js';
import type { Crd } from '../schema/crd.js';
import { caBundleOf, withNewRefillLine } from './ca-bundle.js';
import { findReasonsToHoldBack, isNewConfig } from './hold-back.js';
import type { AttachLog } from './host.js';
import { ReplicaLease } from './lease.js';
import {
  annotationsFor,
  currentRecordOf,
  hashOf,
  RECORD_ANNOTATION,
  storedRecordOf,
  withUnknownConfig,
  type StoredRecord,
} from './record.js';
import { canRelyOnLease, decideRefill, type ReplicaView } from './refill.js';
import type { CrdChange, Target } from './target.js';

/** The config that this process serves. Both maps are by the name of the CRD. */
export interface RunningConfig {
  readonly conversions: ReadonlyMap<string, Conversion>;
  readonly fingerprints: ReadonlyMap<string, string>;
  /** The version of crdshift. */
  readonly release: string;
}

export interface PlannedChange extends CrdChange {
  /** If the change refills the cache: the configs that have gone. */
  readonly replaces?: readonly string[];
  /** If the change puts back a stanza that someone else has undone. */
  readonly undone?: Undone;
}

/** What this replica has seen of one CRD's record. */
interface Sighting {
  readonly text: string | undefined;
  readonly since: number;
  /** These two are kept even if their annotations are removed. */
  readonly lastRecord: StoredRecord | undefined;
  readonly lastUndone: Undone | undefined;
}

/** Plans this replica's writes to each CRD's record of configs, and the cache refills. CrdWriter makes the writes. */
export class Rollout {
  readonly #config: RunningConfig;
  readonly #target: Target;
  readonly #lease: ReplicaLease;
  /** The fingerprint of the conversions of all the attached CRDs together. */
  readonly #fingerprint: string;
  readonly #sightings = new Map<string, Sighting>();
  /** The CRDs that have had no caBundle since `detach` removed it. */
  readonly #detached = new Set<string>();
  /** Cached, because compiling a large CRD's schemas takes too long to repeat each second. */
  readonly #reasons = new WeakMap<Crd, CrdshiftError[]>();

  constructor(client: KubeClient, config: RunningConfig, crds: readonly string[], target: Target, log: AttachLog) {
    this.#config = config;
    this.#target = target;
    this.#fingerprint = hashOf(
      crds
        .map((name) => `${name}=${config.fingerprints.get(name)}`)
        .toSorted()
        .join(),
    );
    const ids = Object.fromEntries(crds.map((name) => [name, this.#idOf(name)]));
    this.#lease = new ReplicaLease(client, target, ids, log);
  }

  see(crd: Crd): void {
    if (isMarkedDetached(crd)) this.#detached.add(crd.metadata.name);
    else if (caBundleOf(crd)) this.#detached.delete(crd.metadata.name);
    const before = this.#sightings.get(crd.metadata.name);
    const text = crd.metadata.annotations?.[RECORD_ANNOTATION];
    if (before && before.text === text) return;
    const lastRecord = storedRecordOf(crd) ?? before?.lastRecord;
    const lastUndone = undoneOf(crd) ?? before?.lastUndone;
    this.#sightings.set(crd.metadata.name, { text, since: performance.now(), lastRecord, lastUndone });
  }

  reasonsToHoldBack(crd: Crd): CrdshiftError[] {
    const { name } = crd.metadata;
    const conversion = this.#config.conversions.get(name);
    const records = new Map([...this.#sightings].map(([each, { lastRecord }]) => [each, lastRecord]));
    if (!conversion || !isNewConfig(this.#fingerprint, crd, this.#target, records)) return [];
    const reasons = this.#reasons.get(crd) ?? findReasonsToHoldBack(conversion, crd);
    this.#reasons.set(crd, reasons);
    return reasons;
  }

  /** Must come before the first plan: a config that is on record and not in the Lease is taken to have gone. */
  announce(): Promise<void> {
    return this.#lease.announce();
  }

  /** What to write now, if anything. `newBundle` is a caBundle that has to be written in any case. */
  async plan(crd: Crd, phase: ReplicaView['phase'], newBundle: string | undefined): Promise<PlannedChange | undefined> {
    const view = this.#viewOf(crd, phase);
    const needsLease = phase === 'ready' && canRelyOnLease(view.record, view.lease);
    const announced = needsLease ? await this.#lease.readConfigs(crd.metadata.name) : undefined;
    const { action, record } = decideRefill({ ...view, announced });

    if (action === 'refill') {
      const caBundle = withNewRefillLine(newBundle ?? caBundleOf(crd), new Date());
      const replaces = view.record.cached.map(({ id }) => id).filter((id) => id !== view.id);
      return { caBundle, annotations: annotationsFor(record, caBundle), replaces };
    }
    if (action === 'wait' && newBundle === undefined && storedRecordOf(crd)) return undefined;
    const annotations = annotationsFor(record, newBundle ?? caBundleOf(crd));
    const undone = newBundle === undefined ? undefined : this.#countIfUndone(crd);
    if (!undone) return { caBundle: newBundle, annotations };
    return {
      caBundle: newBundle,
      annotations: { ...annotations, [UNDONE_ANNOTATION]: JSON.stringify(undone) },
      undone,
    };
  }

  /** The new tally, if someone else has removed or replaced the caBundle that is on record. */
  #countIfUndone(crd: Crd): Undone | undefined {
    if (this.#detached.has(crd.metadata.name)) return undefined;
    const { lastRecord, lastUndone } = this.#sightings.get(crd.metadata.name) ?? {};
    const isChanged = lastRecord !== undefined && lastRecord.caBundle !== hashOf(caBundleOf(crd));
    return isChanged && !isBundleWrittenByCrdshift(crd) ? countUndoing(lastUndone, crd) : undefined;
  }

  /**
   * Leaves the Lease, and returns how to plan a last write to each CRD, if one is needed. A rollback to the first
   * release's chart takes away the right to the Lease, and that is the only sign that its replicas are taking over.
   */
  async leave(): Promise<((crd: Crd) => CrdChange) | undefined> {
    if ((await this.#lease.withdraw()) !== 'revoked') return undefined;
    return (crd) => {
      const { record } = this.#viewOf(crd, 'unready');
      return { annotations: annotationsFor(withUnknownConfig(record), caBundleOf(crd)) };
    };
  }

  #viewOf(crd: Crd, phase: ReplicaView['phase']): ReplicaView {
    const { name } = crd.metadata;
    const sighting = this.#sightings.get(name);
    return {
      fingerprint: this.#fingerprint,
      id: this.#idOf(name),
      record: currentRecordOf(crd, this.#target, sighting?.lastRecord),
      unchangedFor: sighting ? performance.now() - sighting.since : 0,
      phase,
      lease: this.#lease.uid,
      announced: undefined,
    };
  }

  #idOf(crd: string): string {
    return `${this.#config.fingerprints.get(crd)}@${this.#config.release}`;
  }
}
