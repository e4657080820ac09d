// npm run demo: a local apiserver, with the CronJob example's webhook attached.
import { deepStrictEqual } from 'node:assert';
import { execFileSync, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { requireBinary } from '../src/testing/binaries.js';
import { startControlPlane } from '../src/testing/control-plane.js';
import { freePort } from '../src/testing/daemon.js';
import { quote } from '../src/text/shell.js';
import { until } from '../test/cluster/client.js';
import findPrograms from '../test/cluster/global-setup.js';

process.chdir(fileURLToPath(new URL('cronjob', import.meta.url)));
findPrograms();
console.log('Starting etcd and kube-apiserver on loopback…');
const plane = await startControlPlane();
const env = { ...process.env, KUBECONFIG: plane.kubeconfig };

const kubectl = (...args: string[]): string =>
  execFileSync(requireBinary('kubectl'), ['--cache-dir', `${plane.kubeconfig}.cache`, ...args], {
    env,
    encoding: 'utf8',
  });
function show(comment: string, ...args: string[]): void {
  console.log(`\n# ${comment}\n$ kubectl ${args.map(quote).join(' ')}\n${kubectl(...args).trimEnd()}`);
}
const report = (version: string): string[] => [`cronjobs.${version}.batch.example.com`, 'report'];
const specInV3 = (): object => JSON.parse(kubectl('get', ...report('v3'), '-o', 'json')).spec;

show('A CRD with three versions. The oldest is stored.', 'apply', '-f', 'crd.yaml');
const [port, metricsPort] = [await freePort(), await freePort()];
const serve = ['serve', '--attach', `--url=https://127.0.0.1:${port}`];
console.log(`\n# The webhook makes a certificate, and points the CRD at itself.\n$ crdshift ${serve.join(' ')}`);
const local = ['--host=127.0.0.1', `--port=${port}`, `--metrics-port=${metricsPort}`, '--log-level=error'];
const webhook = spawn(process.execPath, ['../../dist/cli/main.js', ...serve, ...local], { env, stdio: 'inherit' });
process.once('exit', () => webhook.kill('SIGKILL'));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void plane.stop().then(() => process.exit()));
await until(async () => (await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).ok);

show('Write an object in v3.', 'create', '-f', 'objects/v3-report.yaml');
const written = specInV3();
show('Read it in v1, which has no time zone: that is kept in an annotation.', 'get', ...report('v1'), '-o', 'yaml');
show(
  'An old client edits it through v1.',
  'patch',
  ...report('v1'),
  '--type',
  'merge',
  '-p',
  '{"spec":{"image":"alpine"}}',
);
show('In v3, the edit is there, and so is the time zone.', 'get', ...report('v3'), '-o', 'yaml');
deepStrictEqual(specInV3(), { ...written, image: 'alpine' });

console.log(
  `\nNothing was lost. To play in another terminal, until Ctrl-C:\n\n  export KUBECONFIG=${plane.kubeconfig}`,
);
console.log(`  ${requireBinary('kubectl')} get ${report('v2').join(' ')} -o yaml\n`);
