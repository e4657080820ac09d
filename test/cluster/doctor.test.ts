import { once } from 'node:events';
import { createServer } from 'node:https';
import { expect, it, onTestFinished } from 'vitest';
import { CRDS_PATH, DETACHED_ANNOTATION } from '../../src/kube/names.js';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { Overloaded } from '../../src/server/review/budget.js';
import { rejection } from '../../src/wire/status.js';
import { gadgetCrd } from '../lifecycle/gadgets.js';
import { kubeconfigWith, ok, runHere, useGadgets, type Gadgets } from './lifecycle.js';
import { APPLY, describeCluster, RELEASE, until, useCluster } from './support.js';

const DAY = 24 * 3_600_000;
const days = (from: number, to: number) => ({ now: Date.now() + from * DAY, lifetime: (to - from) * DAY });

describeCluster('doctor and detach', () => {
  const cluster = useCluster();
  const install = useGadgets(cluster);
  const doctor = (...args: string[]) =>
    runHere('doctor', [`--kubeconfig=${cluster.kubeconfig}`, '--dependents=none', ...args]);
  /** The apiserver takes a moment to follow a change to a CRD, and 30 s to give up a cache that cannot be filled. */
  const expectFinding = (name: string, pattern: RegExp) =>
    expect
      .poll(() => doctor(name), { timeout: 90_000 })
      .toMatchObject({ code: 1, stdout: expect.stringMatching(pattern) });
  const pointAt = (gadgets: Gadgets, clientConfig: object) =>
    gadgets.patchCrd(() => ({ spec: { conversion: { webhook: { clientConfig } } } }));

  async function installed(options?: Parameters<typeof install>[0]) {
    const gadgets = await install(options);
    await ok(gadgets.apply('alice', 'v1', 'a', { spec: { size: 1 } }));
    return gadgets;
  }

  it('is quiet on a healthy CRD, and writes nothing', async () => {
    const gadgets = await installed();
    const before = await gadgets.snapshot();
    const stdout = [
      `${gadgets.name}: conversion Webhook, 1 object`,
      '  v1  served, storage, can be listed',
      '  v2  served, can be listed',
      '  v3  served, can be listed',
      ...['v1', 'v2', 'v3'].map((version) => `  ${version}: N, 0 open watches`),
      '\nRequests and watches are those of one apiserver since it started. Other apiservers have their own.',
      'No faults in 1 CRD.\n',
    ].join('\n');
    const result = await doctor();
    expect({ ...result, stdout: result.stdout.replace(/\d+ requests?/g, 'N') }).toEqual({
      code: 0,
      stdout,
      stderr: '',
    });
    const reader = await kubeconfigWith(cluster, 'reader', [
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
    ]);
    expect(JSON.parse((await doctor(gadgets.name, '--json', reader)).stdout)).toMatchObject({
      ok: true,
      crds: [{ objects: 1, findings: [] }],
    });
    expect(await gadgets.snapshot()).toEqual(before);

    const blind = await kubeconfigWith(cluster, 'blind', [
      { apiGroups: ['apiextensions.k8s.io'], resources: ['*'], verbs: ['get'] },
    ]);
    expect((await doctor(gadgets.name, blind)).stdout).toMatch(/warning\[not-checked\]: the objects .* cannot list/);
    expect(await doctor('gadgets.nowhere.io')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no CRD gadgets.nowhere.io'),
    });
  });

  it('names the objects that do not convert, also where no version can be listed', async () => {
    const step = "{ forward: (o) => o, backward: (o) => { if (o.spec?.big) throw new Error('too big'); return o; } }";
    const gadgets = await installed({ edit: (text) => text.replace("'v1', 'v2',", `'v1', 'v2', ${step},`) });
    await ok(gadgets.apply('alice', 'v1', 'bad', { spec: { timeout: 'soon' } }));
    await expectFinding(
      gadgets.name,
      /v2 .*CANNOT be listed.*unconvertible\]: v2 .* 1 object .*\n +default\/bad: [^\n]*spec.timeout/s,
    );
    const { ok: isOk, crds } = JSON.parse((await doctor(gadgets.name, '--json')).stdout);
    const objects = [{ object: 'default/bad', reason: expect.stringContaining('spec.timeout') }];
    expect([isOk, crds[0].findings[0]]).toMatchObject([
      false,
      { code: 'unconvertible', affected: { count: 1, objects } },
    ]);

    await gadgets.store('v2');
    await until(async () => (await gadgets.apply('alice', 'v2', 'worse', { spec: { big: 1 } })).code < 300);
    await expectFinding(
      gadgets.name,
      /unconvertible\]: v2 [^\n]*\n +default\/bad: .*unconvertible\]: v1 [^\n]*\n +default\/worse: [^\n]*too big/s,
    );
  });

  it('gets every object in every version, since a list may come from the cache', async () => {
    const gadgets = await installed();
    await ok(gadgets.apply('alice', 'v1', 'b', { spec: { size: 2 } }));
    const gets = async () => {
      const { text } = await cluster.request('GET', '/metrics');
      return ['v1', 'v2', 'v3'].map((version) => {
        const labels = `code="200".*group="${gadgets.group}".*verb="GET",version="${version}"`;
        return Number(new RegExp(`^apiserver_request_total{${labels}} (\\d+)`, 'm').exec(text)?.[1] ?? 0);
      });
    };
    expect(await gets()).toEqual([0, 0, 0]);
    await ok(doctor(gadgets.name));
    // A request is counted after it has been answered.
    await expect.poll(gets, { timeout: 10_000 }).toEqual([2, 2, 2]);
  });

  // Only an etcd from 3.4.31 or 3.5.13 lets the apiserver answer lists from its cache, and so puts this to the test.
  it('finds a converter that broke, and a webhook that died, after the cache was filled', async () => {
    const broken = ((globalThis as any).broken = { now: false });
    const step =
      "{ forward: (o) => { if (globalThis.broken.now) throw new Error('no'); return o; }, backward: (o) => o }";
    const gadgets = await installed({ edit: (text) => text.replace("'v1', 'v2',", `'v1', 'v2', ${step},`) });
    await until(async () => (await cluster.request('GET', `${gadgets.path('v2')}?resourceVersion=0`)).body.items[0]);
    broken.now = true;
    expect((await doctor(gadgets.name)).stdout).toMatch(/unconvertible\]: v2 [^\n]*\n +default\/a: /);
    await gadgets.webhook.close();
    expect((await doctor(gadgets.name)).stdout).toMatch(/webhook-unreachable\]: v2 /);
  });

  it('tells an answer from a proxy, or for want of room, from a verdict on an object', async () => {
    const gadgets = await installed();
    const authority = await issueAuthority('proxy');
    let [code, type, body] = [0, '', ''];
    const proxy = createServer(await issueCertificate(authority, ['127.0.0.1']), (request, response) =>
      request.resume().on('end', () => response.writeHead(code, { 'content-type': type }).end(body)),
    );
    const proxied = /webhook-unreachable.*\n +help: a proxy may be answering/;
    const overloaded = /webhook-unreachable.*\n +help: the webhook is overloaded/;
    const answers = [
      [502, 'text/html', '<html>\n<title>502 Bad Gateway</title>', proxied],
      [429, 'text/plain', 'slow down', overloaded],
      [502, 'text/plain', '', proxied],
      [429, 'application/json', JSON.stringify(rejection(new Overloaded(1, 1))), overloaded],
      [503, 'text/plain', 'no healthy upstream', proxied],
      [500, 'text/plain', 'KeyError: size', /unconvertible.*\n +default\/a: .*KeyError/],
      [504, 'text/plain', 'timed out', proxied],
    ] as const;
    [code, type, body] = answers[0];
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const url = `https://127.0.0.1:${(proxy.address() as any).port}/convert`;
    await pointAt(gadgets, { url, caBundle: btoa(authority.cert) });
    for (const answer of answers) {
      [code, type, body] = answer;
      await expectFinding(gadgets.name, answer[3]);
    }
  });

  it('names old stored versions, their managers, and large remainders', async () => {
    const gadgets = await installed();
    await ok(gadgets.apply('bob', 'v3', 'large', { spec: { extra: 'x'.repeat(200_000) } }));
    await gadgets.store('v3');
    await expectFinding(gadgets.name, /warning\[old-stored-version\]: .* v1.*\n +help: run `crdshift migrate/);
    await expectFinding(gadgets.name, /warning\[large-remainder\]: as v1.*\n +default\/large: 196 KiB; v3 spec.extra/);
    await expectFinding(gadgets.name, /note\[old-version-manager\]: .*older v1: "alice" \(1 object, last 2/);
    await gadgets.patchVersions((version) => ({ ...version, deprecated: version.name === 'v1' }));
    await expectFinding(gadgets.name, /v1  served, stored, deprecated.*warning\[old-version-manager\]/s);
  });

  it('names a stored version that the CRD has lost', async () => {
    const gadgets = await installed();
    await gadgets.store('v2');
    await ok(cluster.request('PATCH', `${CRDS_PATH}/${gadgets.name}/status`, { status: { storedVersions: ['v2'] } }));
    await gadgets.patchVersions((version) => (version.name === 'v1' ? [] : version));
    await expectFinding(gadgets.name, /error\[unlistable\]: v2 .*\/v1\n +help: .*add it back with served: false/);
  });

  it('tells apart the ways in which the webhook is out of reach', async () => {
    const gadgets = await installed();
    const stranger = await issueAuthority('stranger');
    await pointAt(gadgets, { caBundle: btoa(stranger.cert) });
    await expectFinding(
      gadgets.name,
      /webhook-unreachable.*unknown authority.*\n +help: the caBundle does not hold the CA/,
    );

    const serving = async (pair: object, pattern: RegExp) => {
      const server = createServer(pair).listen(0, '127.0.0.1');
      await once(server, 'listening');
      await pointAt(gadgets, { url: `https://127.0.0.1:${(server.address() as any).port}/convert` });
      await expectFinding(gadgets.name, pattern).finally(() => server.close());
    };
    await serving(
      await issueCertificate(stranger, ['127.0.0.1'], days(-10, -1)),
      /help: the webhook's certificate or its CA has expired/,
    );
    await serving(
      await issueCertificate(stranger, ['elsewhere']),
      /help: issue the webhook's certificate for the name/,
    );
    await serving({}, /help: the webhook does not finish a TLS handshake/);
    await expectFinding(gadgets.name, /connection refused\n +help: start the webhook/);

    await pointAt(gadgets, { caBundle: btoa((await issueAuthority('old', days(-10, -1))).cert) });
    await expectFinding(gadgets.name, /error\[ca-expiry\]: the caBundle expired on/);
    await pointAt(gadgets, { caBundle: btoa((await issueAuthority('ageing', days(-300, 5))).cert) });
    await expectFinding(gadgets.name, /warning\[ca-expiry\]: the caBundle expires on/);
  });

  // With no objects, the apiserver has no cause to call this Service.
  it('names a placeholder or reset caBundle, a missing Service and too few endpoints', async () => {
    const crd = gadgetCrd('service.example.com', 'v1');
    const { name } = crd.metadata;
    const clientConfig = { caBundle: 'Cg==', service: { namespace: 'default', name: 'hook' } };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    await ok(cluster.request('POST', CRDS_PATH, { ...crd, spec: { ...crd.spec, conversion } }));
    await expectFinding(name, /ca-bundle.*placeholder.*Service default\/hook, which does not exist.*Terminating/s);
    // Older releases establish such a CRD.
    if (RELEASE >= 31) await expectFinding(name, /not-established.*InvalidCABundle/);

    const setBundle = (caBundle: string | null) =>
      ok(
        cluster.request('PATCH', `${CRDS_PATH}/${name}`, {
          spec: { conversion: { webhook: { clientConfig: { caBundle } } } },
        }),
      );
    const apply = (path: string, object: object) =>
      ok(cluster.request('PATCH', `${path}/hook?fieldManager=test`, object, APPLY));
    const setPort = (port: number) =>
      apply('/api/v1/namespaces/default/services', {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'hook' },
        spec: { ports: [{ port }] },
      });
    const setReady = (...ready: boolean[]) =>
      apply('/apis/discovery.k8s.io/v1/namespaces/default/endpointslices', {
        apiVersion: 'discovery.k8s.io/v1',
        kind: 'EndpointSlice',
        metadata: { name: 'hook', labels: { 'kubernetes.io/service-name': 'hook' } },
        addressType: 'IPv4',
        endpoints: ready.map((each, index) => ({ addresses: [`192.0.2.${index + 1}`], conditions: { ready: each } })),
      });
    await Promise.all([setBundle(null), setPort(9443), setReady(false, false)]);
    await expectFinding(name, /there is no caBundle.*has no port 443.*error\[endpoints\]: .*no ready endpoint/s);
    const { cert } = await issueAuthority('ca');
    await Promise.all([setBundle(btoa(cert)), setPort(443), setReady(true, false)]);
    await expectFinding(name, /warning\[endpoints\]: .*only one ready endpoint/);
    await setReady(true, true);
    await expect.poll(() => doctor(name), { timeout: 30_000 }).toMatchObject({ code: 0 });
  });

  it('names strategy None over differing schemas, which detach refuses to bring about', async () => {
    const gadgets = await installed();
    const { stdout, stderr } = await gadgets.run('detach', ['--yes', '--json']);
    expect(stderr).toMatch(/the versions differ.*v1 cannot hold spec.colour/);
    expect(JSON.parse(stdout)).toMatchObject({ ok: false, error: { code: 'unsafe-operation', where: gadgets.name } });
    await gadgets.patchCrd(() => ({ spec: { conversion: { strategy: 'None', webhook: null } } }));
    await expectFinding(gadgets.name, /warning\[strategy-none\]: .*v1 cannot hold spec.colour/);
  });

  it('detaches equal schemas only once every object reads the same and is migrated', async () => {
    const edit = (text: string) =>
      text.replace(/\.between.*/s, ".between('v1', 'v2', move('spec.legacy', 'spec.timeout'))");
    const gadgets = await installed({ versions: ['v1'], edit });
    const twins = gadgetCrd(gadgets.group, 'v1', ['v1']);
    twins.spec.versions.push({ ...twins.spec.versions[0]!, name: 'v2', storage: false });
    await gadgets.deploy(twins);
    await ok(gadgets.apply('alice', 'v1', 'odd', { spec: { legacy: 'x' } }));
    expect((await gadgets.run('detach', ['--yes'])).stderr).toContain(
      'default/odd: it reads differently as v1 and as v2',
    );

    await ok(cluster.request('DELETE', gadgets.path('v1', 'odd')));
    await gadgets.store('v2');
    expect((await gadgets.run('detach', ['--yes'])).stderr).toContain('run `crdshift migrate');
    await ok(gadgets.run('migrate'));
    await gadgets.patchVersions((version) => ({ ...version, served: !version.storage }));
    expect((await gadgets.run('detach', ['--yes'])).stderr).toContain('the storage version v2 is not served');
    await gadgets.patchVersions((version) => ({ ...version, served: true }));
    await until(async () => (await cluster.request('GET', gadgets.path('v2'))).code === 200);
    const before = await gadgets.snapshot();
    const report = async (...args: string[]) => JSON.parse((await gadgets.run('detach', ['--json', ...args])).stdout);
    expect(await report('--dry-run')).toMatchObject({ ok: true, dryRun: true, changed: true });
    expect(await gadgets.snapshot()).toEqual(before);

    await ok(gadgets.run('detach', ['--yes']));
    const { spec, metadata } = await gadgets.crd();
    expect([spec.conversion, metadata.annotations[DETACHED_ANNOTATION]]).toEqual([{ strategy: 'None' }, 'true']);
    expect((await ok(gadgets.run('detach'))).stdout).toContain('detached already');
    expect(await report()).toEqual({ ok: true, crd: gadgets.name, dryRun: false, changed: false, followUp: [] });
    expect((await doctor(gadgets.name)).stdout).not.toContain('[detached]');
    await gadgets.patchCrd(() => ({ spec: { versions: gadgetCrd(gadgets.group, 'v2').spec.versions } }));
    await expectFinding(gadgets.name, /warning\[detached\].*\n +help: run `kubectl annotate crd/);
  });

  it('detaches only with the rights to read the objects, and to rewrite them if a version is not served', async () => {
    const gadgets = await installed({ versions: ['v1'] });
    const { name, group } = gadgets;
    const onCrd = { apiGroups: ['apiextensions.k8s.io'], resources: ['*'], verbs: ['get', 'patch'] };
    const onObjects = { apiGroups: [group], resources: ['gadgets'], verbs: ['get', 'list'] };
    const crdOnly = await kubeconfigWith(cluster, 'crd-only', [onCrd]);
    const readOnly = await kubeconfigWith(cluster, 'read-only', [onCrd, onObjects]);
    const lacking = (...verbs: string[]) => {
      const rights = verbs.map((verb) => `${verb} ${name} in all namespaces`).join('; ');
      return { code: 1, stderr: expect.stringContaining(`these credentials may not: ${rights}\n`) };
    };

    expect(await gadgets.run('detach', ['--yes', crdOnly])).toMatchObject(lacking('get', 'list'));
    await ok(gadgets.run('detach', ['--dry-run', readOnly]));
    await gadgets.patchVersions((v1) => [v1, { ...v1, name: 'v2', served: false, storage: false }]);
    expect(await gadgets.run('detach', ['--yes', readOnly])).toMatchObject(lacking('patch'));
    expect((await gadgets.crd()).spec.conversion.strategy).toBe('Webhook');
  });

  it('notes a webhook that one version does not need, and removes a stanza that others own', async () => {
    const gadgets = await installed({ versions: ['v1'] });
    expect(await doctor(gadgets.name)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('note[needless-webhook]'),
    });
    const { apiVersion, kind, spec } = await gadgets.crd();
    const part = { apiVersion, kind, metadata: { name: gadgets.name }, spec: { conversion: spec.conversion } };
    await ok(cluster.request('PATCH', `${CRDS_PATH}/${gadgets.name}?fieldManager=injector`, part, APPLY));
    await ok(gadgets.run('detach', ['--yes']));
    expect((await gadgets.crd()).spec.conversion).toEqual({ strategy: 'None' });
  });
});
