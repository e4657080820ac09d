import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, it, type TestContext } from 'vitest';
import { renew } from '../../src/attach/identity.js';
import { RECORD_ANNOTATION } from '../../src/attach/record.js';
import { crdPath, DETACHED_ANNOTATION } from '../../src/kube/names.js';
import { readCertificates } from '../../src/pki/inspect.js';
import { crdOf, integer, objectOf, struct, text } from '../support/schemas.js';
import { folder, spawnWebhook } from '../support/server.js';
import { runService } from './service.js';
import { describeCluster, freePort, until, useCluster } from './support.js';
import { widgetsPath } from './widgets.js';

const MILLISECONDS = "move('spec.timeout', 'spec.wait', duration('ms'))";
const SECONDS = "move('spec.timeout', 'spec.wait', duration('s'))";
const MISSPELT = "move('spec.timeout', 'spec.wiat', duration('s'))";
/** Longer than a replica waits before a refill that the Lease shows to be due. */
const QUIET = 4000;

describeCluster('a change of config', () => {
  const cluster = useCluster();

  /** A CRD of the test's own, and a proxy that spreads the apiserver's connections over its replicas. */
  async function createSite(name: string, { onTestFinished }: TestContext) {
    const group = `${name}.example.com`;
    const path = crdPath(`widgets.${group}`);
    const crdWith = (v2: Record<string, object>) =>
      crdOf('Widget', { v1: { spec: struct({ timeout: text }) }, v2: { spec: struct(v2) } }, { group });
    await cluster.installCrd(crdWith({ wait: integer }));
    const port = await freePort();
    const endpoints: { port: number; inService: boolean }[] = [];
    const proxy = await runService('127.0.0.1', port, endpoints);
    onTestFinished(() => void proxy.close());

    const certificates = await renew({}, '127.0.0.1', { certificate: 3_600_000, authority: 36_000_000 });
    const certDir = folder(certificates as Record<string, string>);
    const readCrd = async () => (await cluster.request('GET', path)).body;
    const readBundle = async () => atob((await readCrd()).spec.conversion.webhook.clientConfig.caBundle);

    async function start(steps: string, { kubeconfig = cluster.kubeconfig, certs = certDir, other = '' } = {}) {
      const config = `import { defineConversion, duration, move } from 'crdshift';
        export default [defineConversion({ name: 'widgets.${group}' }).between('v1', 'v2', ${steps}), ${other}];`;
      const flags = [`--url=https://127.0.0.1:${port}`, `--kubeconfig=${kubeconfig}`, `--cert-dir=${certs}`];
      const cwd = folder({ 'crdshift.config.ts': config });
      const webhook = await spawnWebhook(['--attach', '--drain-seconds=0', ...flags], { cwd });
      onTestFinished(() => webhook.stop().then(() => {}));
      const endpoint = { port: webhook.port, inService: false };
      endpoints.push(endpoint);
      return {
        ...webhook,
        endpoint,
        isReady: async () => (await webhook.probe('/readyz')).ok,
        linesWith: (words: string) => webhook.logs().filter(({ msg }) => msg.includes(words)),
        stop(signal: NodeJS.Signals) {
          endpoint.inService = false;
          return webhook.stop(signal);
        },
      };
    }

    async function serve(...args: Parameters<typeof start>) {
      const replica = await start(...args);
      await until(replica.isReady);
      replica.endpoint.inService = true;
      return replica;
    }

    const object = (version: string) => `${widgetsPath(group, version)}/a`;
    return {
      path,
      group,
      install: () => cluster.installCrd(crdWith({ wait: integer })),
      async uninstall() {
        await cluster.request('DELETE', path);
        await until(async () => (await cluster.request('GET', path)).code === 404);
      },
      start,
      serve,
      readCrd,
      readBundle,
      generation: async (): Promise<number> => (await readCrd()).metadata.generation,
      untilRefilled: () => until(async () => (await readBundle()).startsWith('# crdshift refilled')),
      setV2: (fields: Record<string, object>) =>
        cluster.request('PATCH', path, { spec: { versions: crdWith(fields).spec.versions } }),
      create: () =>
        cluster.request(
          'POST',
          widgetsPath(group, 'v1'),
          objectOf('Widget', 'v1', { spec: { timeout: '5m0s' } }, group),
        ),
      read: (version: string) => cluster.request('GET', object(version)),
      label: () => cluster.request('PATCH', object('v2'), { metadata: { labels: { a: 'b' } } }),
      cachedWait: async () =>
        (await cluster.request('GET', `${widgetsPath(group, 'v2')}?resourceVersion=0`)).body.items?.[0]?.spec.wait,
    };
  }

  /** A ServiceAccount that may change CRDs, and may use Leases while `leaseBinding` exists. */
  async function createAccount(name: string, { mayUseLease }: { mayUseLease: boolean }) {
    const rbac = '/apis/rbac.authorization.k8s.io/v1';
    const accounts = '/api/v1/namespaces/default/serviceaccounts';
    async function grant(role: string, apiGroup: string, resource: string) {
      const rules = [{ apiGroups: [apiGroup], resources: [resource], verbs: ['*'] }];
      await cluster.request('POST', `${rbac}/clusterroles`, { metadata: { name: role }, rules });
      await cluster.request('POST', `${rbac}/clusterrolebindings`, {
        metadata: { name: role },
        roleRef: { kind: 'ClusterRole', name: role },
        subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
      });
    }
    await cluster.request('POST', accounts, { metadata: { name } });
    await grant(`${name}-crds`, 'apiextensions.k8s.io', 'customresourcedefinitions');
    if (mayUseLease) await grant(`${name}-leases`, 'coordination.k8s.io', 'leases');

    const settings = JSON.parse(readFileSync(cluster.kubeconfig, 'utf8'));
    settings.users[0].user.token = (await cluster.request('POST', `${accounts}/${name}/token`, {})).body.status.token;
    const kubeconfig = join(folder({ kubeconfig: JSON.stringify(settings) }), 'kubeconfig');
    return { kubeconfig, leaseBinding: `${rbac}/clusterrolebindings/${name}-leases` };
  }

  describe.concurrent('on a real apiserver', () => {
    it('refills the cache once, after the last old replica, and not for a restart or a new CA', async (context) => {
      const { expect } = context;
      const site = await createSite('upgrade', context);
      const old = await site.serve(MILLISECONDS);
      await site.create();
      await until(async () => (await site.cachedWait()) === 300_000);
      expect(await site.readBundle()).toMatch(/^-----BEGIN/);

      const before = await site.generation();
      const replicas = await Promise.all([site.serve(SECONDS), site.serve(SECONDS)]);
      await sleep(QUIET);
      expect(await site.generation()).toBe(before);
      await old.stop('SIGTERM');
      await until(async () => (await site.cachedWait()) === 300);
      await site.label();
      expect((await site.read('v1')).body.spec).toEqual({ timeout: '5m0s' });

      await replicas[0].stop('SIGTERM');
      await site.serve(SECONDS);
      await sleep(QUIET);
      expect(await site.generation()).toBe(before + 1);

      const [line] = (await site.readBundle()).split('\n');
      const otherCa = await renew({}, '127.0.0.1', { certificate: 3_600_000, authority: 36_000_000 });
      await site.serve(SECONDS, { certs: folder(otherCa as Record<string, string>) });
      const bundle = await site.readBundle();
      expect([bundle.split('\n')[0], readCertificates(bundle).length]).toEqual([line, 2]);
      expect(JSON.parse((await site.readCrd()).metadata.annotations[RECORD_ANNOTATION]).cached).toHaveLength(1);
    });

    it('refills it after a config that came and was killed while ours ran', async (context) => {
      const site = await createSite('killed', context);
      const ours = await site.serve(SECONDS);
      const before = await site.generation();
      await (await site.serve(MILLISECONDS)).stop('SIGKILL');
      await site.untilRefilled();
      context.expect(await site.generation()).toBe(before + 1);
      await until(async () => /^crdshift_cache_refills_total\{.*\} 1$/m.test(await ours.metrics()));
    });

    it('serves and refills without the right to the Lease, and says so once', async (context) => {
      const site = await createSite('no-lease', context);
      const { kubeconfig } = await createAccount('no-lease', { mayUseLease: false });
      await (await site.serve(MILLISECONDS, { kubeconfig })).stop('SIGTERM');
      const before = await site.generation();
      const replica = await site.serve(SECONDS, { kubeconfig });
      await site.untilRefilled();
      context.expect(await site.generation()).toBe(before + 1);
      context.expect(replica.linesWith('serving without announcing')).toHaveLength(1);
      context.expect(await replica.metrics()).toContain('crdshift_attach_errors_total 0');
    });

    it('notices the signs of a replica that keeps no record, and no others', async (context) => {
      const { expect } = context;
      const site = await createSite('unrecorded', context);
      const { kubeconfig, leaseBinding } = await createAccount('unrecorded', { mayUseLease: true });
      const readRecord = async () => (await site.readCrd()).metadata.annotations?.[RECORD_ANNOTATION] ?? '';
      async function rewriteBundle(fieldManager: string) {
        const clientConfig = { caBundle: btoa(`${await site.readBundle()}\n`) };
        const patch = { spec: { conversion: { webhook: { clientConfig } } } };
        await cluster.request('PATCH', `${site.path}?fieldManager=${fieldManager}`, patch);
      }

      const first = await site.serve(SECONDS, { kubeconfig });
      await rewriteBundle('somebody-else');
      await sleep(QUIET);
      const clean = await readRecord();
      expect(clean).not.toContain('unknown');
      const restoreRecord = () =>
        cluster.request('PATCH', site.path, { metadata: { annotations: { [RECORD_ANNOTATION]: clean } } });

      // A rollback to the first release's chart takes the Lease away.
      await cluster.request('DELETE', leaseBinding);
      await until(() => first.linesWith('serving without announcing').length > 0);
      await first.stop('SIGTERM');
      expect(await readRecord()).toContain('unknown');

      // The first release writes the caBundle under crdshift's name, and leaves the record as it is.
      await restoreRecord();
      await rewriteBundle('crdshift');
      const second = await site.serve(SECONDS);
      expect(await readRecord()).toContain('unknown');

      // After an upgrade from it there is no record, and so even a misspelt config is not new.
      await second.stop('SIGTERM');
      await cluster.request('PATCH', site.path, { metadata: { annotations: null } });
      await site.serve(MISSPELT);
      expect(await readRecord()).toContain('unknown');
    });

    it('holds a misspelt move back when its CRD comes later, and while that CRD is created again', async (context) => {
      const { expect } = context;
      const site = await createSite('late', context);
      await site.uninstall();
      const replica = await site.serve(MISSPELT);
      await site.install();
      await until(async () => !(await replica.isReady()));
      expect(await site.generation()).toBe(1);

      await site.uninstall();
      await sleep(QUIET);
      expect(await replica.isReady()).toBe(false);
      await site.install();
      await site.setV2({ wiat: integer });
      await until(replica.isReady);
    });

    it('does not hold back a restart for a second CRD that came meanwhile, nor refill the first', async (context) => {
      const [site, second] = await Promise.all([createSite('first', context), createSite('second', context)]);
      const withSecond = (steps: string) => ({
        other: `defineConversion({ name: 'widgets.${second.group}' }).between('v1', 'v2', ${steps})`,
      });
      await second.uninstall();
      await (await site.serve(SECONDS, withSecond(SECONDS))).stop('SIGTERM');
      const before = await site.generation();
      await (await site.serve(SECONDS, withSecond(MISSPELT))).stop('SIGTERM');

      await second.install();
      await site.serve(SECONDS, withSecond(MISSPELT));
      await sleep(QUIET);
      context.expect(await site.generation()).toBe(before);
    });

    it('does not hold back a replica that already converts for a CRD that it has left alone', async (context) => {
      const site = await createSite('left-alone', context);
      const annotate = (value: string | null) =>
        cluster.request('PATCH', site.path, { metadata: { annotations: { [DETACHED_ANNOTATION]: value } } });
      await (await site.serve(SECONDS)).stop('SIGTERM');
      await annotate('true');
      const replica = await site.serve(MISSPELT);
      await annotate(null);
      await site.untilRefilled();
      context.expect(replica.linesWith('held back')).toEqual([]);
    });

    it('holds a misspelt move back until the CRD has the field, and never after it has served', async (context) => {
      const { expect } = context;
      const site = await createSite('misspelt', context);
      const old = await site.serve(SECONDS);
      await site.create();
      await old.stop('SIGTERM');
      const before = await site.readCrd();

      const held = await site.start(MISSPELT);
      held.endpoint.inService = true;
      await until(() => held.linesWith('held back').length > 0);
      await until(async () => (await site.read('v2')).text.includes('is held back: v2 has no field spec.wiat'));
      const probe = await held.probe('/readyz');
      expect([probe.status, await probe.text()]).toEqual([503, expect.stringContaining('did you mean spec.wait?')]);
      expect(await held.metrics()).toContain('crdshift_config_held_back 1');
      expect(await site.readCrd()).toEqual(before);

      await site.setV2({ wiat: integer });
      await until(held.isReady);
      expect((await site.read('v2')).body.spec).toEqual({ wiat: 300 });

      await site.setV2({ wait: integer });
      await until(async () => /^crdshift_config_mismatches\{.*\} 1$/m.test(await held.metrics()));
      const restarted = await site.serve(MISSPELT);
      expect([await held.isReady(), restarted.linesWith('held back')]).toEqual([true, []]);
    });
  });
});
