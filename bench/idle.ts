// What a pod of the chart holds half a minute after it has turned ready. It is the pod that issues the certificates.
import { setTimeout as sleep } from 'node:timers/promises';
import { startControlPlane } from '../src/testing/control-plane.js';
import { freePort } from '../src/testing/daemon.js';
import { CHART } from '../test/chart/support.js';
import { Cluster } from '../test/cluster/client.js';
import findPrograms from '../test/cluster/global-setup.js';
import { fromRoot, Subject, writeWorkFile } from './process.js';
import type { Samples } from './samples.js';
import { CRD, functionsConfig, rulesConfig } from './subjects.js';

const IDLE_MILLISECONDS = 30_000;
const MEMORY_LIMIT = 2 ** 30;
const ACCOUNT = '/run/secrets/kubernetes.io/serviceaccount';

/**
 * Runs a command with the files that a pod has. With its ServiceAccount's, it never loads the library that reads a
 * kubeconfig. From those of a cgroup, in version 1 or 2, Node sizes its heap. Nothing enforces the limit.
 */
const AS_POD = `
  mount -t tmpfs none /run
  mkdir -p ${ACCOUNT}
  printf %s "$POD_CA" > ${ACCOUNT}/ca.crt
  printf %s "$POD_TOKEN" > ${ACCOUNT}/token
  printf default > ${ACCOUNT}/namespace
  mount -t tmpfs none /sys/fs/cgroup
  mkdir /sys/fs/cgroup/memory
  for file in memory.max memory.high memory/memory.limit_in_bytes memory/memory.soft_limit_in_bytes; do
    echo ${MEMORY_LIMIT} > /sys/fs/cgroup/$file
  done
  exec "$@"`;

export async function measureIdleMemory(samples: Samples): Promise<void> {
  findPrograms();
  const cluster = new Cluster();
  cluster.plane = await startControlPlane();
  const builds = { '': fromRoot('dist/cli/main.js'), 'baseline-': process.env.BENCH_BASELINE };
  const measuring: Promise<void>[] = [];
  for (const [prefix, main] of Object.entries(builds)) {
    if (!main) continue;
    for (const kind of ['functions', 'rules'] as const) {
      const release = prefix + kind;
      const args = await install(cluster, release, kind);
      const measure = async (): Promise<void> => {
        const pod = await startPod(cluster, release, [main, ...args]);
        await sleep(IDLE_MILLISECONDS);
        samples.add('Idle memory as a pod, MiB', release, pod.mebibytes('VmRSS'));
        samples.add('Of that, mapped files', release, pod.mebibytes('RssFile'));
        await pod.stop();
      };
      measuring.push(measure());
    }
  }
  await Promise.all(measuring);
  await cluster.plane.stop();
}

/** Installs a copy of the CRD, and the chart for it. Gives the arguments of its container. */
async function install(cluster: Cluster, release: string, kind: 'functions' | 'rules'): Promise<string[]> {
  const group = `${release}.example.com`;
  const name = `${CRD.spec.names.plural}.${group}`;
  await cluster.installCrd({ ...CRD, metadata: { name }, spec: { ...CRD.spec, group } });
  const helm = ['install', release, CHART, '--no-hooks', '--disable-openapi-validation', `--set=crds={${name}}`];
  const { code, stderr } = await cluster.helm(...helm);
  if (code !== 0) throw new Error(stderr);

  const { body } = await cluster.request('GET', `/apis/apps/v1/namespaces/default/deployments/${release}`);
  const config =
    kind === 'functions'
      ? writeWorkFile(`idle-${release}.config.ts`, functionsConfig({ name }))
      : writeWorkFile(`idle-${release}.config.yaml`, rulesConfig({ name }));
  return [...body.spec.template.spec.containers[0].args, `--config=${config}`, '--log-level=error'];
}

/** Resolves when the pod is ready. */
async function startPod(cluster: Cluster, release: string, args: readonly string[]): Promise<Subject> {
  const { body } = await cluster.request('POST', `/api/v1/namespaces/default/serviceaccounts/${release}/token`, {});
  const apiserver = new URL(cluster.plane.url);
  const env = {
    NODE_ENV: 'production',
    KUBECONFIG: '/nonexistent',
    KUBERNETES_SERVICE_HOST: apiserver.hostname,
    KUBERNETES_SERVICE_PORT: apiserver.port,
    POD_CA: cluster.plane.ca,
    POD_TOKEN: body.status.token,
  };
  const asPod = ['unshare', '--map-root-user', '--mount', '--cgroup', 'sh', '-ec', AS_POD, 'sh', process.execPath];
  const [metricsPort, guardPort] = [await freePort(), await freePort()];
  const addresses = ['--host=127.0.0.1', `--metrics-port=${metricsPort}`, `--guard-port=${guardPort}`];
  const isReady = async (): Promise<boolean> => {
    // Asking more often than a kubelet does would add garbage.
    await sleep(1000);
    return (await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).ok;
  };
  return Subject.start((port) => ({ command: [...asPod, ...args, ...addresses, `--port=${port}`], env }), isReady);
}
