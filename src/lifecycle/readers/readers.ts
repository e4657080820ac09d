import { CrdshiftError, messageOf } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { rankOf, type Crd } from '../../schema/crd.js';
import { counted, firstFew, printable } from '../../text/wording.js';
import { servedOf } from '../job/versions.js';
import { readAuditLogs, type AuditedClient, type AuditedClients } from './audit-log.js';
import { readTraffic, resourceKey, type Traffic } from './metrics.js';

/** Who uses one version. The counts are absent if the metrics could not be read. */
export interface VersionUse {
  /** That one apiserver has answered since it started. */
  readonly requests?: number;
  /** That are open on it now, not counting the control plane's. */
  readonly watches?: number;
  /** Absent without an audit log. The latest come first. */
  readonly clients?: readonly AuditedClient[];
}

/** What the apiserver's metrics, and audit logs, say about the clients of every resource. */
export class Readers {
  /** What the counts cannot show, or why there are none. */
  readonly caveat: string;
  readonly #traffic: ReadonlyMap<string, Traffic> | undefined;
  readonly #clients: AuditedClients | undefined;

  /** Call it before any request for objects, which would be counted too. */
  static async read(client: KubeClient, auditLogs: readonly string[], warn: (text: string) => void): Promise<Readers> {
    const clients = auditLogs.length > 0 ? await readAuditLogs(auditLogs, warn) : undefined;
    const traffic = await readTraffic(client).catch((error: unknown) => {
      // The next request would only ask the user to log in again.
      if (error instanceof CrdshiftError && error.code === 'invalid-kubeconfig') throw error;
      return printable(messageOf(error));
    });
    const isEmpty = typeof traffic !== 'string' && traffic.size === 0;
    return new Readers(isEmpty ? 'it has no request counts' : traffic, clients);
  }

  private constructor(traffic: ReadonlyMap<string, Traffic> | string, clients: AuditedClients | undefined) {
    this.#traffic = typeof traffic === 'string' ? undefined : traffic;
    this.#clients = clients;
    this.caveat =
      typeof traffic === 'string'
        ? `Requests and watches are unknown, since the apiserver's /metrics cannot be read: ${traffic}`
        : 'Requests and watches are those of one apiserver since it started. Other apiservers have their own.';
  }

  of(crd: Crd, version: string): VersionUse {
    const key = resourceKey(crd.spec.group, version, crd.spec.names.plural);
    const { requests = 0, watches = 0, clusterWatches = 0 } = this.#traffic?.get(key) ?? {};
    // The garbage collector and the quota controller share that watch, and move it when discovery changes.
    const ofControlPlane = clusterWatches > 0 && version === preferredOf(crd) ? 1 : 0;
    const clients = [...(this.#clients?.get(key)?.values() ?? [])].sort((a, b) => (a.last > b.last ? -1 : 1));
    return {
      ...(this.#traffic && { requests, watches: watches - ofControlPlane }),
      ...(this.#clients && { clients }),
    };
  }
}

/** Lines such as `v1: 12 requests, 1 open watch`, each followed by the version's clients. */
export function describeUse(uses: readonly (VersionUse & { readonly name: string })[]): string[] {
  return uses.flatMap(({ name, requests, watches, clients }) => {
    const counts = requests === undefined ? [] : [counted(requests, 'request'), countedWatches(watches ?? 0)];
    if (clients) counts.push(`${counted(clients.length, 'client')} in the audit log`);
    const lines = (clients ?? []).map(
      ({ user, program, verbs, last }) =>
        `  ${user} with ${program || 'no User-Agent'}: ${firstFew(verbs, 9)}; last ${last}`,
    );
    return counts.length > 0 ? [`${name}: ${counts.join(', ')}`, ...lines] : [];
  });
}

export function countedWatches(count: number): string {
  return `${count} open ${count === 1 ? 'watch' : 'watches'}`;
}

/** The version that discovery lists first: stable before beta before alpha, then the newest, then any other name. */
function preferredOf(crd: Crd): string | undefined {
  const stageOf = (version: string): number =>
    Number.isNaN(rankOf(version)) ? 3 : Number(version.includes('beta')) + 2 * Number(version.includes('alpha'));
  return servedOf(crd).sort((a, b) => stageOf(a) - stageOf(b) || rankOf(b) - rankOf(a) || (a < b ? -1 : 1))[0];
}
