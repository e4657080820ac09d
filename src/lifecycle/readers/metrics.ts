import { createInterface } from 'node:readline';
import type { KubeClient } from '../../kube/client.js';

/** What one apiserver has counted for one version of a resource. */
export interface Traffic {
  /** Since that apiserver started. */
  requests: number;
  /** Open now. */
  watches: number;
  /** Those of the watches that are for all namespaces. */
  clusterWatches: number;
}

const SAMPLE = /^(apiserver_request_total|apiserver_longrunning_requests)\{(.*)\} (\S+)/;

export function resourceKey(group: string, version: string, plural: string): string {
  return `${group}/${version}/${plural}`;
}

/** The traffic of every resource, by `resourceKey`. The metrics take megabytes, so they are read line by line. */
export async function readTraffic(client: KubeClient): Promise<Map<string, Traffic>> {
  const traffic = new Map<string, Traffic>();
  for await (const line of createInterface({ input: await client.stream('/metrics', { accept: 'text/plain' }) })) {
    const [, metric, labels = '', value] = SAMPLE.exec(line) ?? [];
    if (!metric) continue;
    const label = (name: string): string => new RegExp(`(?:^|,)${name}="([^"]*)"`).exec(labels)?.[1] ?? '';
    const key = resourceKey(label('group'), label('version'), label('resource'));
    const counts = traffic.get(key) ?? { requests: 0, watches: 0, clusterWatches: 0 };
    traffic.set(key, counts);
    if (metric === 'apiserver_request_total') {
      counts.requests += Number(value);
    } else if (label('verb') === 'WATCH') {
      counts.watches += Number(value);
      if (label('scope') === 'cluster') counts.clusterWatches += Number(value);
    }
  }
  return traffic;
}
