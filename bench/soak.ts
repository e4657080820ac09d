// npm run soak -- [MINUTES]: writes through every version while replicas, certificates and the apiserver come and go.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../src/errors.js';
import { crdPath } from '../src/kube/names.js';
import { startControlPlane } from '../src/testing/control-plane.js';
import { freePort } from '../src/testing/daemon.js';
import { Cluster, until } from '../test/cluster/client.js';
import findPrograms from '../test/cluster/global-setup.js';
import { runService } from '../test/cluster/service.js';
import { twinApi, VERSIONS } from '../test/cluster/twin/api.js';
import { Random } from '../test/support/random.js';
import { median } from './load.js';
import { fromRoot, Subject, writeWorkFile } from './process.js';
import { gadgets, GROUP, Tracked } from './soak-model.js';

const minutes = Number(process.argv[2] ?? 15);
findPrograms();
const cluster = new Cluster();
const plane = (cluster.plane = await startControlPlane());
// The version with the fewest fields is stored, so that the remainder is stored in etcd.
const { gadget: crd } = twinApi(GROUP, 'v1');
await cluster.installCrd(crd);

const config = writeWorkFile(
  'soak.config.ts',
  `import { twinApi } from ${JSON.stringify(fromRoot('test/cluster/twin/api.js'))};
  export default twinApi('${GROUP}', 'v1').conversion;`,
);
const servicePort = await freePort();
const replicas: { subject: Subject; port: number; inService: boolean }[] = [];
const service = await runService('127.0.0.1', servicePort, replicas);

async function addReplica(): Promise<void> {
  const metricsPort = await freePort();
  const flags = [
    '--attach',
    `--kubeconfig=${plane.kubeconfig}`,
    `--url=https://127.0.0.1:${servicePort}`,
    '--secret=soak',
  ];
  const lifetimes = ['--cert-lifetime=90s', '--ca-lifetime=4m'];
  const serve = [process.execPath, fromRoot('dist/cli/main.js'), 'serve', `--config=${config}`, '--log-level=error'];
  const subject = await Subject.start(
    (port) => ({
      command: [
        ...serve,
        ...flags,
        ...lifetimes,
        '--host=127.0.0.1',
        `--port=${port}`,
        `--metrics-port=${metricsPort}`,
      ],
    }),
    async () => (await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).ok,
  );
  replicas.push({ subject, port: subject.port, inService: true });
}

/** Spares the first replica, whose memory is measured. As in a cluster, the Service drops the replica a moment later. */
async function endReplica(signal: NodeJS.Signals): Promise<void> {
  const replica = replicas[1]!;
  await Promise.all([replica.subject.stop(signal), sleep(1000).then(() => replicas.splice(1, 1))]);
}

const tally = { writes: 0, reads: 0, excusedFailures: 0, ownersErased: 0, rollouts: 0, kills: 0, apiserverRestarts: 0 };
const faults: string[] = [];
const [certificates, authorities] = [new Set<string>(), new Set<string>()];
const memory: number[] = [];
/** Requests may fail only from an abrupt event until shortly after it. */
let excusedUntil = 0;

async function abruptly(event: () => Promise<void>): Promise<void> {
  excusedUntil = Infinity;
  await event();
  excusedUntil = Date.now() + 5000;
}

/** Returns whether the request succeeded. */
async function attempt(kind: 'writes' | 'reads', request: () => Promise<unknown>): Promise<boolean> {
  const started = Date.now();
  try {
    await request();
    return Boolean(++tally[kind]);
  } catch (error) {
    if (started < excusedUntil) tally.excusedFailures++;
    else faults.push(`failed with no abrupt event: ${messageOf(error)}`);
    return sleep(200, false);
  }
}

async function work(seed: number, end: number): Promise<void> {
  const random = new Random(seed);
  const objects = Array.from({ length: 10 }, (_, index) => new Tracked(cluster, random, `g${seed}-${index}`));
  const verify = (object: Tracked): Promise<boolean> =>
    until(() => attempt('reads', async () => faults.push(...[(await object.verify()) ?? []].flat())), {
      timeout: 180_000,
    });
  for (const object of objects) await object.create();
  while (Date.now() < end) {
    const object = random.pick(objects);
    const started = Date.now();
    await attempt('writes', () => object.write());
    await verify(object);
    if (!object.hasOwners) {
      if (started < excusedUntil) tally.ownersErased++;
      else faults.push(`${object.name} lost its managedFields with no abrupt event`);
      await until(() => attempt('writes', () => object.create()));
    }
    if (random.chance(0.02)) await attempt('reads', () => list(random.pick(VERSIONS)));
  }
  for (const object of objects) await verify(object);
}

async function list(version: string): Promise<void> {
  const { code, text } = await cluster.request('GET', gadgets(version));
  if (code !== 200) throw new Error(`list of ${version}: ${text}`);
}

async function disturb(end: number): Promise<void> {
  const events = [
    async () => (await addReplica(), await endReplica('SIGTERM'), tally.rollouts++),
    async () => (await abruptly(() => endReplica('SIGKILL')), await addReplica(), tally.kills++),
    async () => (await addReplica(), await endReplica('SIGTERM'), tally.rollouts++),
    async () => (await abruptly(() => plane.restart()), tally.apiserverRestarts++),
  ];
  for (let turn = 0; await sleep(20_000, Date.now() + 40_000 < end); turn++) {
    await events[turn % events.length]!();
    certificates.add((await cluster.request('GET', '/api/v1/namespaces/default/secrets/soak')).body.data['tls.crt']);
    const { caBundle } = (await cluster.request('GET', crdPath(crd.metadata.name))).body.spec.conversion.webhook
      .clientConfig;
    for (const pem of atob(caBundle).match(/-----BEGIN[^]*?END/g)!) authorities.add(pem);
    memory.push(Math.round(replicas[0]!.subject.mebibytes('VmRSS')));
    console.error(JSON.stringify({ ...tally, faults: faults.length, MiB: memory.at(-1) }));
  }
}

await Promise.all([addReplica(), addReplica()]);
const end = Date.now() + minutes * 60_000;
await Promise.all([disturb(end), ...[1, 2, 3].map((seed) => work(seed, end))]);

// The first third is warm-up.
const third = Math.ceil(memory.length / 3);
const [middle, last] = [median(memory.slice(third, -third)), median(memory.slice(-third))];
if (!(last <= middle * 1.15)) faults.push(`memory went from ${middle} to ${last} MiB`);
if (certificates.size < 2 || authorities.size < 2) faults.push('the certificate and the CA did not both rotate');
console.log({
  ...tally,
  certificates: certificates.size,
  authorities: authorities.size,
  middleMiB: middle,
  lastMiB: last,
});
console.log(
  faults.length
    ? faults.slice(0, 20).join('\n')
    : 'No acknowledged write was lost, and only abrupt events failed requests.',
);
service.close();
await plane.stop();
process.exit(faults.length ? 1 : 0);
