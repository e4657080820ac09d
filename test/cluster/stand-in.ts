import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CLI } from '../support/server.js';
import { freePort, until, type Cluster } from './support.js';

export { runService } from './service.js';

export type Pod = Awaited<ReturnType<typeof runPod>>;

/** Stands in for the kubelet: runs a pod's container as a process, with its own arguments, volumes and ServiceAccount. */
export async function runPod(cluster: Cluster, namespace: string, spec: any, image = [process.execPath, CLI]) {
  const [container] = spec.containers;
  const base = `/api/v1/namespaces/${namespace}`;
  const root = mkdtempSync(join(tmpdir(), 'crdshift-pod-'));

  const kubeconfig = JSON.parse(readFileSync(cluster.kubeconfig, 'utf8'));
  const granted = await cluster.request('POST', `${base}/serviceaccounts/${spec.serviceAccountName}/token`, {});
  kubeconfig.users[0].user.token = granted.body.status.token;
  writeFileSync(join(root, 'kubeconfig'), JSON.stringify(kubeconfig));

  const fields = { 'metadata.namespace': namespace, 'spec.serviceAccountName': spec.serviceAccountName };
  const env = Object.fromEntries(
    (container.env ?? []).map(({ name, value, valueFrom }) => [name, value ?? fields[valueFrom.fieldRef.fieldPath]]),
  );
  let args: string[] = [...(container.command?.slice(1) ?? []), ...(container.args ?? [])].map((arg) =>
    arg.replace(/\$\((\w+)\)/g, (text, name) => env[name] ?? text),
  );
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const { configMap, secret } = spec.volumes.find((volume: any) => volume.name === name);
    // The token that admission adds to a Pod is in the kubeconfig.
    if (!configMap && !secret) continue;
    const { body } = await cluster.request(
      'GET',
      configMap ? `${base}/configmaps/${configMap.name}` : `${base}/secrets/${secret.secretName}`,
    );
    mkdirSync(root + mountPath, { recursive: true });
    for (const [file, data] of Object.entries<string>(body.data))
      writeFileSync(join(root, mountPath, file), data, configMap ? 'utf8' : 'base64');
    args = args.map((arg) => arg.replace(new RegExp(`=${mountPath}(?=/|$)`), `=${root}${mountPath}`));
  }

  // Pods share loopback here, so each needs ports of its own.
  const [port, metricsPort, guardPort] = [await freePort(), await freePort(), await freePort()];
  args = args.map((arg) => arg.replace(/^--guard-port=.*/, `--guard-port=${guardPort}`));
  const own = args[0] === 'serve' ? ['--host=127.0.0.1', `--port=${port}`, `--metrics-port=${metricsPort}`] : [];
  args = args.toSpliced(args.includes('--ignore-rest') ? args.indexOf('--ignore-rest') : args.length, 0, ...own);
  const child = spawn(image[0]!, [...image.slice(1), ...args], {
    cwd: root + (container.workingDir ?? ''),
    env: { ...env, KUBECONFIG: join(root, 'kubeconfig') },
  });
  const get = (path: string) => fetch(`http://127.0.0.1:${metricsPort}${path}`);
  const pod = {
    port,
    guardPort,
    log: '',
    inService: false,
    exit: once(child, 'close').then(([code]) => (rmSync(root, { recursive: true }), code as number | null)),
    isReady: () =>
      get('/readyz').then(
        (response) => response.ok,
        () => false,
      ),
    metrics: async () => (await get('/metrics')).text(),
    async untilReady() {
      await until(pod.isReady).catch((cause) =>
        Promise.reject(new Error(`The pod is not ready:\n${pod.log}`, { cause })),
      );
      pod.inService = true;
    },
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      pod.inService = false;
      child.kill(signal);
      return pod.exit;
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (pod.log += chunk));
  return pod;
}

/** Runs the hook's pod that Helm makes during `command`, and reports its end to the apiserver as a kubelet would. */
export async function runHook<T>(cluster: Cluster, namespace: string, name: string, command: () => Promise<T>) {
  const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
  await cluster.request('DELETE', path);
  const result = command();
  const spec = await until(async () => (await cluster.request('GET', path)).body.spec);
  const pod = await runPod(cluster, namespace, spec);
  const code = await pod.exit;
  await cluster.request('PATCH', `${path}/status`, { status: { phase: code === 0 ? 'Succeeded' : 'Failed' } });
  return { code, log: pod.log, helm: await result };
}
