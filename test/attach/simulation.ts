// Replicas that run the real decisions against a model of the CRD's record and the Lease, on a simulated clock.
import { EMPTY_RECORD, type ConfigRecord } from '../../src/attach/record.js';
import { decideRefill, type RefillDecision } from '../../src/attach/refill.js';
import { countSilences, findDeadReplicas, RENEW_EVERY, type Silences } from '../../src/attach/silence.js';
import type { Random } from '../support/random.js';

const TICK = 100;
const LEASE_UID = 'the-lease';

export interface Replica {
  readonly name: string;
  readonly config: string;
  readonly mayUseLease: boolean;
  /** How fast its clock runs. */
  readonly clockRate: number;
  lease: string | undefined;
  silences: Silences;
  nextRenewal: number;
  nextPass: number;
  /** When it was sure to be on record. It serves from then on. */
  registeredAt: number | undefined;
  seen: { record: ConfigRecord; since: number };
  /** A write that is on its way to the apiserver. */
  pending: { decision: RefillDecision; arrivesAt: number } | undefined;
}

export class Simulation {
  now = 0;
  isApiServerUp = true;
  record: ConfigRecord = EMPTY_RECORD;
  replicas: Replica[] = [];
  /** The truth that the record tries to follow: the configs that have served since the last refill. */
  cache = new Set<string>();
  readonly refills: { at: number; wasNeeded: boolean; othersServing: string[] }[] = [];
  readonly #lease = new Map<string, string>();
  readonly #random: Random;
  #started = 0;

  constructor(random: Random) {
    this.#random = random;
  }

  start(config: string, mayUseLease: boolean): void {
    this.replicas.push({
      name: `replica-${this.#started++}`,
      config,
      mayUseLease,
      clockRate: 0.95 + this.#random.next() / 10,
      lease: undefined,
      silences: new Map(),
      nextRenewal: this.now,
      nextPass: this.now,
      registeredAt: undefined,
      seen: { record: this.record, since: this.now },
      pending: undefined,
    });
  }

  kill(replica: Replica): void {
    this.replicas = this.replicas.filter((other) => other !== replica);
  }

  stop(replica: Replica): void {
    this.kill(replica);
    if (this.isApiServerUp) this.#lease.delete(replica.name);
  }

  run(seconds: number): void {
    const end = this.now + seconds * 1000;
    for (; this.now < end; this.now += TICK) {
      for (const replica of this.replicas) this.#step(replica);
    }
  }

  #step(replica: Replica): void {
    if (replica.registeredAt !== undefined) this.cache.add(replica.config);
    if (this.now >= replica.nextRenewal) this.#renew(replica);
    if (!this.isApiServerUp) {
      replica.pending = undefined;
      return;
    }
    // The watch lags by a few ticks.
    if (replica.seen.record !== this.record && this.#random.chance(0.5)) {
      replica.seen = { record: this.record, since: this.now };
      replica.nextPass = this.now;
    }
    if (replica.pending) {
      if (this.now >= replica.pending.arrivesAt) this.#commit(replica, replica.pending.decision);
    } else if (this.now >= replica.nextPass) {
      this.#pass(replica);
    }
  }

  #renew(replica: Replica): void {
    replica.nextRenewal = this.now + RENEW_EVERY / replica.clockRate;
    if (!replica.mayUseLease || !this.isApiServerUp) {
      replica.lease = undefined;
      replica.silences = new Map();
      return;
    }
    for (const dead of findDeadReplicas(replica.silences)) this.#lease.delete(dead);
    this.#lease.set(replica.name, `${replica.config} ${this.now}`);
    replica.lease = LEASE_UID;
    replica.silences = countSilences(replica.silences, this.#lease);
  }

  #pass(replica: Replica): void {
    replica.nextPass = this.now + 1000 / replica.clockRate;
    const announced = [...this.#lease.values()].map((entry) => entry.split(' ')[0]!);
    const decision = decideRefill({
      fingerprint: replica.config,
      id: replica.config,
      record: replica.seen.record,
      unchangedFor: (this.now - replica.seen.since) * replica.clockRate,
      phase: this.#phaseOf(replica),
      lease: replica.lease,
      announced: replica.lease ? announced : undefined,
    });
    if (decision.action === 'wait') replica.registeredAt ??= this.now;
    else replica.pending = { decision, arrivesAt: this.now + this.#random.below(5) * TICK };
  }

  #phaseOf({ registeredAt }: Replica) {
    if (registeredAt === undefined) return 'starting';
    return this.now - registeredAt < 1000 ? 'unready' : 'ready';
  }

  #commit(replica: Replica, { action, record }: RefillDecision): void {
    replica.pending = undefined;
    if (record.revision !== this.record.revision) return;
    this.record = { ...record, revision: record.revision + 1 };
    replica.registeredAt ??= this.now;
    this.cache.add(replica.config);
    if (action !== 'refill') return;

    const othersServing = this.replicas
      .filter((other) => other.config !== replica.config && other.registeredAt !== undefined)
      .map(({ name }) => name);
    this.refills.push({ at: this.now, wasNeeded: this.cache.size > 1, othersServing });
    this.cache = new Set([replica.config]);
  }
}
