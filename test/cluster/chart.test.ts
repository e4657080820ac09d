import type { Server } from 'node:net';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { PHASES } from '../../src/guard/webhooks.js';
import { configurationPath } from '../../src/kube/guard.js';
import { crdPath, CRDS_PATH } from '../../src/kube/names.js';
import { DETACH_PATCH } from '../../src/lifecycle/detach/detach.js';
import { readCertificates } from '../../src/pki/inspect.js';
import { CHART, hasHelm } from '../chart/support.js';
import { parseYaml } from '../../src/yaml/text.js';
import { crdshift, folder } from '../support/server.js';
import { NO_VALIDATION } from './chart-support.js';
import { runHook, runPod, runService, type Pod } from './stand-in.js';
import { freePort, hasCluster, RELEASE, until, useCluster } from './support.js';
import { startTraffic } from './traffic.js';
import { pointingAt, widget, widgetConfig, widgetCrd, widgetsPath } from './widgets.js';

// One story, in order. test/pods tells it with a kubelet.
describe.skipIf(!hasCluster || !hasHelm)('the chart, with processes for pods', () => {
  const cluster = useCluster();
  const group = 'example.com';
  const crd = `widgets.${group}`;
  const service = { namespace: 'hooks', name: 'widgets', path: '/convert', port: 0 };
  const secret = '/api/v1/namespaces/hooks/secrets/widgets-tls';
  const pods: Pod[] = [];
  let proxies: Server[] = [];
  let guardPort: number;

  beforeAll(async () => {
    service.port = await freePort();
    guardPort = await freePort();
  });
  afterAll(async () => {
    for (const proxy of proxies) proxy.close();
    await Promise.all(pods.map((pod) => pod.stop('SIGKILL')));
  });

  const get = async (path: string) => (await cluster.request('GET', path)).body;
  const bundle = async () => atob((await get(crdPath(crd))).spec.conversion.webhook?.clientConfig.caBundle ?? '');
  const read = (version: string) => get(`${widgetsPath(group, version)}/kept`);
  const converts = async () => (await read('v2')).spec?.replicas === 7;
  const configurations = () =>
    Promise.all(PHASES.map((phase) => get(configurationPath(phase, 'crdshift.hooks.widgets'))));
  const guardBundles = async () => [
    ...new Set(
      (await configurations()).flatMap(({ webhooks }) =>
        webhooks.map(({ clientConfig }: any) => atob(clientConfig.caBundle ?? '')),
      ),
    ),
  ];
  const running = () => pods.filter((pod) => pod.inService);
  const setVersions = (...versions: string[]) =>
    cluster.request('PATCH', crdPath(crd), { spec: { versions: widgetCrd(group, versions).spec.versions } });

  async function helm(...args: any[]) {
    const { code, stdout, stderr } = await cluster.helm('--namespace=hooks', ...args);
    if (code !== 0) throw new Error(stderr);
    return stdout;
  }
  function release(verb: string, typescript: string, { port = service.port, crds = [crd] } = {}) {
    const values = {
      crds,
      config: { typescript },
      ports: { service: port },
      guard: { port: guardPort },
      drainSeconds: 2,
    };
    return helm(verb, 'widgets', CHART, NO_VALIDATION, '--create-namespace', '--values=-', {
      input: JSON.stringify(values),
    });
  }
  async function install() {
    const notes = await release('install', widgetConfig(group));
    for (const proxy of proxies) proxy.close();
    const address = (await get('/api/v1/namespaces/hooks/services/widgets')).spec.clusterIP;
    proxies = [
      await runService(address, service.port, pods),
      await runService(address, guardPort, pods, (pod) => pod.guardPort),
    ];
    return notes;
  }
  async function startPod() {
    const { spec } = await get('/apis/apps/v1/namespaces/hooks/deployments/widgets');
    pods.push(await runPod(cluster, 'hooks', spec.template.spec));
    return pods.at(-1)!;
  }
  const addPod = async () => (await startPod()).untilReady();
  const replacePod = (old: Pod) => addPod().then(async () => expect(await old.stop()).toBe(0));
  const helmTest = () => runHook(cluster, 'hooks', 'widgets-test', () => helm('test', 'widgets'));
  async function underTraffic(action: () => Promise<unknown>, versions = ['v1', 'v2']) {
    const { tally, stop } = startTraffic(cluster.request, group, versions, 50);
    const requests = (count: number) => until(() => tally.requests > count);
    try {
      await requests(10);
      await action();
      await requests(tally.requests + 10);
    } finally {
      await stop();
    }
    expect(tally.failures).toEqual([]);
  }

  it('stores nothing unconverted if the CRD comes first, declared as the notes say', async () => {
    const conversion = (parseYaml(/^ {2}conversion:\n(?: {4}.*\n)+/m.exec(await install())![0]) as any).conversion;
    expect(conversion).toEqual(pointingAt({ service }));
    await cluster.installCrd(widgetCrd(group, ['v1', 'v2'], conversion));
    expect((await cluster.request('POST', widgetsPath(group, 'v2'), widget(group, 'v2', 'early'))).code).toBe(500);
    expect((await cluster.request('POST', widgetsPath(group, 'v1'), widget(group, 'v1', 'kept', 7))).code).toBe(201);
  });

  it('converts as soon as a pod is ready, and passes helm test', async () => {
    await Promise.all([addPod(), addPod()]);
    expect(await converts()).toBe(true);
    const before = await read('v1');
    const lines = ['converted v1 -> v2 and v2 -> v1', ...(RELEASE < 30 ? [] : ['the guard answered'])];
    expect(await helmTest()).toMatchObject({ code: 0, log: lines.map((line) => `${crd}: ${line}\n`).join('') });
    expect((await get(widgetsPath(group, 'v1').replace('/namespaces/default', ''))).items).toEqual([before]);
    for (const pod of pods) expect(await pod.metrics()).toContain('crdshift_attach_errors_total 0');
  });

  it.skipIf(RELEASE < 30)('guards writes as soon as a pod is ready, and through an upgrade (from 1.30)', async () => {
    const path = `${widgetsPath(group, 'v1')}/hidden`;
    await cluster.request('POST', widgetsPath(group, 'v2'), {
      ...widget(group, 'v2', 'hidden'),
      spec: { colour: 'red' },
    });
    expect(await guardBundles()).toEqual([await bundle()]);
    const before = await configurations();
    await release('upgrade', widgetConfig(group));
    expect(await configurations()).toEqual(before);

    expect((await cluster.request('PATCH', path, { metadata: { annotations: null } })).code).toBe(200);
    expect((await get(`${widgetsPath(group, 'v2')}/hidden`)).spec).toEqual({ colour: 'red' });
    const { stdout } = await crdshift(['doctor', crd, `--kubeconfig=${cluster.kubeconfig}`]);
    expect(stdout).toContain('can be listed');
    expect(stdout).not.toContain('guard');
    await cluster.request('DELETE', path);
  });

  it('says in its notes what is unprotected without the guard', async () => {
    const notes = await helm(
      'install',
      'other',
      CHART,
      NO_VALIDATION,
      '--dry-run=server',
      `--set=crds={${crd}},guard.enabled=false`,
    );
    expect(notes).toMatch(RELEASE < 30 ? /WARNING: the guard needs Kubernetes 1.30/ : /WARNING: the guard is off/);
    expect(notes).toContain('erase the fields that their version lacks');
  });

  it('may touch only its own Secret, Lease and CRD, and no custom resource', async () => {
    const as = { 'impersonate-user': 'system:serviceaccount:hooks:widgets' };
    const code = async (method: string, path: string) =>
      (await cluster.request(method, path, undefined, undefined, as)).code;
    expect([await code('GET', secret), await code('GET', crdPath(crd))]).toEqual([200, 200]);
    const others = [`${secret}-other`, '/api/v1/namespaces/hooks/secrets', CRDS_PATH, widgetsPath(group, 'v1')];
    for (const path of others) expect(await code('GET', path), path).toBe(403);
    expect(await code('DELETE', crdPath(crd))).toBe(403);

    const leases = '/apis/coordination.k8s.io/v1/namespaces/hooks/leases';
    expect([await code('GET', leases), await code('GET', `${leases}/other`)]).toEqual([403, 403]);
    expect(Object.keys((await get(`${leases}/widgets-replicas`)).metadata.annotations)).toHaveLength(2);
  });

  it.skipIf(RELEASE < 30)('lets its hooks write custom resources only in dry runs (from 1.30)', async () => {
    const as = { 'impersonate-user': 'system:serviceaccount:hooks:widgets-hooks' };
    const refusal = { code: 403, text: expect.stringContaining('only dry runs') };
    for (const version of ['v1', 'v2']) {
      for (const [method, path, body] of [
        ['POST', widgetsPath(group, version), widget(group, version, 'by-hook')],
        ['PATCH', `${widgetsPath(group, version)}/kept`, { metadata: { labels: { a: 'b' } } }],
      ] as const) {
        expect(await cluster.request(method, path, body, undefined, as)).toMatchObject(refusal);
        expect((await cluster.request(method, `${path}?dryRun=All`, body, undefined, as)).code).toBeLessThan(300);
      }
    }
  });

  it('refuses an upgrade to another port, over which old and new pods would fight', async () => {
    await expect(release('upgrade', widgetConfig(group), { port: 1 })).rejects.toThrow(
      `cannot change from ${service.port}`,
    );
  });

  it('refuses to drop a CRD that still names it, and drops one that is absent, detached or taken over', async () => {
    const upgrade = (...crds: string[]) => release('upgrade', widgetConfig(group), { crds });
    await cluster.installCrd(widgetCrd('detached.io', ['v1']));
    await cluster.installCrd(
      widgetCrd('taken.io', ['v1'], pointingAt({ service: { ...service, namespace: 'other' } })),
    );
    await upgrade(crd, 'widgets.absent.io', 'widgets.detached.io', 'widgets.taken.io');
    await expect(upgrade('widgets.absent.io')).rejects.toThrow(`cannot drop ${crd}`);
    await upgrade(crd);
  });

  it('puts back a caBundle, and a whole stanza, that a re-apply took away', async () => {
    for (const conversion of [pointingAt({ service }), undefined]) {
      await cluster.installCrd(widgetCrd(group, ['v1', 'v2'], conversion));
      await until(async () => (await bundle()) && converts());
    }
  });

  it.skipIf(RELEASE < 30)('has no moment of strategy None when the CRD is replaced (from 1.30)', async () => {
    const before = await get(crdPath(crd));
    const manifest = widgetCrd(group, ['v1', 'v2']);
    const { resourceVersion } = before.metadata;
    const reply = await cluster.request('PUT', crdPath(crd), { ...manifest, metadata: { name: crd, resourceVersion } });
    expect(reply.body.spec).toEqual(before.spec);
    expect(reply.body.metadata.annotations).toEqual(before.metadata.annotations);
    expect(reply.warning).toContain('crdshift set spec.conversion');
  });

  it('fails no request when its Secret is deleted, because the old CA overlaps the new', async () => {
    const old = await bundle();
    await underTraffic(async () => {
      await cluster.request('DELETE', secret);
      await until(() => running().every((pod) => pod.log.match(/loaded a certificate/g)!.length === 2));
    });
    const published = readCertificates(await bundle()).map(String);
    expect(published.toSorted()).toEqual([old, atob((await get(secret)).data['ca.crt'])].toSorted());
    if (RELEASE >= 30) expect(await guardBundles()).toEqual([await bundle()]);
  });

  it('fails only the routes of a version that came before its edge, says so, and still starts', async () => {
    await underTraffic(async () => {
      await setVersions('v1', 'v2', 'v3');
      await replacePod(running()[0]!);
    });
    expect((await read('v3')).message).toContain('give the webhook an edge for a version before the CRD gains it');
    for (const pod of running()) {
      expect(await pod.metrics()).toContain(
        'crdshift_unroutable_versions{group="example.com",kind="Widget",version="v3"} 1',
      );
      expect(pod.log).toMatch(/"level":"error".*v3/);
    }
    await setVersions('v1', 'v2');
  });

  it('never starts a broken config, and fails no request across a rolling upgrade and its refill', async () => {
    await release('upgrade', 'export default 42;');
    const broken = await startPod();
    await release('upgrade', widgetConfig(group, 3));
    expect([await broken.exit, broken.log]).toEqual([2, expect.stringContaining('not a conversion')]);
    await underTraffic(async () => {
      await Promise.all(running().map(replacePod));
      await until(async () => (await bundle()).startsWith('# crdshift refilled'));
    });
  });

  it('gains a third version and loses the middle one, with no failed request', async () => {
    await underTraffic(() => setVersions('v1', 'v2', 'v3').then(() => until(async () => (await read('v3')).spec)));
    const withoutMiddle = () => until(() => running().every((pod) => pod.log.includes('"versions":["v1","v3"]')));
    await underTraffic(() => setVersions('v1', 'v3').then(withoutMiddle), ['v1', 'v3']);
    await cluster.installCrd(widgetCrd(group, ['v1', 'v2'], pointingAt({ service })));
  });

  it('stays ready while the apiserver is down, and goes on attaching when it is back', async () => {
    await cluster.plane.kill();
    for (const pod of running()) {
      await until(() => pod.log.includes('cannot reach'));
      expect(await pod.isReady()).toBe(true);
    }
    await cluster.plane.restart();
    await cluster.installCrd(widgetCrd(group, ['v1', 'v2'], pointingAt({ service })));
    await until(converts);
  });

  it('leaves the CRD and the Secret on uninstall, and a reinstall heals a placeholder caBundle with the same CA', async () => {
    const before = { crd: await get(crdPath(crd)), secret: await get(secret) };
    await helm('uninstall', 'widgets');
    await Promise.all(running().map((pod) => pod.stop('SIGKILL')));
    expect({ crd: await get(crdPath(crd)), secret: await get(secret) }).toEqual(before);
    expect((await read('v1')).spec).toEqual({ size: 7 });
    expect(await configurations()).toMatchObject([{ code: 404 }, { code: 404 }]);

    await cluster.request('DELETE', `${widgetsPath(group, 'v1')}/kept`);
    await cluster.request('PATCH', crdPath(crd), { spec: { conversion: { strategy: 'None', webhook: null } } });
    await cluster.request('DELETE', crdPath(crd));
    const placeholder = widgetCrd(group, ['v1', 'v2'], pointingAt({ service, caBundle: 'Cg==' }));
    await until(async () => (await cluster.request('POST', CRDS_PATH, placeholder)).code === 201);
    await install();
    await addPod();
    await until(
      async () =>
        (await cluster.request('POST', widgetsPath(group, 'v2'), widget(group, 'v2', 'kept', 7))).code === 201,
    );
    expect(readCertificates(await bundle()).join()).toBe(atob(before.secret.data['ca.crt']));
  });

  it.skipIf(RELEASE < 30)('attaches the CRD within the write that creates it (from 1.30)', async () => {
    await cluster.request('DELETE', `${widgetsPath(group, 'v1')}/kept`);
    await cluster.request('DELETE', crdPath(crd));
    const create = async () => {
      const { code, body } = await cluster.request('POST', CRDS_PATH, widgetCrd(group, ['v1', 'v2']));
      return code === 201 && body;
    };
    expect((await until(create)).spec.conversion).toMatchObject(pointingAt({ service }));
    const kept = widget(group, 'v2', 'kept', 7);
    await until(async () => (await cluster.request('POST', widgetsPath(group, 'v2'), kept)).code === 201);
  });

  it.skipIf(RELEASE < 30)(
    'attaches a detached CRD within the write that makes its versions differ (from 1.30)',
    async () => {
      const { versions } = widgetCrd(group, ['v1', 'v2']).spec;
      const alike = versions.map((version: any) => ({ ...version, schema: versions[0].schema }));
      const detach = { ...DETACH_PATCH, spec: { ...DETACH_PATCH.spec, versions: alike } };
      const detached = await cluster.request('PATCH', `${crdPath(crd)}?fieldManager=crdshift`, detach);
      expect(detached.body.spec.conversion).toEqual({ strategy: 'None' });
      expect((await setVersions('v1', 'v2')).body.spec.conversion).toMatchObject(pointingAt({ service }));
      await until(converts);
    },
  );

  it('is not needed after the safe order: retire, then uninstall', async () => {
    const cwd = folder({ 'crdshift.config.ts': widgetConfig(group) });
    const { length } = running()[0]!.log;
    const retired = await crdshift(
      ['retire', crd, 'v2', '--yes', '--settle=0s', `--kubeconfig=${cluster.kubeconfig}`],
      { cwd },
    );
    expect(retired.code, retired.stderr).toBe(0);
    await until(() => running()[0]!.log.includes('leaving the CRD alone', length));
    if (RELEASE >= 30) {
      const { versions } = widgetCrd(group, ['v1', 'v2']).spec;
      const { body } = await cluster.request('PATCH', `${crdPath(crd)}?dryRun=All`, { spec: { versions } });
      expect(body.spec.conversion, 'with a second version again').toMatchObject(pointingAt({ service }));
    }
    await helm('uninstall', 'widgets');
    await running()[0]!.stop('SIGKILL');
    expect((await get(crdPath(crd))).spec.conversion).toEqual({ strategy: 'None' });
    expect(await until(async () => (await get(widgetsPath(group, 'v1'))).items)).toMatchObject([{ spec: { size: 7 } }]);
  });
});
