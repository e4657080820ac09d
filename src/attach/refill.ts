// Decides when to refill the apiserver's watch cache, which holds objects as they were converted at the time.
//
// A replica adds its config to the CRD's record before it serves. Once the record lists several configs and only one
// of them still has replicas, one of those replicas refills the cache and shortens the record, in a single write.
// Every write names the resourceVersion that was read, so only one replica succeeds.
//
// The Lease says which configs have replicas. If a config is not announced there, the replicas take turns to write a
// roll call into the record instead. Both ways count successful writes and not time, so an outage proves nothing.
import type { ConfigRecord } from './record.js';

/** How long the record must be unchanged before a refill, so that a replica with no Lease has time to say so. */
const SETTLE = 2000;
/** Another config answers a roll call sooner than the caller repeats it. */
const ANSWER_AFTER = 3000;
const REPEAT_AFTER = 5000;
const UNANSWERED_CALLS = 4;
/** Bounds the annotation's size. Helm keeps 10 revisions by default. */
const MAX_CONFIGS = 50;

/** What one replica knows about one CRD. */
export interface Situation {
  /** Of the whole config, which can change while this CRD's conversion, and so `id`, stays the same. */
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

export interface Decision {
  /** With `refill`, the write that stores the record also changes the caBundle's line. */
  readonly action: 'wait' | 'record' | 'refill';
  readonly record: ConfigRecord;
}

export function decide(situation: Situation): Decision {
  const { fingerprint, id, record, phase, lease } = situation;
  const own = record.cached.find((config) => config.id === id);
  if (!own || !record.served.includes(fingerprint)) return { action: 'record', record: withOwnConfig(situation) };
  if (record.cached.length === 1) return { action: 'wait', record };

  const isAnnounced = own.lease === undefined || own.lease === lease;
  // A starting replica writes even if it has nothing to add. That fails any refill that was decided before it came.
  if (phase === 'starting' || !isAnnounced) {
    const cached = isAnnounced ? record.cached : record.cached.map((config) => (config === own ? { id } : config));
    return { action: 'record', record: { ...record, cached, rollCall: undefined } };
  }
  return canRelyOnLease(record, lease) ? decideByLease(situation) : decideByRollCall(situation);
}

/** Whether a refill is pending, and this Lease can tell when it is due. */
export function canRelyOnLease({ cached }: ConfigRecord, lease: string | undefined): boolean {
  return lease !== undefined && cached.length > 1 && cached.every((config) => config.lease === lease);
}

function decideByLease(situation: Situation): Decision {
  const { id, record, announced } = situation;
  const isAlone = announced !== undefined && announced.every((other) => other === id);
  return isAlone ? refillWhenSettled(situation) : { action: 'wait', record };
}

function decideByRollCall(situation: Situation): Decision {
  const { id, record, unchangedFor } = situation;
  const ownCalls = record.rollCall?.by === id ? record.rollCall.count : 0;
  if (ownCalls >= UNANSWERED_CALLS) return refillWhenSettled(situation);
  if (unchangedFor < (ownCalls > 0 ? REPEAT_AFTER : ANSWER_AFTER)) return { action: 'wait', record };
  return { action: 'record', record: { ...record, rollCall: { by: id, count: ownCalls + 1 } } };
}

function refillWhenSettled({ id, record, unchangedFor, phase, lease }: Situation): Decision {
  if (phase !== 'ready' || unchangedFor < SETTLE) return { action: 'wait', record };
  return { action: 'refill', record: { ...record, cached: [{ id, lease }], rollCall: undefined } };
}

function withOwnConfig({ fingerprint, id, record, lease }: Situation): ConfigRecord {
  const served = [...record.served.filter((other) => other !== fingerprint), fingerprint];
  const cached = record.cached.some((config) => config.id === id) ? record.cached : [...record.cached, { id, lease }];
  return { ...record, served: served.slice(-MAX_CONFIGS), cached: cached.slice(-MAX_CONFIGS), rollCall: undefined };
}
