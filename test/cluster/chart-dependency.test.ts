import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { beforeAll, describe, expect, it } from 'vitest';
import { crdPath } from '../../src/kube/names.js';
import { parseYamlDocuments } from '../../src/yaml/text.js';
import { CHART, hasHelm } from '../chart/support.js';
import { crdshift, folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';
import { NO_VALIDATION, useWorkloads } from './chart-support.js';
import { runHook, runPod } from './stand-in.js';
import { freePort, hasCluster, RELEASE, until, useCluster } from './support.js';
import { startTraffic } from './traffic.js';
import { pointingAt, widget, widgetCrd, widgetsPath } from './widgets.js';

const FIRST_RELEASE = '05496ad';
const hasHistory = spawnSync('git', ['cat-file', '-e', FIRST_RELEASE], { cwd: fromRoot() }).status === 0;

const configFor = (group: string, moreSteps = '') =>
  `{ name: widgets.${group}, between: [{ from: v1, to: v2, steps: [move: [spec.size, spec.replicas], ${moreSteps}] }] }`;

describe.skipIf(!hasCluster || !hasHelm)('the chart, among others', () => {
  const cluster = useCluster();
  const workload = useWorkloads(cluster);
  const get = async (path: string) => (await cluster.request('GET', path)).body;
  let port: number;
  let guardPort: number;

  beforeAll(async () => {
    port = await freePort();
    guardPort = await freePort();
    await cluster.request('POST', '/api/v1/namespaces', { metadata: { name: 'hooks' } });
  });

  const helm = (...args: any[]) => cluster.helm('--namespace=hooks', ...args);
  const release = (name: string, chart: string, values: object, ...flags: string[]) =>
    helm('upgrade', '--install', name, chart, NO_VALIDATION, '--values=-', ...flags, { input: JSON.stringify(values) });
  const succeeded = { code: 0 };
  const valuesFor = (group: string) => ({
    crds: [`widgets.${group}`],
    config: { yaml: configFor(group) },
    ports: { service: port },
    drainSeconds: 1,
  });
  const withGuard = (group: string) => ({ ...valuesFor(group), guard: { port: guardPort } });
  const stanza = (name: string) => pointingAt({ service: { namespace: 'hooks', name, port, path: '/convert' } });

  async function bringUp(name: string, image?: string[]) {
    const webhook = workload('hooks', name);
    await webhook.route('webhook');
    if (RELEASE >= 30 && !image) await webhook.route('guard');
    await (await webhook.start(image)).untilReady();
    return webhook;
  }
  async function expectToConvert(group: string, name: string) {
    const created = await cluster.request('POST', widgetsPath(group, 'v2'), widget(group, 'v2', name, 7));
    expect(created.code, created.text).toBe(201);
    expect((await get(`${widgetsPath(group, 'v1')}/${name}`)).spec).toEqual({ size: 7 });
  }

  /** What `helm create` writes, with the chart as a dependency under each alias. */
  async function parentOf(chart: string, ...aliases: string[]) {
    const parent = `${folder()}/operator`;
    await helm('create', parent);
    cpSync(chart, `${parent}/charts/crdshift`, { recursive: true });
    const dependencies = aliases.map((alias) => ({ name: 'crdshift', version: '*', alias }));
    const text = `${readFileSync(`${parent}/Chart.yaml`, 'utf8')}dependencies: ${JSON.stringify(dependencies)}\n`;
    writeFileSync(`${parent}/Chart.yaml`, text);
    return parent;
  }

  it('installs twice under a parent, converts, and passes helm test with no object at hand', async () => {
    const parent = await parentOf(CHART, 'one', 'otherOne');
    const data = { 'crdshift.config.yaml': configFor('other.io') };
    await cluster.request('POST', '/api/v1/namespaces/hooks/configmaps', {
      metadata: { name: 'operator-rules' },
      data,
    });
    const otherOne = { ...withGuard('other.io'), config: { existingConfigMap: '{{ .Release.Name }}-rules' } };
    const values = { one: withGuard('one.io'), otherOne };
    expect(await release('operator', parent, values)).toMatchObject(succeeded);
    const objects = parseYamlDocuments((await helm('get', 'manifest', 'operator')).stdout).filter(Boolean) as any[];
    expect(new Set(objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).size).toBe(objects.length);

    await cluster.installCrd(widgetCrd('one.io', ['v1', 'v2'], stanza('operator-one')));
    await cluster.installCrd(widgetCrd('other.io', ['v1', 'v2'], stanza('operator-otherone')));
    const webhooks = await Promise.all([bringUp('operator-one'), bringUp('operator-otherone')]);
    const test = () => helm('test', 'operator', '--filter=name=operator-one-test');
    expect(await runHook(cluster, 'hooks', 'operator-one-test', test)).toMatchObject({
      log: expect.stringContaining('converted v1 -> v2 and v2 -> v1'),
      helm: succeeded,
    });
    expect((await get('/apis/one.io/v1/widgets')).items).toEqual([]);
    await expectToConvert('one.io', 'a');
    await expectToConvert('other.io', 'a');
    await Promise.all(webhooks.map((webhook) => webhook.stop()));

    expect(await release('operator', parent, values, '--dry-run=server')).toMatchObject(succeeded);
    for (const renamed of [
      release('operator', parent, values, '--dry-run=server', '--set=one.fullnameOverride=new'),
      release('operator', await parentOf(CHART, 'new', 'otherOne'), { new: values.one, otherOne }, '--dry-run=server'),
    ]) {
      expect((await renamed).stderr).toContain('set fullnameOverride=operator-one');
    }
  });

  it.skipIf(!hasHistory)('upgrades from the first release as a dependency, and fails no request', async () => {
    const old = folder();
    execFileSync('tar', ['-xC', old], {
      input: execFileSync('git', ['archive', FIRST_RELEASE], { cwd: fromRoot(), maxBuffer: 1 << 28 }),
    });
    symlinkSync(fromRoot('node_modules'), `${old}/node_modules`);
    const sources = readdirSync(`${old}/src`, { recursive: true, encoding: 'utf8' }).filter((file) =>
      file.endsWith('.ts'),
    );
    buildSync({ entryPoints: sources.map((file) => `${old}/src/${file}`), outdir: `${old}/dist` });

    const group = 'upgraded.io';
    const oldParent = await parentOf(`${old}/charts/crdshift`, 'conversion');
    expect(await release('shop', oldParent, { conversion: valuesFor(group) })).toMatchObject(succeeded);
    await cluster.installCrd(widgetCrd(group, ['v1', 'v2'], stanza('shop')));
    const webhook = await bringUp('shop', [process.execPath, `${old}/dist/cli/main.js`]);

    const parent = await parentOf(CHART, 'conversion', 'added');
    const values = { conversion: withGuard(group), added: withGuard('added.io') };
    const { tally, stop } = startTraffic(cluster.request, group, ['v1', 'v2'], 100);
    try {
      expect((await release('shop', parent, values)).stderr).toContain(
        'set fullnameOverride=shop in the values of conversion',
      );
      expect(await release('shop', parent, values, '--set=conversion.fullnameOverride=shop')).toMatchObject(succeeded);
      if (RELEASE >= 30) await webhook.route('guard');
      await (await webhook.start()).untilReady();
      expect(await webhook.pods[0]!.stop()).toBe(0);
      const { requests } = tally;
      await until(() => tally.requests > requests + 10);
    } finally {
      await stop();
    }
    expect(tally.failures).toEqual([]);
    await webhook.stop();
  });

  describe("with the GitOps examples' CRD", () => {
    const group = 'example.com';
    const crd = `widgets.${group}`;
    const first = workload('hooks', 'widgets');

    /** Applies an example with these files, and starts its Job. Argo CD and Flux themselves are not run. */
    async function startJob(tool: string, config: string, nextCrd: object) {
      const examples = folder();
      cpSync(fromRoot('examples/gitops'), examples, { recursive: true });
      writeFileSync(`${examples}/widgets/crdshift.config.yaml`, config);
      writeFileSync(`${examples}/widgets/crd/crd.yaml`, JSON.stringify(nextCrd));
      const objects = parseYamlDocuments((await cluster.kubectl('kustomize', `${examples}/${tool}`)).stdout) as any[];
      const items = objects.filter(({ kind }) => !/^(Job|HelmRelease|CustomResourceDefinition)$/.test(kind));
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
      expect(await cluster.kubectl('apply', '-f', '-', { input })).toMatchObject(succeeded);
      return runPod(cluster, 'hooks', objects.find(({ kind }) => kind === 'Job').spec.template.spec);
    }

    it('lets the CRD be applied once a pod is ready, and not before', async () => {
      const manifest = widgetCrd(group, ['v1', 'v2'], stanza('widgets'));
      const job = await startJob('argocd/crd', configFor(group), manifest);
      expect(await release('widgets', CHART, withGuard(group))).toMatchObject(succeeded);
      await first.route('webhook');
      if (RELEASE >= 30) await first.route('guard');
      await (await first.start()).untilReady();
      await until(() => job.log.includes('waiting for a ready pod'));
      await cluster.request('POST', '/apis/discovery.k8s.io/v1/namespaces/hooks/endpointslices', {
        metadata: { name: 'widgets', labels: { 'kubernetes.io/service-name': 'widgets' } },
        addressType: 'IPv4',
        endpoints: [{ addresses: ['192.0.2.1'] }],
      });
      expect(await job.exit).toBe(0);
      await cluster.installCrd(manifest);
      await until(
        async () => (await cluster.request('POST', widgetsPath(group, 'v2'), widget(group, 'v2', 'a'))).code === 201,
      );
    });

    it('lets the CRD come first if it releases a held-back config, and otherwise waits for the old pods to go', async () => {
      const config = configFor(group, 'move: [status.phase, status.state]');
      const next: any = widgetCrd(group, ['v1', 'v2'], stanza('widgets'));
      const misspelt = await startJob('flux/webhook', config, next);
      expect([await misspelt.exit, misspelt.log]).toEqual([1, expect.stringContaining('v2 has no field status.state')]);

      expect(await release('widgets', CHART, { ...withGuard(group), config: { yaml: config } })).toMatchObject(
        succeeded,
      );
      const pod = await first.start();
      await until(() => pod.log.includes('held back'));
      next.spec.versions[1].schema.openAPIV3Schema.properties.status.properties = { state: { type: 'string' } };
      const early = await startJob('flux/webhook', config, next);
      expect([await early.exit, early.log]).toEqual([0, expect.stringContaining('the CRD must come first')]);
      await cluster.installCrd(next);
      await pod.untilReady();

      const late = await startJob('flux/webhook', config, next);
      await until(() => late.log.includes(`waiting until only this config serves ${crd}`));
      await first.pods[0]!.stop();
      expect(await late.exit).toBe(0);
    });

    it('undoes a take-over that the apiserver cannot reach, and lets it stand once it can', async () => {
      const { metadata, spec } = await get(crdPath(crd));
      const before = spec.conversion.webhook.clientConfig.service;
      const heir = workload('hooks', 'heir');
      const takeOver = () => release('heir', CHART, { ...withGuard(group), takeOver: true });
      const attempt = runHook(cluster, 'hooks', 'heir-take-over', takeOver);
      await until(async () => (await get('/api/v1/namespaces/hooks/pods/heir-take-over')).spec);
      const pod = await heir.start();
      await pod.untilReady();

      const undone = await attempt;
      expect(undone).toMatchObject({ code: 1, helm: { code: 1 } });
      expect(undone.log).toMatch(/the take-over was undone: conversion webhook for .*connection refused/);
      await until(() => pod.log.includes('a take-over was undone'));
      expect((await get(crdPath(crd))).spec.conversion.webhook.clientConfig.service).toEqual(before);
      await expectToConvert(group, 'after-undoing');

      await heir.route('webhook');
      if (RELEASE >= 30) await heir.route('guard');
      expect(await runHook(cluster, 'hooks', 'heir-take-over', takeOver)).toMatchObject({
        log: expect.stringContaining('the take-over stands'),
        helm: succeeded,
      });
      await first.stop();
      await expectToConvert(group, 'after-taking');
      // The hook leaves no annotation, and giving the CRD back does not count as undoing the stanza.
      expect((await get(crdPath(crd))).metadata.annotations).toEqual({
        ...metadata.annotations,
        'crdshift.io/configs': expect.any(String),
      });
    });

    const hook = (check: string) =>
      crdshift([
        'hook',
        check,
        `--crds=${crd}`,
        `--service=hooks/heir:${port}`,
        '--timeout=0s',
        `--kubeconfig=${cluster.kubeconfig}`,
      ]);

    it.skipIf(RELEASE < 30)("fails the test if the apiserver cannot reach the guard's port (from 1.30)", async () => {
      const blocked = `--set=guard.port=${await freePort()}`;
      expect(await release('heir', CHART, withGuard(group), blocked)).toMatchObject(succeeded);
      await helm('uninstall', 'widgets');
      await until(async () => (await hook('test')).stderr.includes(`failed calling webhook "strict.${crd}"`));
    });

    it.skipIf(RELEASE < 30)('does not leave the CRD with a former webhook that has gone (from 1.30)', async () => {
      const converter = async () => (await get(crdPath(crd))).spec.conversion.webhook.clientConfig.service.name;
      await cluster.request('PATCH', crdPath(crd), { spec: { conversion: stanza('widgets') } });
      await until(async () => (await converter()) === 'heir');

      const { code, stderr } = await hook('take-over');
      expect([code, await converter()]).toEqual([1, 'heir']);
      expect(stderr).toMatch(/failed calling webhook "strict.*It stands.*service "widgets" not found/);
      await until(async () => (await get(`${widgetsPath(group, 'v2')}/a`)).spec);
    });
  });
});
