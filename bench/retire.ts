// The peak memory of `crdshift retire` as the cluster fills with unrelated objects: npm run build && npx jiti bench/retire.ts
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { startControlPlane } from '../src/testing/control-plane.js';
import { Cluster } from '../test/cluster/client.js';
import findPrograms from '../test/cluster/global-setup.js';
import { crdOf, objectOf, struct, text } from '../test/support/schemas.js';

const SIZES = [0, 2500, 10_000];
const AT_ONCE = 20;
const MAPS = '/api/v1/namespaces/default/configmaps';
const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const PRINT_PEAK = 'data:text/javascript,process.on("exit", () => console.log(process.resourceUsage().maxRSS))';

findPrograms();
const cluster = new Cluster();
cluster.plane = await startControlPlane();

async function create(path: string, object: object): Promise<any> {
  const { code, text: reply, body } = await cluster.request('POST', path, object);
  if (code !== 201) throw new Error(reply);
  return body;
}

/** With an owner, so that it is looked at, and with 2 KiB of metadata. */
function unrelated(serial: number): object {
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'other', uid: 'other' }];
  return { metadata: { name: `unrelated-${serial}`, ownerReferences, annotations: { note: 'x'.repeat(2048) } } };
}

let created = 0;
for (const size of SIZES) {
  for (; created < size; created += AT_ONCE) {
    await Promise.all(Array.from({ length: AT_ONCE }, (_, index) => create(MAPS, unrelated(created + index))));
  }
  const group = `g${size}.example.com`;
  const parts = { spec: struct({ name: text }) };
  await cluster.installCrd(crdOf('Widget', { v1: parts, v2: parts }, { group, storage: 'v2' }));
  const owner = await create(`/apis/${group}/v1/namespaces/default/widgets`, objectOf('Widget', 'v1', {}, group));
  const reference = { apiVersion: owner.apiVersion, kind: owner.kind, name: 'a', uid: owner.metadata.uid };
  await create(MAPS, { metadata: { name: group, ownerReferences: [reference] } });

  const started = performance.now();
  const args = ['retire', `widgets.${group}`, 'v1', '--yes', '--settle=0s', `--kubeconfig=${cluster.kubeconfig}`];
  const output = execFileSync(process.execPath, ['--import', PRINT_PEAK, MAIN, ...args], { stdio: 'pipe' });
  const mebibytes = Number(output.toString().trim().split('\n').at(-1)) / 1024;
  const seconds = (performance.now() - started) / 1000;
  console.log(`${size} unrelated objects: ${mebibytes.toFixed(0)} MiB at the peak, ${seconds.toFixed(1)} s`);
}
await cluster.plane.stop();
