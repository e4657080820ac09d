import { describe, expect, it, onTestFinished } from 'vitest';
import { renew } from '../../src/attach/identity.js';
import { PHASES } from '../../src/guard/webhooks.js';
import { configurationPath } from '../../src/kube/guard.js';
import { crdPath, DETACHED_ANNOTATION } from '../../src/kube/names.js';
import { readCertificates } from '../../src/pki/inspect.js';
import { folder, spawnWebhook } from '../support/server.js';
import { kubeconfigWith, ok, runHere } from './lifecycle.js';
import { describeCluster, freePort, JSON_PATCH, RELEASE, until, useCluster } from './support.js';
import { widget, widgetConfig, widgetCrd, widgetsPath } from './widgets.js';

describeCluster('serve --attach --url', () => {
  const cluster = useCluster();
  const CRD_RULE = { apiGroups: ['apiextensions.k8s.io'], resources: ['*'], verbs: ['*'] };

  async function createSite(label: string, versions = ['v1', 'v2']) {
    const group = `${label}.example.com`;
    const name = `widgets.${group}`;
    const port = await freePort();
    const cwd = folder({ 'crdshift.config.ts': widgetConfig(group) });
    const admin = `--kubeconfig=${cluster.kubeconfig}`;
    const paths = PHASES.map((phase) => configurationPath(phase, `crdshift.${name}`));
    const read = () => Promise.all(paths.map(async (path) => (await cluster.request('GET', path)).body));
    const count = async () => (await read()).filter(({ webhooks }) => webhooks).length;
    const run = (command: string, ...args: string[]) => runHere(command, [name, admin, ...args]);
    const { metadata } = await cluster.installCrd(widgetCrd(group, versions));
    const stripAnnotations = () =>
      cluster.request('PATCH', `${widgetsPath(group, 'v1')}/a?dryRun=All`, { metadata: { annotations: null } });

    async function serve(...flags: string[]) {
      const address = [`--url=https://127.0.0.1:${port}`, `--port=${port}`];
      const webhook = await spawnWebhook(['--attach', '--drain-seconds=0', ...address, admin, ...flags], { cwd });
      onTestFinished(() => webhook.stop().then(() => {}));
      await until(async () => (await webhook.probe('/readyz')).ok);
      return { ...webhook, linesWith: (words: string) => webhook.logs().filter(({ msg }) => msg.includes(words)) };
    }
    return {
      name,
      uid: metadata.uid,
      paths,
      read,
      count,
      run,
      serve,
      stripAnnotations,
      seed: () =>
        ok(cluster.request('POST', widgetsPath(group, 'v2'), { ...widget(group, 'v2', 'a'), spec: { colour: 'red' } })),
      isGuarded: async () => (await ok(stripAnnotations())).body.metadata.annotations !== undefined,
      findings: async (...args: string[]) =>
        JSON.parse((await run('doctor', '--json', ...args)).stdout).crds[0].findings.filter(({ code, message }) =>
          `${code} ${message}`.includes('guard'),
        ),
    };
  }

  it.skipIf(RELEASE >= 30)('registers no guard before 1.30, and says what is unprotected', async () => {
    const site = await createSite('old');
    const server = await site.serve();
    await site.seed();
    expect(await site.count()).toBe(0);
    expect(server.linesWith('needs Kubernetes 1.30')).toMatchObject([{ msg: expect.stringContaining('erases') }]);
    expect(await site.findings()).toMatchObject([{ code: 'unguarded', help: expect.stringContaining('1.30') }]);
  });

  describe.skipIf(RELEASE < 30)('from 1.30', () => {
    it('registers the guard before it is ready, keeps it right, and leaves it behind', async () => {
      const site = await createSite('kept');
      const server = await site.serve();
      await site.seed();
      expect(await site.isGuarded()).toBe(true);
      const registered = await site.read();
      for (const { metadata } of registered) {
        expect(metadata).toMatchObject({ generation: 1, ownerReferences: [{ name: site.name, uid: site.uid }] });
      }
      expect(await site.findings()).toEqual([]);

      const webhooks = async () => JSON.stringify((await site.read()).map((each) => each.webhooks));
      const before = await webhooks();
      const changes = [
        { op: 'add', path: '/webhooks/0/objectSelector', value: { matchLabels: { a: 'b' } } },
        { op: 'remove', path: '/webhooks/1/clientConfig/caBundle' },
      ];
      await ok(cluster.request('PATCH', site.paths[0]!, changes, JSON_PATCH));
      await ok(cluster.request('DELETE', site.paths[1]!));
      await until(async () => (await webhooks()) === before);
      // The server logs a write after the apiserver has stored it.
      await until(() => server.linesWith('the guard').length >= 4);
      expect(server.linesWith('the guard')).toHaveLength(4);

      await server.stop('SIGTERM');
      expect((await site.stripAnnotations()).text).toContain('failed calling webhook');
      expect(await site.findings()).toMatchObject([{ severity: 'error', code: 'guard-unreachable' }]);
      const patchCrd = (patch: object) => cluster.request('PATCH', `${crdPath(site.name)}?dryRun=All`, patch);
      expect((await patchCrd({ spec: { conversion: null } })).body.message).toContain('webhook "stanza.crdshift.io"');
      await ok(patchCrd({ metadata: { labels: { a: 'b' } } }));

      // A new CA is added beside the old, which another replica may still need.
      const files = await renew({}, '127.0.0.1', { certificate: 3_600_000, authority: 36_000_000 });
      const next = await site.serve(`--cert-dir=${folder(files as Record<string, string>)}`);
      expect(await site.isGuarded()).toBe(true);
      for (const { clientConfig } of (await site.read()).flatMap((each) => each.webhooks)) {
        expect(readCertificates(atob(clientConfig.caBundle))).toHaveLength(2);
      }

      const mark = (value: string | null) =>
        ok(
          cluster.request('PATCH', crdPath(site.name), { metadata: { annotations: { [DETACHED_ANNOTATION]: value } } }),
        );
      await mark('true');
      await until(async () => (await site.count()) === 0);
      await mark(null);
      await until(async () => (await site.count()) === 2);

      await next.stop('SIGTERM');
      await site.serve('--no-guard');
      expect(await site.count()).toBe(0);
      expect(await site.isGuarded()).toBe(false);
      expect(await site.findings()).toMatchObject([
        { severity: 'note', code: 'unguarded', message: expect.stringContaining('erases hidden fields') },
      ]);
    });

    it.each([
      ['read', [], 'cannot register the guard'],
      ['write', ['get', 'list', 'watch'], 'cannot patch resource "mutatingwebhookconfigurations"'],
    ])('is ready without the right to %s the configurations, and says so', async (right, verbs, words) => {
      const site = await createSite(`no-${right}`);
      const rules = verbs.length > 0 ? [{ apiGroups: ['admissionregistration.k8s.io'], resources: ['*'], verbs }] : [];
      const kubeconfig = await kubeconfigWith(cluster, `no-${right}`, [CRD_RULE, ...rules]);
      const server = await site.serve(kubeconfig);
      await site.seed();
      expect(server.linesWith(words)).not.toEqual([]);
      expect(await site.count()).toBe(0);
      expect(await site.findings(kubeconfig)).toMatchObject([
        { severity: 'note', code: right === 'read' ? 'not-checked' : 'unguarded' },
      ]);
    });

    it('leaves a guard that retire deletes, if it was killed just after it detached the CRD', async () => {
      const site = await createSite('killed', ['v2']);
      await (await site.serve()).stop('SIGTERM');
      const spec = { conversion: { strategy: 'None', webhook: null } };
      const metadata = { annotations: { [DETACHED_ANNOTATION]: 'true' } };
      await ok(cluster.request('PATCH', crdPath(site.name), { metadata, spec }));
      const retire = async (flag: string) => (await ok(site.run('retire', 'v1', '--dependents=none', flag))).stdout;
      expect(await retire('--dry-run')).toContain('1. delete the webhook configurations');
      expect(await site.count()).toBe(2);
      expect(await retire('--yes')).toContain('Delete spec.conversion');
      expect(await site.count()).toBe(0);
      expect(await retire('--yes')).toContain('no trace');
    });

    it('leaves a guard that doctor names once it is stale, and that detach deletes', async () => {
      const site = await createSite('stale', ['v1']);
      await (await site.serve()).stop('SIGTERM');
      const conversion = { webhook: { clientConfig: { url: `https://127.0.0.1:${await freePort()}/convert` } } };
      await ok(cluster.request('PATCH', crdPath(site.name), { spec: { conversion } }));
      const stale = {
        severity: 'warning',
        code: 'stale-guard',
        help: expect.stringContaining(`crdshift.${site.name}`),
      };
      expect(await site.findings()).toMatchObject([stale]);

      await ok(site.run('detach', '--dry-run'));
      const limited = await kubeconfigWith(cluster, 'limited', [
        CRD_RULE,
        { apiGroups: ['stale.example.com'], resources: ['*'], verbs: ['*'] },
      ]);
      expect((await ok(site.run('detach', '--yes', limited))).stdout).toContain('may not delete the guard');
      expect(await site.count()).toBe(2);
      expect((await ok(site.run('detach', '--yes'))).stdout).toContain('Removed the guard');
      expect([await site.count(), await site.findings()]).toEqual([0, []]);

      await ok(cluster.request('PATCH', crdPath(site.name), { metadata: { annotations: null } }));
      await (await site.serve()).stop('SIGTERM');
      expect(await site.count()).toBe(2);
      await ok(site.run('detach', '--yes'));
      expect(await site.count()).toBe(0);
    });
  });
});
