// Decides when to refill the apiserver's watch cache, which holds objects as they were converted at the time.
//
// A replica adds its config to the CRD's record before it serves. Once the record lists several configs and only one
// of them still has replicas, one of those replicas refills the cache and shortens the record, in a single write.
// Every write names the resourceVersion that was read, so only one replica succeeds.
//
// The Lease says which configs have replicas. If a replica cannot use the Lease, a roll call takes its place: each config
// overwrites `rollCall` in the record, and one that writes it four times in a row knows that it is alone. Both methods
// count successful writes and not time, so an apiserver outage never makes a live replica look dead.
import type { ConfigRecord } from './record.js';

/** How long the record must be unchanged before a refill, so that a replica with no Lease has time to say so. */
const SETTLE = 2000;
/** A replica overwrites another config's roll call sooner than that config repeats it, so a live one always answers. */
const ANSWER_AFTER = 3000;
const REPEAT_AFTER = 5000;
const UNANSWERED_CALLS = 4;
/** Bounds the annotation's size. Helm keeps 10 revisions by default. */
const MAX_CONFIGS = 50;

/** What one replica knows about one CRD. */
export interface ReplicaView {
  /** The fingerprint of the whole config, which can change while this CRD's conversion, and so `id`, stays the same. */
  readonly fingerprint: string;
  /** The `id` of this replica's config in the record. */
  readonly id: string;
  readonly record: ConfigRecord;
  /** For how many milliseconds this replica has seen the stored record unchanged. */
  readonly unchangedFor: number;
  /** `starting` lasts until the replica has made sure that it is on record. Only a `ready` one refills. */
  readonly phase: 'starting' | 'unready' | 'ready';
  /** The Lease's uid, if this replica's last renewal succeeded. */
  readonly lease: string | undefined;
  /** The configs that the Lease lists for this CRD. It must have been read after the record. */
  readonly announced: readonly string[] | undefined;
}

export interface RefillDecision {
  /** With `refill`, the write that stores the record also changes the caBundle's line. */
  readonly action: 'wait' | 'record' | 'refill';
  readonly record: ConfigRecord;
}

export function decideRefill(view: ReplicaView): RefillDecision {
  const { fingerprint, id, record, phase, lease } = view;
  const own = record.cached.find((config) => config.id === id);
  if (!own || !record.served.includes(fingerprint)) return { action: 'record', record: withOwnConfig(view) };
  if (record.cached.length === 1) return { action: 'wait', record };

  const isAnnounced = own.lease === undefined || own.lease === lease;
  // A starting replica writes even if it has nothing to add. A refill that was decided before it started then
  // fails with a conflict.
  if (phase === 'starting' || !isAnnounced) {
    // If this replica is not in the Lease, it drops `lease` from its config, which makes everyone use the roll call.
    const cached = record.cached.map((config) => (config === own && !isAnnounced ? { id } : config));
    return { action: 'record', record: { ...record, cached, rollCall: undefined } };
  }
  return canRelyOnLease(record, lease) ? decideByLease(view) : decideByRollCall(view);
}

/** Whether a refill is pending, and this Lease can tell when it is due. */
export function canRelyOnLease({ cached }: ConfigRecord, lease: string | undefined): boolean {
  return lease !== undefined && cached.length > 1 && cached.every((config) => config.lease === lease);
}

function decideByLease(view: ReplicaView): RefillDecision {
  const { id, record, announced } = view;
  const isAlone = announced !== undefined && announced.every((other) => other === id);
  return isAlone ? refillWhenSettled(view) : { action: 'wait', record };
}

function decideByRollCall(view: ReplicaView): RefillDecision {
  const { id, record, unchangedFor } = view;
  const ownCalls = record.rollCall?.by === id ? record.rollCall.count : 0;
  if (ownCalls >= UNANSWERED_CALLS) return refillWhenSettled(view);
  if (unchangedFor < (ownCalls > 0 ? REPEAT_AFTER : ANSWER_AFTER)) return { action: 'wait', record };
  return { action: 'record', record: { ...record, rollCall: { by: id, count: ownCalls + 1 } } };
}

function refillWhenSettled({ id, record, unchangedFor, phase, lease }: ReplicaView): RefillDecision {
  if (phase !== 'ready' || unchangedFor < SETTLE) return { action: 'wait', record };
  return { action: 'refill', record: { ...record, cached: [{ id, lease }], rollCall: undefined } };
}

function withOwnConfig({ fingerprint, id, record, lease }: ReplicaView): ConfigRecord {
  const served = [...record.served.filter((other) => other !== fingerprint), fingerprint];
  const cached = record.cached.some((config) => config.id === id) ? record.cached : [...record.cached, { id, lease }];
  return { ...record, served: served.slice(-MAX_CONFIGS), cached: cached.slice(-MAX_CONFIGS), rollCall: undefined };
}
