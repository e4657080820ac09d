import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, vi } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { CrdshiftError, explain } from '../../src/errors.js';
import { crdPath } from '../../src/kube/names.js';
import { gadgetConfig, gadgetCrd, gadgetsPath, type Style } from '../lifecycle/gadgets.js';
import { crdshift, folder, type Webhook } from '../support/server.js';
import { APPLY, RELEASE, request, until, type Cluster } from './support.js';
import { registerGuard, useWebhooks } from './webhook.js';

export type Gadgets = Awaited<ReturnType<ReturnType<typeof useGadgets>>>;

/** Returns how to install the Gadget CRD under a new group, with a webhook and a config file. */
export function useGadgets(cluster: Cluster) {
  const serve = useWebhooks(cluster);
  let groups = 0;
  return async ({
    storage = 'v1',
    style = 'rules' as Style,
    versions = ['v1', 'v2', 'v3'],
    edit = (s: string) => s,
    guard = false,
    // A search of the whole cluster takes some hundred requests.
    searches = false,
  } = {}) => {
    const group = `g${++groups}.example.com`;
    const name = `gadgets.${group}`;
    const cwd = folder({ 'crdshift.config.mjs': edit(gadgetConfig(group, style)) });
    const [conversion] = await loadConfig(join(cwd, 'crdshift.config.mjs'));
    const path = (version: string, object = '') => gadgetsPath(group, version) + (object && `/${object}`);
    const crd = async () => (await cluster.request('GET', crdPath(name))).body;
    const deploy = async (definition: any): Promise<Webhook> => {
      const webhook = await serve({ ...conversion!, options: { ...conversion!.options, crd: definition } }, [
        definition,
      ]);
      // The apiserver rebuilds its handler a moment after it has answered.
      await until(async () => {
        const other = definition.spec.versions.find((version: any) => !version.storage);
        if (!other) return true;
        const probe = { apiVersion: `${group}/${other.name}`, kind: 'Gadget', metadata: { name: 'probe' } };
        await cluster.request('PATCH', `${path(other.name, 'probe')}?dryRun=All&fieldManager=test`, probe, APPLY);
        return /^crdshift_.*kind="Gadget".* [1-9]/m.test(await webhook.metrics());
      });
      if (guard && RELEASE >= 30) await registerGuard(cluster, definition, webhook);
      return webhook;
    };
    const patchCrd = async (change: (crd: any) => object) =>
      expect((await cluster.request('PATCH', crdPath(name), change(await crd()))).code).toBe(200);
    const patchVersions = (change: (version: any) => object | never[]) =>
      patchCrd(({ spec }) => ({ spec: { versions: spec.versions.flatMap(change) } }));

    return {
      group,
      name,
      cwd,
      path,
      crd,
      deploy,
      patchCrd,
      patchVersions,
      webhook: await deploy(gadgetCrd(group, storage, versions)),
      store: (version: string) => patchVersions((each) => ({ ...each, storage: each.name === version })),
      apply: (manager: string, version: string, object: string, body: any, query = '') => {
        const manifest = { apiVersion: `${group}/${version}`, kind: 'Gadget', ...body };
        const metadata = { name: object.split('/')[0], ...body.metadata };
        const url = `${path(version, object)}?fieldManager=${manager}${query}`;
        return cluster.request('PATCH', url, { ...manifest, metadata }, APPLY);
      },
      /** Every key of the group in etcd, and the CRD. */
      snapshot: async () => [
        await cluster.listEtcd(`/registry/${group}/`),
        // Without a limit, a list is refused while the apiserver fills its cache.
        (await cluster.request('GET', `${path(storage)}?limit=500`)).body.items?.map(
          (item: any) => item.metadata.resourceVersion,
        ),
        await crd(),
      ],
      /** The versions that etcd holds. */
      stored: async () => {
        const texts = [...(await cluster.listEtcd(`/registry/${group}/`)).values()];
        return [...new Set(texts.map((text) => JSON.parse(text).apiVersion.split('/')[1] as string))].sort();
      },
      /** With `input`, as a process. */
      run: (command: string, args: string[] = [], input?: string) => {
        const quick = command !== 'doctor' ? ['--settle=200ms', '--rate=100000'] : [];
        const narrow = !searches && ['doctor', 'retire'].includes(command) ? ['--dependents=none'] : [];
        const words = [name, `--kubeconfig=${cluster.kubeconfig}`, ...quick, ...narrow];
        if (input !== undefined) return crdshift([command, ...words, ...args], { cwd, input });
        const config = command === 'retire' ? [`--config=${join(cwd, 'crdshift.config.mjs')}`] : [];
        return runHere(command, [...words, ...config, ...args]);
      },
    };
  };
}

