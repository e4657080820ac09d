import { setTimeout as sleep } from 'node:timers/promises';
import { describe, it, type TestContext } from 'vitest';
import { attach, type AttachSettings } from '../../src/attach/attach.js';
import { renew } from '../../src/attach/identity.js';
import { Registry } from '../../src/convert/registry.js';
import { webhooksFor } from '../../src/guard/webhooks.js';
import { configurationPath } from '../../src/kube/guard.js';
import { defineConversion } from '../../src/convert/define.js';
import { crdPath, CRDS_PATH, DETACHED_ANNOTATION } from '../../src/kube/names.js';
import { GIVEN_BACK_ANNOTATION } from '../../src/kube/take-over.js';
import { UNDONE_ANNOTATION } from '../../src/kube/undone.js';
import { BACKDATING, readCertificates } from '../../src/pki/inspect.js';
import { Metrics } from '../../src/server/telemetry/metrics.js';
import { Reporter } from '../../src/server/telemetry/reporter.js';
import { crdshift, folder, spawnWebhook } from '../support/server.js';
import { kubeconfigWith } from './lifecycle.js';
import { describeCluster, freePort, until, useCluster } from './support.js';
import { pointingAt, widget, widgetConfig, widgetCrd, widgetsPath } from './widgets.js';

describeCluster('attaching', () => {
  const cluster = useCluster();
  const lifetimes = { certificate: 3_600_000, authority: 36_000_000 };
  const secrets = '/api/v1/namespaces/default/secrets';
  const encode = (files: object) => Object.fromEntries(Object.entries(files).map(([name, pem]) => [name, btoa(pem)]));
  const legacy = (clientConfig: object) => pointingAt(clientConfig, ['v1beta1']);

  /** A CRD, a Service name and a Secret name of the test's own. Replicas record what they are asked to do. */
  function site(name: string, { onTestFinished }: TestContext) {
    const crd = `widgets.${name}.example.com`;
    const service = { namespace: 'default', name, port: 443, path: '/convert' };
    const conversion = async () => (await cluster.request('GET', crdPath(crd))).body.spec.conversion;
    const bundle = async () => atob((await conversion()).webhook?.clientConfig.caBundle ?? '');
    const createCrd = (stanza?: object, annotations = {}) =>
      cluster.request('POST', CRDS_PATH, {
        ...widgetCrd(`${name}.example.com`, ['v1', 'v2'], stanza),
        metadata: { name: crd, annotations },
      });

    async function replica(options: Partial<AttachSettings> = {}) {
      const seen = {
        certificates: [] as string[],
        versions: [] as number[],
        lines: [] as string[],
        errors: 0,
        undoings: 0,
        ready: false,
        isGuarded: true,
      };
      const write = (fields: unknown, message?: string) => void seen.lines.push(`${message} ${JSON.stringify(fields)}`);
      const defaults = { crds: [crd], takeOver: [], target: { service }, lifetimes, kubeconfig: cluster.kubeconfig };
      const config = { conversions: new Map(), fingerprints: new Map(), release: 'test' };
      const log = { debug: write, info: write, warn: write, error: write };
      const reporter = new Reporter(new Registry(), log, new Metrics());
      const attachment = await attach(
        { ...defaults, config, guard: false, certificate: { from: 'own-secret', name }, ...options },
        {
          log,
          useKeyPair: ({ cert }) => seen.certificates.push(cert),
          useCrd: (_name, { spec }) => seen.versions.push(spec.versions.length),
          setGuarded: (_name, isGuarded) => (seen.isGuarded = isGuarded),
          countError: () => seen.errors++,
          logFault: (error) => reporter.attachFailed(error),
          markReady: () => (seen.ready = true),
          holdBack() {},
          isDraining: () => false,
          countRefill() {},
          countUndoing: () => seen.undoings++,
        },
      );
      onTestFinished(() => attachment.stop());
      return Object.assign(seen, {
        said: (words: string) => until(() => seen.lines.find((line) => line.includes(words))),
      });
    }
    return { crd, service, host: `${name}.default.svc`, conversion, bundle, createCrd, replica };
  }

  it('makes a local process convert for a cluster, by URL', async ({ expect, onTestFinished }) => {
    const [group, port] = ['local.example.com', await freePort()];
    await cluster.installCrd(widgetCrd(group));
    const flags = [
      '--attach',
      `--url=https://127.0.0.1:${port}`,
      `--port=${port}`,
      `--kubeconfig=${cluster.kubeconfig}`,
    ];
    const webhook = await spawnWebhook(flags, { cwd: folder({ 'crdshift.config.ts': widgetConfig(group) }) });
    onTestFinished(() => webhook.stop().then(() => {}));
    await until(async () => (await webhook.probe('/readyz')).ok);
    await cluster.request('POST', widgetsPath(group, 'v2'), widget(group, 'v2', 'a', 7));
    expect((await cluster.request('GET', `${widgetsPath(group, 'v1')}/a`)).body.spec).toEqual({ size: 7 });
  });

  it("leaves a controller's CRD alone until it names the webhook, and then tells of a fight", async (context) => {
    const { expect } = context;
    const { crd, service, conversion, bundle, createCrd, replica } = site('owned', context);
    const ownerReferences = [{ apiVersion: 'example.com/v1', kind: 'Operator', name: 'a', uid: '1', controller: true }];
    await createCrd();
    await cluster.request('PATCH', crdPath(crd), { metadata: { ownerReferences } });
    const seen = await replica();
    await seen.said('controlled by Operator a');
    expect(await conversion()).toEqual({ strategy: 'None' });

    await cluster.request('PATCH', crdPath(crd), { spec: { conversion: pointingAt({ service }) } });
    await until(bundle);
    expect(seen.undoings).toBe(0);
    for (const count of [1, 2]) {
      const undo = { metadata: { annotations: null }, spec: { conversion: { strategy: 'None', webhook: null } } };
      await cluster.request('PATCH', `${crdPath(crd)}?fieldManager=operator`, undo);
      await until(async () => seen.undoings === count && (await bundle()));
    }
    const { stdout } = await crdshift(['doctor', crd, `--kubeconfig=${cluster.kubeconfig}`, '--dependents=none']);
    expect(stdout).toContain(
      'warning[stanza-undone]: the conversion stanza has been undone 2 times, last by "operator"',
    );

    const annotate = (annotations: object, spec?: object) =>
      cluster.request('PATCH', crdPath(crd), { metadata: { annotations }, spec });
    const none = { conversion: { strategy: 'None', webhook: null } };
    // Neither an undone take-over nor `detach` is a fight.
    const { errors } = seen;
    await annotate({ [GIVEN_BACK_ANNOTATION]: 'unreachable' }, none);
    await until(() => seen.errors > errors);
    expect(await conversion()).toEqual({ strategy: 'None' });
    await annotate({ [DETACHED_ANNOTATION]: 'true' });
    await annotate({ [DETACHED_ANNOTATION]: null, [GIVEN_BACK_ANNOTATION]: null });
    await until(bundle);
    expect((await cluster.request('GET', crdPath(crd))).body.metadata.annotations[UNDONE_ANNOTATION]).toContain(
      '"count":2',
    );
  });

  it('logs only JSON while it follows twelve CRDs', async ({ expect, onTestFinished }) => {
    const groups = Array.from({ length: 12 }, (_, index) => `many${index}.example.com`);
    for (const group of groups) await cluster.request('POST', CRDS_PATH, widgetCrd(group));
    const files = Object.fromEntries(groups.map((group, index) => [`config${index}.ts`, widgetConfig(group)]));
    const imports = groups.map((_, index) => `import config${index} from './config${index}.ts';`).join('\n');
    const config = `${imports}\nexport default [${groups.map((_, index) => `config${index}`).join()}];`;
    const port = await freePort();
    const flags = [
      '--attach',
      `--url=https://127.0.0.1:${port}`,
      `--port=${port}`,
      `--kubeconfig=${cluster.kubeconfig}`,
    ];
    const webhook = await spawnWebhook(flags, { cwd: folder({ ...files, 'crdshift.config.ts': config }) });
    onTestFinished(() => webhook.stop().then(() => {}));
    await until(async () => (await webhook.probe('/readyz')).ok);
    expect(webhook.output.stderr.match(/^[^{\n].*/gm)).toBeNull();
  });

  describe.concurrent('replicas', () => {
    it('agree on one CA and certificate when eight race', async (context) => {
      const { createCrd, replica, bundle, conversion, service } = site('race', context);
      await createCrd();
      const replicas = await Promise.all(Array.from({ length: 8 }, () => replica()));
      await until(() => replicas.every((each) => each.ready));
      const { data } = (await cluster.request('GET', `${secrets}/race`)).body;
      for (const each of replicas)
        context.expect(each).toMatchObject({ certificates: [atob(data['tls.crt'])], errors: 0 });
      context.expect(await bundle()).toBe(atob(data['ca.crt']));
      context.expect(await conversion()).toMatchObject({ strategy: 'Webhook', webhook: { clientConfig: { service } } });
      context.expect(replicas.flatMap((each) => each.lines).join()).toContain('strategy was None');
    });

    it('are ready without the CRD, then follow its schemas and not its caBundle', async (context) => {
      const { crd, createCrd, replica, bundle } = site('late', context);
      const one = await replica();
      await until(() => one.ready);
      await createCrd();
      await until(bundle);
      await cluster.request('PATCH', crdPath(crd), {
        spec: { versions: widgetCrd('', ['v1', 'v2', 'v3']).spec.versions },
      });
      await until(() => one.versions.includes(3));
      context.expect(one.versions).toEqual([2, 3]);
    });

    it("leave another webhook's CRD alone unless told, and take it only once they are ready", async (context) => {
      const { crd, createCrd, replica, conversion } = site('rival', context);
      const theirs = legacy({ service: { namespace: 'system', name: 'old', port: 443 } });
      await createCrd(theirs, { 'cert-manager.io/inject-ca-from': 'system/old' });
      const polite = await replica();
      context.expect(await polite.said('another webhook, Service system/old')).toContain(`--take-over ${crd}`);
      await until(() => polite.ready && polite.errors > 1);
      context.expect(polite.lines).toHaveLength(1);
      context.expect(polite.isGuarded).toBe(false);
      context.expect(await conversion()).toEqual(theirs);

      const told = await replica({
        takeOver: [crd],
        target: { url: 'https://127.0.0.1:1/convert' },
        certificate: { from: 'memory' },
      });
      await told.said('took the CRD over');
      context.expect(told.ready).toBe(true);
      await until(() => told.isGuarded);
      context
        .expect(await conversion())
        .toEqual(legacy({ url: 'https://127.0.0.1:1/convert', caBundle: context.expect.any(String) }));
      const { annotations } = (await cluster.request('GET', crdPath(crd))).body.metadata;
      context.expect(Object.keys(annotations)).toEqual(['crdshift.io/configs']);
    });

    it('leave a detached CRD alone until the mark is removed', async (context) => {
      const { crd, replica, conversion, bundle } = site('detached', context);
      const single = widgetCrd('detached.example.com', ['v1']);
      await cluster.installCrd({ ...single, metadata: { name: crd, annotations: { [DETACHED_ANNOTATION]: 'true' } } });
      const one = await replica({ takeOver: [crd] });
      await until(() => one.ready);
      context.expect(await conversion()).toEqual({ strategy: 'None' });
      context.expect(one.isGuarded).toBe(false);
      await cluster.request('PATCH', crdPath(crd), { metadata: { annotations: null } });
      await until(bundle);
      context.expect(one.isGuarded).toBe(true);
    });

    it.for(['none', 'declared'])('attach a detached CRD whose versions differ again: %s', async (name, context) => {
      const { crd, service, createCrd, replica, bundle } = site(`again-${name}`, context);
      await createCrd(name === 'none' ? undefined : pointingAt({ service }), { [DETACHED_ANNOTATION]: 'true' });
      const one = await replica();
      await until(bundle);
      const { annotations } = (await cluster.request('GET', crdPath(crd))).body.metadata;
      context.expect([annotations[DETACHED_ANNOTATION], one.isGuarded]).toEqual([undefined, true]);
    });

    it.for(['webhook', 'injector'])('never take a detached CRD from another %s', async (name, context) => {
      const { crd, createCrd, replica, conversion } = site(`other-${name}`, context);
      const stanza = name === 'webhook' ? pointingAt({ url: 'https://127.0.0.1:1/convert' }) : { strategy: 'None' };
      const injection = name === 'injector' && { 'cert-manager.io/inject-ca-from': 'a/b' };
      await createCrd(stanza, { [DETACHED_ANNOTATION]: 'true', ...injection });
      const one = await replica({ takeOver: [crd] });
      await until(() => one.ready);
      await one.said('leaving the CRD alone');
      context.expect([await conversion(), one.isGuarded]).toEqual([stanza, false]);
    });

    it("are not ready while the chart's guard misses a stash that the config adopts", async (context) => {
      const { crd, service, createCrd, replica } = site('adopting', context);
      const name = 'crdshift.default.adopting';
      const webhooks = (keys: string[]) => webhooksFor(crd, 'mutate', { service }, undefined, keys);
      await createCrd();
      await cluster.request('POST', configurationPath('mutate'), { metadata: { name }, webhooks: webhooks([]) });
      const conversion = defineConversion({ name: crd, adopt: { annotation: 'a.io/stash', version: 'v2' } });
      const conversions = new Map([[crd, conversion.between('v1', 'v2')]]);
      const one = await replica({
        guard: true,
        config: { conversions, fingerprints: new Map([[crd, 'a']]), release: '1' },
      });
      await one.said('guard.adoptedAnnotations');
      context.expect(one.ready).toBe(false);
      await cluster.request('PATCH', configurationPath('mutate', name), { webhooks: webhooks(['a.io/stash']) });
      await until(() => one.ready);
    });

    it("fill in the guard's caBundle, and keep their certificate until it trusts the next", async (context) => {
      const { crd, service, host, createCrd, replica, bundle } = site('guarded', context);
      const [old, next] = [await renew({}, host, lifetimes), await renew({}, host, lifetimes)];
      const name = 'crdshift.default.guarded';
      const webhooks = webhooksFor(crd, 'mutate', { service });
      const guardBundle = async () =>
        atob((await cluster.request('GET', configurationPath('mutate', name))).body.webhooks[1].clientConfig.caBundle);
      await createCrd();
      await cluster.request('POST', secrets, { metadata: { name: 'guarded' }, data: encode(old) });
      await cluster.request('POST', configurationPath('mutate'), { metadata: { name }, webhooks });

      const reading = [
        { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] },
        { apiGroups: ['apiextensions.k8s.io'], resources: ['*'], verbs: ['patch'] },
      ];
      const kubeconfig = (await kubeconfigWith(cluster, 'guarded', reading)).replace('--kubeconfig=', '');
      const setRules = (rules: object[]) =>
        cluster.request('PATCH', '/apis/rbac.authorization.k8s.io/v1/clusterroles/guarded', { rules });
      const allowPatch = () => setRules([...reading, { apiGroups: ['*'], resources: ['*'], verbs: ['patch'] }]);

      // Neither the forbidden patch nor the missing second configuration keeps it from being ready.
      const one = await replica({ guard: true, kubeconfig, certificate: { from: 'existing-secret', name: 'guarded' } });
      await until(() => one.ready);
      context.expect(await one.said('does not exist')).toContain(`ValidatingWebhookConfiguration ${name}`);
      await one.said('cannot patch resource');
      await allowPatch();
      await until(async () => (await guardBundle()) === old['ca.crt']);

      await setRules(reading);
      const asReplica = { 'impersonate-user': 'system:serviceaccount:default:guarded' };
      const tryPatch = () => cluster.request('PATCH', configurationPath('mutate', name), {}, undefined, asReplica);
      await until(async () => (await tryPatch()).code === 403);
      await cluster.request('PATCH', `${secrets}/guarded`, { data: encode(next) });
      await until(async () => readCertificates(await bundle()).length === 2);
      // Longer than a replica waits before it presents a certificate that everything trusts.
      await sleep(7000);
      context.expect(one.certificates).toEqual([old['tls.crt']]);
      await allowPatch();
      await until(() => one.certificates.length === 2);
      context.expect(await guardBundle()).toBe(await bundle());
    });

    it("never overwrite someone else's Secret", async (context) => {
      const data = { 'tls.crt': btoa('theirs') };
      await cluster.request('POST', secrets, { metadata: { name: 'foreign' }, data });
      const one = await site('foreign', context).replica();
      await one.said('holds data that crdshift did not write');
      context.expect((await cluster.request('GET', `${secrets}/foreign`)).body.data).toEqual(data);
      context.expect(one.ready).toBe(false);
    });

    it('wait for a certificate to become valid before they use it', async (context) => {
      const { replica, host } = site('early', context);
      const store = (files: object) => cluster.request('PATCH', `${secrets}/early`, { data: encode(files) });
      const old = await renew({}, host, lifetimes);
      await cluster.request('POST', secrets, { metadata: { name: 'early' }, data: encode(old) });
      const one = await replica({ certificate: { from: 'existing-secret', name: 'early' } });
      await until(() => one.ready);

      const next = await renew({}, host, lifetimes, Date.now() + BACKDATING + 9000);
      await store(next);
      await until(() => one.certificates.length > 1);
      context.expect(Date.now()).toBeGreaterThan(Date.parse(readCertificates(next['tls.crt']!)[0]!.validFrom));
      context.expect(one.certificates).toEqual([old['tls.crt'], next['tls.crt']]);
    });

    it("publish an existing Secret's new CA beside the old before using it, drop the old later, and ignore a bad pair", async (context) => {
      const { createCrd, replica, bundle, host } = site('existing', context);
      const [old, next] = [await renew({}, host, lifetimes), await renew({}, host, lifetimes)];
      const store = (files: object) => cluster.request('PATCH', `${secrets}/existing`, { data: encode(files) });
      await createCrd();
      const one = await replica({
        certificate: { from: 'existing-secret', name: 'existing' },
        lifetimes: { ...lifetimes, authority: 24_000 },
      });
      await one.said('the Secret does not exist');
      await cluster.request('POST', secrets, { metadata: { name: 'existing' }, data: encode(old) });
      await until(() => one.ready);

      await store({ 'tls.key': next['tls.key'] });
      await one.said('not a certificate and its key');
      await store(next);
      await until(async () => readCertificates(await bundle()).length === 2);
      context.expect(one.certificates).toEqual([old['tls.crt']]);
      await until(async () => (await bundle()) === next['ca.crt']);
      context.expect(one.certificates).toEqual([old['tls.crt'], next['tls.crt']]);
    });
  });
});
