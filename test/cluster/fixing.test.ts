import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { crdPath } from '../../src/kube/names.js';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { entriesOf } from '../remainder/support.js';
import { crdOf, integer, listMap, objectOf, struct, text } from '../support/schemas.js';
import { folder } from '../support/server.js';
import { kubeconfigWith, ok, runHere } from './lifecycle.js';
import { APPLY, describeCluster, RELEASE, until, useCluster } from './support.js';
import { registerGuard, useWebhooks } from './webhook.js';

type Specs = Record<string, Record<string, object>>;

const RENAMED: Specs = {
  v1: {
    size: integer,
    timeout: text,
    mode: { ...text, default: 'fast' },
    tier: { ...text, default: 'gold' },
    ports: listMap('name', { load: integer }),
  },
  v2: { replicas: integer, seconds: integer, colour: text, tier: text, ports: listMap('name', { weight: integer }) },
};
const RESPELLING = "move('spec.timeout', 'spec.seconds', duration('s'))";
const CORRECTED = `${RESPELLING}, move('spec.size', 'spec.replicas'), move('spec.ports[].load', 'spec.ports[].weight'),
  move('status.phase1', 'status.phase2')`;

describeCluster('values that were saved under an earlier config or CRD', () => {
  const cluster = useCluster();
  const serve = useWebhooks(cluster);

  /** A CRD of its own. `edges` has the text of the steps between each version and the next. */
  async function install(label: string, specs: Specs, storage: string, edges: string[]) {
    const group = `${label}.example.com`;
    const name = `widgets.${group}`;
    const path = (version: string, object = 'a') => `/apis/${group}/${version}/namespaces/default/widgets/${object}`;
    let config = '';

    function configure(steps: string[]): string {
      const chain = steps.map((each, index) => `.between('v${index + 1}', 'v${index + 2}', ${each})`).join('');
      const file = join(folder(), 'crdshift.config.mjs');
      const imports = "import { defineConversion, duration, move } from 'crdshift';";
      writeFileSync(file, `${imports} export default defineConversion({ name: '${name}' })${chain};`);
      return file;
    }

    /** Starts a webhook with its guard, and waits until the apiserver calls it. */
    async function deploy(steps: string[], next = specs, stored = storage) {
      const parts = Object.entries(next).map(([version, fields]) => [
        version,
        { spec: struct(fields), status: struct({ [`phase${version.slice(1)}`]: text }) },
      ]);
      const crd = crdOf('Widget', Object.fromEntries(parts), { group, storage: stored });
      config = configure(steps);
      const [conversion] = await loadConfig(config);
      const webhook = await serve({ ...conversion!, options: { ...conversion!.options, crd } }, [crd]);
      const other = Object.keys(next).find((version) => version !== stored)!;
      const probe = objectOf('Widget', other, { metadata: { name: 'probe' } }, group);
      await until(async () => {
        await cluster.request('POST', `${path(other, '')}?dryRun=All`, probe);
        return (await webhook.metrics()).includes('crdshift_reviews_total{');
      });
      if (RELEASE >= 30) await registerGuard(cluster, crd, webhook);
    }

    async function changeVersions(change: (version: any) => object | never[]) {
      const { spec } = (await cluster.request('GET', crdPath(name))).body;
      await ok(cluster.request('PATCH', crdPath(name), { spec: { versions: spec.versions.flatMap(change) } }));
    }

    const run = (command: string, ...args: string[]) =>
      runHere(command, [name, `--kubeconfig=${cluster.kubeconfig}`, ...args]);
    await deploy(edges);
    return {
      path,
      configure,
      deploy,
      changeVersions,
      run,
      get: async (version: string, object = 'a') => (await ok(cluster.request('GET', path(version, object)))).body,
      apply: (manager: string, version: string, object: string, parts: object) => {
        const body = objectOf('Widget', version, { metadata: { name: object.split('/')[0] }, ...parts }, group);
        return cluster.request('PATCH', `${path(version, object)}?fieldManager=${manager}`, body, APPLY);
      },
      etcd: () => cluster.listEtcd(`/registry/${group}/`),
      migrate: async (...args: string[]) =>
        JSON.parse((await ok(run('migrate', '--settle=0s', '--json', ...args))).stdout),
      retire: (...args: string[]) => run('retire', '--yes', '--settle=200ms', `--config=${config}`, ...args),
      /** The objects of each finding about saved values. */
      doctor: async (...args: string[]) => {
        const { findings } = JSON.parse((await run('doctor', '--json', ...args)).stdout).crds[0];
        const named = findings.filter(({ affected }: any) => affected);
        const lines = ({ affected }: any) =>
          affected.objects.map((each: any) => `${each.object}: ${each.reason}`).sort();
        return Object.fromEntries(named.map((finding: any) => [finding.code, lines(finding)]));
      },
    };
  }

  /** `a` has values that the corrected config maps. `healthy` has a respelling, a hidden field, and no default of v1. */
  async function corrected(label: string) {
    const widgets = await install(label, RENAMED, 'v2', [RESPELLING]);
    await ok(widgets.apply('alice', 'v1', 'a', { spec: { size: 5, ports: [{ name: 'web', load: 2 }] } }));
    await ok(widgets.apply('operator', 'v1', 'a/status', { status: { phase1: 'Up' } }));
    await ok(widgets.apply('bob', 'v2', 'healthy', { spec: { colour: 'red' } }));
    await ok(widgets.apply('alice', 'v1', 'healthy', { spec: { timeout: '300s' } }));
    await ok(cluster.request('PATCH', widgets.path('v2', 'healthy'), { spec: { tier: null } }));
    return widgets;
  }
  const FIXED = { spec: { replicas: 5, ports: [{ name: 'web', weight: 2 }] }, status: { phase2: 'Up' } };

  it('doctor names them and migrate fixes them, keeping every owner', async () => {
    const widgets = await corrected('fix');
    await ok(widgets.apply('bob', 'v2', 'b', { spec: { colour: 'blue' } }));
    expect(await widgets.doctor()).toEqual({});
    await widgets.deploy([CORRECTED]);
    const before = await widgets.etcd();
    const owners = (await widgets.get('v2')).metadata.managedFields;

    expect(await widgets.doctor()).toEqual({
      'outdated-remainder': ['default/a: spec.ports[].weight of v2, spec.replicas of v2, status.phase2 of v2'],
    });
    const reader = await kubeconfigWith(cluster, 'reader', [
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
    ]);
    expect(await widgets.doctor(reader)).toEqual({
      'not-checked': [
        'default/a: these credentials may not patch it',
        'default/healthy: these credentials may not patch it',
      ],
    });
    expect(await widgets.migrate('--dry-run')).toMatchObject({ objects: 3, fixed: 1 });
    expect(await widgets.etcd()).toEqual(before);

    expect(await widgets.migrate()).toMatchObject({ fixed: 1, trimmed: [] });
    expect(await widgets.get('v2')).toMatchObject({ ...FIXED, metadata: { managedFields: owners } });
    const changed = [...(await widgets.etcd())].filter(([key, stored]) => stored !== before.get(key));
    expect(changed.map(([key]) => key.split('/').at(-1))).toEqual(['a']);
    expect((await widgets.apply('intruder', 'v2', 'a', { spec: { replicas: 6 } })).text).toMatch(/conflict.*alice/);
    expect(await widgets.doctor()).toEqual({});
    expect(await widgets.migrate()).toMatchObject({ fixed: 0 });
  });

  it('a backported field is fixed, also with a default, and nobody comes to own the defaults', async () => {
    const v2 = { size: integer, colour: text, zone: text, grace: { ...text, default: '1h' } };
    const widgets = await install('backport', { v1: { size: integer }, v2 }, 'v1', ['']);
    await ok(widgets.apply('alice', 'v2', 'a', { spec: { colour: 'red', zone: 'eu' } }));
    const v1 = { size: integer, colour: text, zone: { ...text, default: 'us' } };
    await widgets.deploy([''], { v1, v2: { ...v2, retries: { ...integer, default: 3 } } });

    expect(await widgets.doctor()).toEqual({ 'outdated-remainder': ['default/a: spec.colour of v1, spec.zone of v1'] });
    expect(await widgets.migrate()).toMatchObject({ fixed: 1 });
    const { spec, metadata } = await widgets.get('v1');
    expect(spec).toEqual({ colour: 'red', zone: 'eu' });
    expect(metadata.managedFields.map(({ manager }: any) => manager)).toEqual(['alice']);
  });

  it('neither a busy writer nor an old stored version makes a healthy object look outdated', async () => {
    const widgets = await corrected('busy');
    await widgets.deploy([CORRECTED]);
    let isWriting = true;
    const writer = (async () => {
      for (let count = 0; isWriting; count++) {
        await cluster.request('PATCH', widgets.path('v2', 'healthy'), { spec: { tier: count % 2 ? null : 'silver' } });
        await cluster.request('PATCH', widgets.path('v2'), { metadata: { labels: { count: `${count}` } } });
      }
    })();
    try {
      const found = await widgets.doctor();
      expect(found).toEqual({ 'outdated-remainder': [expect.stringMatching(/^default\/a: /)] });
      expect(await widgets.migrate()).toMatchObject({ fixed: 1 });
    } finally {
      isWriting = false;
      await writer;
    }
    expect(await widgets.get('v2')).toMatchObject(FIXED);

    // This edit overtakes the entry that holds the spelling, and the next write will drop it.
    await ok(cluster.request('PATCH', widgets.path('v1', 'healthy'), { spec: { timeout: '300s' } }));
    await ok(cluster.request('PATCH', widgets.path('v2', 'healthy'), { spec: { seconds: 7 } }));
    await widgets.deploy([CORRECTED], RENAMED, 'v1');
    expect(await widgets.doctor()).toEqual({});
  });

  it('retire fixes first, also when the version is no longer served, and says so in its plan', async () => {
    const widgets = await corrected('unserved');
    await ok(cluster.request('DELETE', widgets.path('v2', 'healthy')));
    const early = await widgets.retire('v1', `--config=${widgets.configure([CORRECTED])}`);
    expect(early.stderr).toMatch(/default\/a: the webhook and the config disagree on .*spec.replicas of v2/);

    await widgets.deploy([CORRECTED]);
    await widgets.changeVersions((version) => ({ ...version, served: version.name !== 'v1' }));
    await until(async () => (await cluster.request('GET', widgets.path('v1'))).code === 404);
    expect(await widgets.doctor()).toEqual({ 'not-checked': [expect.stringContaining('spec.size of v1')] });
    const before = await widgets.etcd();
    const { plan, fixed, dropped } = JSON.parse((await ok(widgets.retire('v1', '--dry-run', '--json'))).stdout);
    expect([fixed, dropped.count]).toEqual([1, 0]);
    expect(plan.join('\n')).toMatch(/serve v1 again.*\nfix 1 object.*\n(deny new .*\n)?stop serving v1/);
    expect(await widgets.etcd()).toEqual(before);

    await ok(widgets.retire('v1'));
    const object = await widgets.get('v2');
    expect(object).toMatchObject(FIXED);
    expect(entriesOf(object)).toEqual({});
    expect((await widgets.apply('intruder', 'v2', 'a', { spec: { replicas: 6 } })).text).toMatch(/conflict.*alice/);
  });

  it('retire keeps the value of a middle version, and names it while that version is missing from the CRD', async () => {
    const specs = { v1: { size: integer }, v2: { replicas: integer }, v3: { colour: text } };
    const widgets = await install('middle', specs, 'v1', ['', '']);
    await ok(widgets.apply('alice', 'v2', 'a', { spec: { replicas: 5 } }));
    await ok(widgets.apply('bob', 'v3', 'a', { spec: { colour: 'red' } }));
    const edges = ["move('spec.size', 'spec.replicas')", ''];
    await widgets.deploy(edges, { v1: specs.v1, v3: specs.v3 });
    expect((await widgets.retire('v2')).stderr).toMatch(/default\/a: spec.replicas\n +help: add v2 back to the CRD/);

    await widgets.deploy(edges);
    await ok(widgets.retire('v2'));
    expect([(await widgets.get('v1')).spec, (await widgets.get('v3')).spec]).toEqual([{ size: 5 }, { colour: 'red' }]);
    expect((await widgets.apply('intruder', 'v1', 'a', { spec: { size: 6 } })).text).toMatch(/conflict.*alice/);
    expect(await widgets.doctor()).toEqual({});
  });

  it("migrate does not write back the apiserver's cache of an earlier config's conversions", async () => {
    const config = ((globalThis as any).changingConfig = { isCorrected: false });
    const steps = `{
      forward: ({ spec: { size, millis } = {}, ...rest }) => globalThis.changingConfig.isCorrected
        ? { ...rest, spec: { replicas: size, wait: millis && millis / 1000 } }
        : { ...rest, spec: { wait: millis } },
      backward: ({ spec: { replicas, wait } = {}, ...rest }) => globalThis.changingConfig.isCorrected
        ? { ...rest, spec: { size: replicas, millis: wait && wait * 1000 } }
        : { ...rest, spec: { millis: wait } },
    }`;
    const specs = { v1: { size: integer, millis: integer }, v2: { replicas: integer, wait: integer } };
    const widgets = await install('cache', specs, 'v2', [steps]);
    await ok(widgets.apply('alice', 'v1', 'a', { spec: { size: 5, millis: 3000 } }));
    await until(async () => (await cluster.request('GET', `${widgets.path('v1')}?resourceVersion=0`)).body.spec);
    config.isCorrected = true;

    const { stderr } = await widgets.run('migrate', '--settle=0s', '--patience=0s');
    expect(stderr).toContain("default/a: the apiserver's cache of v1 holds it as an earlier config converted it");
    await ok(cluster.request('PATCH', widgets.path('v2'), { metadata: { labels: { touched: 'yes' } } }));
    expect(await widgets.migrate()).toMatchObject({ fixed: 1 });
    expect((await widgets.get('v2')).spec).toEqual({ replicas: 5, wait: 3000 });
  });

  it('retire goes by what the apiserver answers, and stops before a write that admission would strip', async () => {
    const specs = { v1: { size: integer }, v2: { size: integer, colour: text } };
    const widgets = await install('mutated', specs, 'v2', ['']);
    await ok(widgets.apply('alice', 'v2', 'a', { spec: { size: 1, colour: 'red' } }));

    const authority = await issueAuthority('admission');
    const server = createServer(await issueCertificate(authority, ['127.0.0.1']), (request, reply) => {
      void json(request).then((review: any) => {
        const patch = btoa(JSON.stringify([{ op: 'remove', path: '/spec/colour' }]));
        const response = { uid: review.request.uid, allowed: true, patchType: 'JSONPatch', patch };
        reply.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response }));
      });
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const webhook = {
      name: 'strip.example.com',
      clientConfig: {
        url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
        caBundle: btoa(authority.cert),
      },
      rules: [{ apiGroups: ['mutated.example.com'], apiVersions: ['v2'], resources: ['*'], operations: ['UPDATE'] }],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    const configurations = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
    await ok(cluster.request('POST', configurations, { metadata: { name: 'strip' }, webhooks: [webhook] }));
    await until(async () => !(await cluster.request('PATCH', `${widgets.path('v2')}?dryRun=All`, {})).body.spec.colour);

    expect((await widgets.retire('v1')).stderr).toMatch(/default\/a: .*the write would lose spec.colour of v2/);
    expect((await widgets.get('v2')).spec).toEqual({ size: 1, colour: 'red' });
  });

  it('overruled and unreachable values are named, and stop retire and detach', async () => {
    const specs = { v1: { size: integer }, v2: { replicas: integer }, v3: { colour: text } };
    const widgets = await install('overruled', specs, 'v2', ['', '']);
    await ok(widgets.apply('alice', 'v1', 'a', { spec: { size: 5 } }));
    await ok(widgets.apply('bob', 'v2', 'a', { spec: { replicas: 7 } }));
    const orphan = objectOf(
      'Widget',
      'v3',
      { metadata: { name: 'b' }, spec: { colour: 'red' } },
      'overruled.example.com',
    );
    await ok(cluster.request('POST', widgets.path('v3', ''), orphan));
    await ok(cluster.request('PATCH', widgets.path('v2', 'b'), { metadata: { managedFields: [{}] } }));
    await widgets.deploy(["move('spec.size', 'spec.replicas')"], { v1: specs.v1, v2: specs.v2 });

    expect(await widgets.doctor()).toEqual({
      'overruled-value': ['default/a: spec.size of v1'],
      'unreachable-remainder': ['default/b: spec.colour of v3'],
    });
    const before = await widgets.etcd();
    const { stderr } = await widgets.retire('v1');
    expect(stderr).toMatch(
      /data-loss.*\n +default\/a: spec.size of v1 \(overruled\)\n +default\/b: spec.colour of v3\n/,
    );
    expect(await widgets.etcd()).toEqual(before);

    await widgets.changeVersions((version) => (version.name === 'v1' ? [] : version));
    expect((await widgets.run('detach', '--yes')).stderr).toMatch(/data-loss.*default\/b: spec.colour of v3/s);
  });

  it('retire takes the webhook for what it is, when the storage version has changed and nothing is migrated', async () => {
    const v2 = { zone: text, ports: listMap('name', { weight: integer }) };
    const spec = { zone: 'eu', ports: [{ name: 'web', weight: 2 }] };
    const widgets = await install('flipped', { v1: { ports: listMap('name', {}) }, v2 }, 'v1', ['']);
    await ok(widgets.apply('alice', 'v2', 'a', { spec }));
    await widgets.deploy([''], { v1: v2, v2 }, 'v2');

    await ok(widgets.retire('v1'));
    expect((await widgets.get('v2')).spec).toEqual(spec);
  });

  it('every field that would be dropped is named, and only a terminal gets a shortened list', async () => {
    const names = Array.from({ length: 100 }, (_, index) => `field${index}`);
    const specs = { v1: Object.fromEntries(names.map((name) => [name, text])), v2: { size: integer } };
    const widgets = await install('many', specs, 'v2', ['']);
    await ok(widgets.apply('alice', 'v1', 'a', { spec: Object.fromEntries(names.map((name) => [name, 'x'])) }));

    const { stdout, stderr } = await widgets.retire('v1', '--json');
    const [{ reason }] = JSON.parse(stdout).error.affected.objects;
    expect(reason.split(', ').sort()).toEqual(names.map((name) => `spec.${name}`).sort());
    expect(stderr).toContain('... (--json has the rest)');
  });

  it('what a new middle version carries for the one beyond it is neither a fault nor a loss', async () => {
    const v1 = { ports: listMap('name', {}) };
    const v3 = { limits: struct({ cpu: text }), ports: listMap('name', { weight: integer }) };
    const spec = { limits: { cpu: '1' }, ports: [{ name: 'web', weight: 2 }] };
    const widgets = await install('beyond', { v1, v3 }, 'v1', ['', '']);
    await ok(widgets.apply('alice', 'v3', 'a', { spec }));
    await widgets.deploy(['', ''], { v1, v2: v1, v3 });

    expect(await widgets.doctor()).toEqual({});
    await ok(widgets.retire('v2'));
    expect((await widgets.get('v3')).spec).toEqual(spec);
  });

  it.skipIf(RELEASE < 30)('--drop-data names what it drops for a refusal that no dry run could show', async () => {
    const widgets = await install('denied', { v1: { size: integer }, v2: { replicas: integer } }, 'v2', ['']);
    await ok(widgets.apply('alice', 'v1', 'a', { spec: { size: 5 } }));
    await widgets.deploy(["move('spec.size', 'spec.replicas')"]);
    const rule = { apiGroups: ['denied.example.com'], apiVersions: ['v1'], resources: ['*'], operations: ['UPDATE'] };
    const create = (plural: string, spec: object) =>
      ok(
        cluster.request('POST', `/apis/admissionregistration.k8s.io/v1/${plural}`, {
          metadata: { name: 'no-v1' },
          spec,
        }),
      );
    await create('validatingadmissionpolicies', {
      matchConstraints: { matchPolicy: 'Exact', resourceRules: [rule] },
      validations: [{ expression: 'false' }],
    });
    await create('validatingadmissionpolicybindings', { policyName: 'no-v1', validationActions: ['Deny'] });
    await until(async () => (await cluster.request('PATCH', `${widgets.path('v1')}?dryRun=All`, {})).code === 422);
    await widgets.changeVersions((version) => ({ ...version, served: version.name !== 'v1' }));
    await until(async () => (await cluster.request('GET', widgets.path('v1'))).code === 404);

    expect((await widgets.retire('v1')).stderr).toContain('only a write through v1 keeps its saved values');
    expect((await ok(widgets.retire('v1', '--drop-data'))).stderr).toContain('Dropping spec.size of default/a');
  });

  it('a carried value is named, counts as lost, and is fixed once it fits', async () => {
    const specs = { v1: { size: integer, note: text }, v2: { size: integer } };
    const widgets = await install('carried', specs, 'v2', ['']);
    await ok(widgets.apply('alice', 'v1', 'a', { spec: { size: 1, note: 'kept' } }));
    await widgets.deploy([''], { ...specs, v1: { size: integer, note: integer } }, 'v1');
    expect(await widgets.migrate('--settle=200ms')).toMatchObject({ fixed: 0 });

    expect(await widgets.doctor()).toEqual({ 'carried-value': ['default/a: spec.note of v1'] });
    expect((await widgets.retire('v2')).stderr).toContain('default/a: spec.note of v1 (carried)');

    await widgets.deploy([''], specs, 'v1');
    expect(await widgets.migrate()).toMatchObject({ fixed: 1 });
    expect((await widgets.get('v1')).spec).toEqual({ size: 1, note: 'kept' });
    expect(await widgets.doctor()).toEqual({});
  });
});
