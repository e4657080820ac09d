import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster/support.js';
import { widget, widgetsPath } from '../cluster/widgets.js';

/** A write that needs the guard: a dry run through v1 that drops the annotation of a hidden field. */
export function dropHiddenField({ request }: Cluster, group: string) {
  return request('PATCH', `${widgetsPath(group, 'v1')}/hidden?dryRun=All`, { metadata: { annotations: null } });
}

/** Keeps sending that write. Counts how often the field was `kept`, or `lost` because there was no guard. */
export async function startHiddenWrites(cluster: Cluster, group: string) {
  // This fails if the object is there from an earlier call.
  await cluster.request('POST', widgetsPath(group, 'v2'), {
    ...widget(group, 'v2', 'hidden'),
    spec: { colour: 'red' },
  });
  const tally = { kept: 0, lost: 0, failures: [] as string[], failingMilliseconds: 0 };
  let firstFailure: number | undefined;
  let isRunning = true;

  async function write() {
    const started = performance.now();
    const { code, body, text } = await dropHiddenField(cluster, group);
    if (code === 200) {
      tally[body.metadata.annotations ? 'kept' : 'lost']++;
      return;
    }
    tally.failures.push(text.slice(0, 400));
    firstFailure ??= started;
    tally.failingMilliseconds = Math.round(performance.now() - firstFailure);
  }
  const writing = (async () => {
    for (; isRunning; await sleep(50)) await write();
  })();

  return async function stop() {
    isRunning = false;
    await writing;
    return tally;
  };
}