export async function ok<T extends { code: number }>(reply: Promise<T>) {
  const result = await reply;
  expect(
    result,
    JSON.stringify(result, (_key, value) => (typeof value === 'bigint' ? `${value}` : value)),
  ).toSatisfy(({ code }: T) => code === 0 || (code >= 200 && code < 300));
  return result;
}

/** The flag for a kubeconfig of a ServiceAccount that has only these rules. */
export async function kubeconfigWith(cluster: Cluster, account: string, rules: any[]) {
  const create = async (path: string, body: object) =>
    (await ok(cluster.request('POST', path, { metadata: { name: account }, ...body }))).body;
  const [rbac, accounts] = ['/apis/rbac.authorization.k8s.io/v1', '/api/v1/namespaces/default/serviceaccounts'];
  await create(accounts, {});
  await create(`${rbac}/clusterroles`, { rules });
  const subjects = [{ kind: 'ServiceAccount', namespace: 'default', name: account }];
  await create(`${rbac}/clusterrolebindings`, { subjects, roleRef: { kind: 'ClusterRole', name: account } });
  const { token } = (await create(`${accounts}/${account}/token`, { spec: {} })).status;
  const { resourceNames = ['none'] } = rules.find(({ apiGroups }) => apiGroups?.includes('apiextensions.k8s.io')) ?? {};
  const probe = () => request({ ...cluster.plane, token }, 'GET', crdPath(resourceNames[0]));
  await until(async () => [200, 404].includes((await probe()).code));
  const config = JSON.parse(readFileSync(cluster.kubeconfig, 'utf8'));
  const file = join(folder(), 'kubeconfig');
  writeFileSync(file, JSON.stringify({ ...config, users: [{ name: 'admin', user: { token } }] }));
  return `--kubeconfig=${file}`;
}

/** Denies updates of the objects whose name starts with `locked`, and returns how to lift that. */
export const lockObjects = (cluster: Cluster, { group, path }: Gadgets, object: string) =>
  lock(cluster, group, "object.metadata.name.startsWith('locked')", path('v2', object));

export const lockCrd = (cluster: Cluster, { name }: Gadgets) =>
  lock(cluster, 'apiextensions.k8s.io', `object.metadata.name == '${name}'`, crdPath(name));

let locks = 0;

async function lock(cluster: Cluster, group: string, condition: string, probe: string) {
  const base = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
  const resourceRules = [{ apiGroups: [group], apiVersions: ['*'], resources: ['*/*'], operations: ['UPDATE'] }];
  const validations = [{ expression: `!(${condition})`, message: 'it is locked' }];
  const metadata = { name: `lock-${++locks}` };
  await ok(
    cluster.request('POST', `${base}ies`, { metadata, spec: { matchConstraints: { resourceRules }, validations } }),
  );
  const binding = { policyName: metadata.name, validationActions: ['Deny'] };
  await ok(cluster.request('POST', `${base}ybindings`, { metadata, spec: binding }));
  const isLocked = async () =>
    (await cluster.request('PATCH', `${probe}?dryRun=All`, {})).text.includes('it is locked');
  await until(isLocked);
  return async () => {
    await cluster.request('DELETE', `${base}ybindings/${metadata.name}`);
    await until(async () => !(await isLocked()));
  };
}

/** Runs a command in this process, which saves a second of loading each time. */
export async function runHere(name: string, args: string[]) {
  const result = { code: 0, stdout: '', stderr: '' };
  const spies = [
    vi.spyOn(console, 'log').mockImplementation((text) => void (result.stdout += `${text}\n`)),
    vi.spyOn(console, 'error').mockImplementation((text) => void (result.stderr += `${text}\n`)),
    vi.spyOn(process.stderr, 'write').mockImplementation((text) => Boolean((result.stderr += String(text)))),
  ];
  try {
    const command = new Command(name).exitOverride();
    (await import(`../../src/cli/${name}.ts`)).default(command);
    await command.parseAsync(args, { from: 'user' });
    return { ...result, code: Number(process.exitCode ?? 0) };
  } catch (error) {
    if (!(error instanceof CrdshiftError)) throw error;
    return { ...result, code: error.exitCode, stderr: `${result.stderr}${explain(error)}\n` };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}
