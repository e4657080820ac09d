import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { FIELD_MANAGER, resourcePath } from '../kube/names.js';
import { hasStatus } from '../kube/status.js';
import type { AttachLog } from './host.js';
import { hashOf } from './record.js';
import { countSilences, findDeadReplicas, RENEW_EVERY, type Silences } from './silence.js';
import type { ServiceTarget, Target } from './target.js';

/** Each replica has an annotation of its own, so renewals never conflict. */
const REPLICA_PREFIX = 'replica.crdshift.io/';
/** Short, because neither starting nor stopping may wait long for a Lease that serving does not need. */
const TIMEOUT = 3000;

interface Lease {
  readonly metadata: { readonly uid: string; readonly annotations?: Readonly<Record<string, string>> };
}

interface Entry {
  /** For people who read the Lease. */
  readonly host: string;
  readonly renewals: number;
  /** By CRD, the `id` of the replica's config. */
  readonly configs: Readonly<Record<string, string>>;
}

/** This replica's entry in the one Lease that all replicas of a webhook share. Nobody holds the Lease. */
export class ReplicaLease {
  /** The Lease's uid, if the last renewal succeeded. */
  uid: string | undefined;
  readonly #client: KubeClient;
  readonly #log: AttachLog;
  readonly #configs: Entry['configs'];
  readonly #name: string;
  readonly #namespace: string;
  readonly #path: string;
  readonly #key = REPLICA_PREFIX + randomUUID();
  readonly #stopping = new AbortController();
  #firstRenewal: Promise<void> | undefined;
  #laterRenewals: Promise<void> | undefined;
  #renewals = 0;
  #silences: Silences = new Map();
  #wasAnnounced = false;
  #hasWarned = false;

  constructor(client: KubeClient, target: Target, configs: Entry['configs'], log: AttachLog) {
    this.#client = client;
    this.#log = log;
    this.#configs = configs;
    this.#name = leaseNameOf(target);
    this.#namespace = target.service?.namespace ?? client.namespace;
    const leases = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases' };
    this.#path = resourcePath({ ...leases, namespace: this.#namespace, name: this.#name });
  }

  /** Starts renewing, if that has not started. Resolves after the first attempt, whether or not it succeeded. */
  announce(): Promise<void> {
    this.#firstRenewal ??= this.#renew();
    this.#laterRenewals ??= this.#firstRenewal.then(() => this.#keepRenewing());
    return this.#firstRenewal;
  }

  /** The configs of this CRD that have replicas now, or `undefined` if that cannot be told. */
  async readConfigs(crd: string): Promise<string[] | undefined> {
    const lease = await this.#client.get<Lease>(this.#path, withDeadline()).catch(() => undefined);
    // A Lease that was deleted and created again may not list everybody yet.
    if (!lease || lease.metadata.uid !== this.uid) return undefined;
    return [...entriesOf(lease).values()].flatMap((entry) => configIn(entry, crd) ?? []);
  }

  /** Removes this replica's entry. `revoked` means that the replica once had the right to the Lease, and has lost it. */
  async withdraw(): Promise<'done' | 'revoked'> {
    this.#stopping.abort();
    // A renewal that is under way would put the entry back.
    await this.#laterRenewals;
    if (!this.#wasAnnounced) return 'done';
    try {
      await this.#annotate({ [this.#key]: null });
    } catch (error) {
      // After any other fault, the remaining replicas remove the entry as they do for a killed replica.
      if (hasStatus(error, 403)) return 'revoked';
    }
    return 'done';
  }

  async #keepRenewing(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      await sleep(RENEW_EVERY, undefined, { signal }).catch(() => {});
      if (!signal.aborted) await this.#renew();
    }
  }

  async #renew(): Promise<void> {
    this.#renewals++;
    const entry: Entry = { host: hostname(), renewals: this.#renewals, configs: this.#configs };
    const removals = Object.fromEntries(findDeadReplicas(this.#silences).map((key) => [key, null]));
    const annotations = { ...removals, [this.#key]: JSON.stringify(entry) };
    try {
      const lease = await this.#annotate(annotations).catch(async (error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
        await this.#create();
        return this.#annotate(annotations);
      });
      this.uid = lease.metadata.uid;
      this.#wasAnnounced = true;
      this.#silences = countSilences(this.#silences, entriesOf(lease));
    } catch (error) {
      this.uid = undefined;
      this.#silences = new Map();
      // An outage is logged by the watches.
      if (hasStatus(error, 400, 403, 404, 422)) this.#warnOnce(error);
    }
  }

  #annotate(annotations: Readonly<Record<string, string | null>>): Promise<Lease> {
    return this.#client.patch<Lease>(this.#path, 'merge', { metadata: { annotations } }, withDeadline());
  }

  /** Uses server-side apply, because RBAC can limit that to one name, and it is harmless if the Lease now exists. */
  async #create(): Promise<void> {
    const empty = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: this.#name } };
    const query = { fieldManager: `${FIELD_MANAGER}-create` };
    await this.#client.patch(this.#path, 'apply', empty, { query, ...withDeadline() });
  }

  #warnOnce(error: unknown): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    const where = `Lease ${this.#namespace}/${this.#name}`;
    const help =
      "allow get, create and patch on this Lease; until then, the apiserver's cache is refilled later after a rollout";
    this.#log.warn({ where, help }, `serving without announcing this replica: ${messageOf(error)}`);
  }
}

/** The configs of this CRD that the replicas behind a Service announce, for someone who is not one of them. */
export async function readAnnouncedConfigs(client: KubeClient, service: ServiceTarget, crd: string): Promise<string[]> {
  const leases = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases', namespace: service.namespace };
  const lease = await client.find<Lease>(resourcePath({ ...leases, name: leaseNameOf({ service }) }));
  return lease ? [...entriesOf(lease).values()].flatMap((entry) => configIn(entry, crd) ?? []) : [];
}

/** The chart's Role must allow this name. The suffix avoids a clash with an operator's leader-election Lease. */
function leaseNameOf({ service, url }: Target): string {
  if (service) return `${service.name}-replicas`;
  return `crdshift-${hashOf(url).slice(0, 10)}-replicas`;
}

function entriesOf({ metadata }: Lease): Map<string, string> {
  return new Map(Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith(REPLICA_PREFIX)));
}

function configIn(entry: string, crd: string): string | undefined {
  try {
    return (JSON.parse(entry) as Entry).configs[crd];
  } catch {
    // No replica wrote this entry.
    return undefined;
  }
}

/** An abort signal also bounds the client's retries, which its `timeout` option does not. */
function withDeadline(): { signal: AbortSignal } {
  return { signal: AbortSignal.timeout(TIMEOUT) };
}
