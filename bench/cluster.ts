import { once } from 'node:events';
import { get } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, until } from '../test/cluster/client.js';
import findPrograms from '../test/cluster/global-setup.js';
import { startControlPlane } from '../src/testing/control-plane.js';
import { cronJob, GROUP, withoutManagedFields } from './objects.js';
import { CA, Subject } from './process.js';
import type { Samples } from './samples.js';
import { CRD, SUBJECTS } from './subjects.js';

const OBJECTS = 2000;
const jobs = (version: string): string => `/apis/${GROUP}/${version}/namespaces/default/cronjobs`;

/** What a user of a real apiserver waits for. It calls the webhook once for each object. */
export async function measureCluster(samples: Samples, rounds: number): Promise<void> {
  findPrograms();
  const cluster = new Cluster();
  const plane = (cluster.plane = await startControlPlane());
  const subjects = new Map<string, Subject>();
  for (const name of ['peer', 'functions', 'rules'] as const) subjects.set(name, await Subject.start(SUBJECTS[name]));

  /** Seconds until a whole list has come. The client only counts bytes. */
  async function timeList(query: string): Promise<number> {
    const started = performance.now();
    await until(async () => {
      const [response] = await once(
        get(plane.url + jobs('v2') + query, { ca: plane.ca, headers: { authorization: `Bearer ${plane.token}` } }),
        'response',
      );
      let bytes = 0;
      for await (const chunk of response) bytes += chunk.length;
      return response.statusCode === 200 && bytes > OBJECTS * 5000;
    });
    return (performance.now() - started) / 1000;
  }

  await cluster.installCrd(CRD, { url: subjects.get('peer')!.url, ca: CA });
  for (let serial = 0; serial < OBJECTS; serial += 8) {
    const create = (_: unknown, index: number) =>
      cluster.request('POST', jobs('v1'), withoutManagedFields(cronJob(serial + index, 10)));
    const refused = (await Promise.all(Array.from({ length: 8 }, create))).find(({ code }) => code !== 201);
    if (refused) throw new Error(refused.text);
  }

  for (let round = 0; round < rounds; round++) {
    for (const [name, { url }] of round % 2 ? [...subjects].reverse() : subjects) {
      await cluster.installCrd(CRD, { url, ca: CA });
      await plane.restart();
      // Only a filled watch cache answers a list at a known resourceVersion with no limit.
      samples.add('Watch cache of 2,000 filled after a restart, s', name, await timeList('?resourceVersion=0'));
      await sleep(1000);
      samples.add('List of 2,000 through an apiserver, s', name, await timeList(`?limit=${OBJECTS * 2}`));
    }
  }
  for (const subject of subjects.values()) await subject.stop();
  await plane.stop();
}
