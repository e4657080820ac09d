import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { renew } from '../../../src/attach/identity.js';
import { configurationPath } from '../../../src/kube/guard.js';
import { crdPath } from '../../../src/kube/names.js';
import { parseYaml } from '../../../src/yaml/text.js';
import { crdshift, folder, spawnWebhook } from '../../support/server.js';
import { fromRoot } from '../../support/shared.js';
import { CHART, hasHelm } from '../../chart/support.js';
import { NO_VALIDATION, useWorkloads } from '../chart-support.js';
import { ok, runHere } from '../lifecycle.js';
import { runHook } from '../stand-in.js';
import { APPLY, describeCluster, freePort, RELEASE, until, useCluster } from '../support.js';
import { COMPOSITIONS, startCrossplane, XRDS } from './stand-in.js';

const GROUP = 'platform.example.com';
const NAME = `xdatabases.${GROUP}`;
const CLAIMS = `databases.${GROUP}`;
const XRD_TEXT = readFileSync(fromRoot('examples/crossplane/xrd.yaml'), 'utf8');
const XRD: any = parseYaml(XRD_TEXT);

describeCluster('examples/crossplane', () => {
  const cluster = useCluster();
  const workload = useWorkloads(cluster);
  const cwd = folder({ 'xrd.yaml': XRD_TEXT });
  let crossplane: Awaited<ReturnType<typeof startCrossplane>>;
  let server: Awaited<ReturnType<typeof spawnWebhook>>;
  let port: number;

  const read = async (path: string) => (await ok(cluster.request('GET', path))).body;
  const claimPath = (version: string, name: string) => `/apis/${GROUP}/${version}/namespaces/default/databases/${name}`;
  const applyClaim = (version: string, name: string, spec: object) => {
    const claim = { apiVersion: `${GROUP}/${version}`, kind: 'Database', metadata: { name }, spec };
    return cluster.request('PATCH', `${claimPath(version, name)}?fieldManager=team&force=true`, claim, APPLY);
  };
  const compositeOf = async (version: string, claim: string) => {
    const { items } = await read(`/apis/${GROUP}/${version}/xdatabases`);
    return items.find(({ spec }) => spec.claimRef?.name === claim);
  };
  const bundles = () =>
    Promise.all(
      [`${XRDS}/${NAME}`, crdPath(NAME), crdPath(CLAIMS)].map(
        async (path) => (await read(path)).spec.conversion?.webhook?.clientConfig.caBundle,
      ),
    );
  /** As a package does: the whole object, with nothing of what is there but its resourceVersion. */
  const replaceXrd = (xrd = XRD) =>
    until(async () => {
      const { resourceVersion } = (await read(`${XRDS}/${NAME}`)).metadata;
      const reply = await cluster.request('PUT', `${XRDS}/${NAME}`, {
        ...xrd,
        metadata: { name: NAME, resourceVersion },
      });
      return reply.code === 200 && reply.body;
    });
  const run = (command: string, ...args: string[]) => {
    const quick = ['migrate', 'retire'].includes(command) ? ['--settle=200ms'] : [];
    return runHere(command, [...args, `--kubeconfig=${cluster.kubeconfig}`, ...quick]);
  };
  const serve = async (...flags: string[]) => {
    const address = [`--url=https://127.0.0.1:${port}`, `--port=${port}`, `--kubeconfig=${cluster.kubeconfig}`];
    server = await spawnWebhook(['--attach', '--drain-seconds=0', ...address, ...flags], { cwd });
  };
  const isReady = async () => (await server.probe('/readyz')).ok;
  const spec = (index: number) => ({
    engine: 'mysql',
    storage: { sizeGB: index + 1 },
    backupSchedule: `${index} 3 * * *`,
  });

  beforeAll(async () => {
    port = await freePort();
    crossplane = await startCrossplane(cluster);
    await ok(cluster.request('POST', XRDS, XRD));
    await until(async () => (await cluster.request('GET', `/apis/${GROUP}/v1alpha1/databases`)).code === 200);
  });
  afterAll(() => Promise.all([crossplane?.stop(), server?.stop()]));

  describe.skipIf(RELEASE < 30)('from 1.30', () => {
    it("drafts the example's config from the XRD", async () => {
      await ok(crdshift(['init', 'xrd.yaml', '--yaml'], { cwd }));
      const config = (dir: string) => parseYaml(readFileSync(join(dir, 'crdshift.config.yaml'), 'utf8'));
      expect(config(cwd)).toEqual(config(fromRoot('examples/crossplane')));
    });

    it('patches the XRD, and is ready only once Crossplane has copied the stanza to both CRDs', async () => {
      await crossplane.pause(true);
      await serve();
      await until(async () => (await bundles())[0]);
      await until(
        async () => (await cluster.request('GET', configurationPath('validate', `crdshift.${NAME}`))).code === 200,
      );
      await new Promise((resolve) => setTimeout(resolve, 2500));
      expect(await isReady()).toBe(false);
      expect((await bundles()).slice(1)).toEqual([undefined, undefined]);

      await crossplane.pause(false);
      await until(isReady);
      expect(new Set(await bundles()).size).toBe(1);
      for (const name of [NAME, CLAIMS]) {
        expect((await read(crdPath(name))).metadata.managedFields.map(({ manager }) => manager)).not.toContain(
          'crdshift',
        );
      }
    });

    it('fails no write and loses no field while a package keeps replacing the XRD', async () => {
      const { generation } = (await read(crdPath(CLAIMS))).metadata;
      for (let index = 0; index < 21; index++) {
        const [replaced] = await Promise.all([replaceXrd(), ok(applyClaim('v1beta1', `c${index}`, spec(index)))]);
        expect(replaced.spec.conversion.strategy).toBe('Webhook');
      }
      for (let index = 0; index < 21; index++) {
        expect((await read(claimPath('v1beta1', `c${index}`))).spec).toMatchObject(spec(index));
        expect((await read(claimPath('v1alpha1', `c${index}`))).spec.storageGB).toBe(index + 1);
        expect((await until(() => compositeOf('v1beta1', `c${index}`))).spec).toMatchObject(spec(index));
      }
      expect((await read(crdPath(CLAIMS))).metadata.generation).toBe(generation);
      expect(server.logs().filter(({ level }) => level === 'error')).toEqual([]);
    });

    it('takes an edit and a deletion of a hidden field from the claim to its composite', async () => {
      await ok(applyClaim('v1beta1', 'c0', { ...spec(0), backupSchedule: '@daily' }));
      await until(async () => (await compositeOf('v1beta1', 'c0')).spec.backupSchedule === '@daily');
      await ok(applyClaim('v1beta1', 'c0', { engine: 'mysql' }));
      await until(async () => (await compositeOf('v1beta1', 'c0')).spec.backupSchedule === undefined);
    });

    it('guards both kinds', async () => {
      const composite = `/apis/${GROUP}/v1alpha1/xdatabases/${(await compositeOf('v1alpha1', 'c1')).metadata.name}`;
      for (const path of [claimPath('v1alpha1', 'c1'), composite]) {
        const { body } = await ok(cluster.request('PATCH', path, { metadata: { annotations: null } }));
        expect(Object.values(body.metadata.annotations)).toContain('{"value":"1 3 * * *"}');
      }
    });

    it('takes a new CA and a cache refill to both CRDs', async () => {
      await server.stop('SIGTERM');
      const config = join(cwd, 'crdshift.config.yaml');
      const files = await renew({}, '127.0.0.1', { certificate: 3_600_000, authority: 36_000_000 });
      const changed = folder({ 'crdshift.config.yaml': `${readFileSync(config, 'utf8')}enforce: constraints\n` });
      await serve(`--cert-dir=${folder(files as Record<string, string>)}`, `--config=${changed}/crdshift.config.yaml`);
      await until(isReady);
      await until(async () => (await bundles()).every((bundle) => atob(bundle).includes('refilled the watch cache')));
      for (const bundle of await bundles()) expect(atob(bundle)).toContain(files['ca.crt']!.trim());
      await ok(applyClaim('v1beta1', 'after', spec(30)));
      await until(() => compositeOf('v1beta1', 'after'));
    });

    const findings = async () =>
      JSON.parse((await run('doctor', NAME, '--json')).stdout).crds.map(({ findings }) =>
        findings.map(({ code }) => code),
      );

    it('migrates both kinds to a new referenceable version, after which claims are synced again', async () => {
      expect(await findings()).toEqual([[], []]);
      const versions = XRD.spec.versions.map((each: any) => ({ ...each, referenceable: each.name === 'v1beta1' }));
      await replaceXrd({ ...XRD, spec: { ...XRD.spec, versions } });
      for (const name of [NAME, CLAIMS])
        await until(async () => (await read(crdPath(name))).status.storedVersions.length === 2);
      const [ofComposites, ofClaims] = await findings();
      expect(ofComposites).toEqual(expect.arrayContaining(['old-stored-version', 'unbound-claim']));
      expect(ofClaims).toContain('old-stored-version');

      const { stdout } = await ok(run('migrate', CLAIMS, '--json'));
      expect(JSON.parse(stdout)).toMatchObject({ objects: 44, rebound: 22, trimmed: ['v1alpha1'] });
      await ok(applyClaim('v1beta1', 'c2', { engine: 'postgres' }));
      await until(async () => (await compositeOf('v1beta1', 'c2')).spec.engine === 'postgres');
      expect((await compositeOf('v1beta1', 'c2')).spec).not.toHaveProperty('backupSchedule');
    });

    it('retires the old version from the XRD, and names the Compositions that refer to it', async () => {
      const compose = (name: string, kind: string, version: string, template = '') => {
        const input = { apiVersion: 'fn.example.com/v1', kind: 'Template', template };
        const pipeline = [{ step: 'render', functionRef: { name: 'render' }, input }];
        const compositeTypeRef = { apiVersion: `${GROUP}/${version}`, kind };
        const composition = { metadata: { name }, spec: { compositeTypeRef, mode: 'Pipeline', pipeline } };
        const head = { apiVersion: 'apiextensions.crossplane.io/v1', kind: 'Composition' };
        return ok(cluster.request('POST', COMPOSITIONS, { ...head, ...composition }));
      };
      await compose('old', 'XDatabase', 'v1alpha1');
      await compose('parent', 'XShop', 'v1', `---\napiVersion: ${GROUP}/v1alpha1\nkind: XDatabase\n`);
      await compose('other', 'XCache', 'v1alpha1');

      await crossplane.restart();
      const config = `--config=${join(cwd, 'crdshift.config.yaml')}`;
      const { stdout } = await ok(run('retire', NAME, 'v1alpha1', config, '--yes', '--dependents=none'));
      expect(stdout).toContain(`2 Compositions cannot work without ${GROUP}/v1alpha1; change or delete: old, parent.`);
      const xrd = await read(`${XRDS}/${NAME}`);
      expect(xrd.spec.versions).toMatchObject([{ name: 'v1beta1', referenceable: true }]);
      expect(xrd.spec).not.toHaveProperty('conversion');
      for (const name of [NAME, CLAIMS]) {
        expect((await read(crdPath(name))).spec).toMatchObject({
          versions: [{ name: 'v1beta1' }],
          conversion: { strategy: 'None' },
        });
      }

      await server.stop('SIGTERM');
      for (const object of [await read(claimPath('v1beta1', 'c3')), await compositeOf('v1beta1', 'c3')]) {
        expect(object.spec).toMatchObject(spec(3));
        expect(JSON.stringify(object.metadata)).not.toMatch(/v1alpha1|crdshift1/);
      }
      await ok(applyClaim('v1beta1', 'c3', spec(40)));
      await until(async () => (await compositeOf('v1beta1', 'c3')).spec.storage.sizeGB === 41);
      expect(await findings()).toEqual([[], []]);
    });

    it('attaches the XRD within the write that brings the retired version back', async () => {
      const path = configurationPath('mutate', `crdshift.${NAME}`);
      const webhookNames = async () => (await read(path)).webhooks.map(({ name }) => name);
      expect(await webhookNames()).toEqual([`xrd.${NAME}`]);
      expect((await cluster.request('GET', configurationPath('validate', `crdshift.${NAME}`))).code).toBe(404);
      expect((await ok(run('detach', NAME, '--yes'))).stdout).toContain('is detached already');

      await serve();
      await until(isReady);
      expect(await webhookNames()).toEqual([`xrd.${NAME}`]);
      const versions = XRD.spec.versions.map((each: any) => ({ ...each, referenceable: each.name === 'v1beta1' }));
      const withBoth = { ...XRD, spec: { ...XRD.spec, versions } };
      // The apiserver takes a moment to trust the new server's CA.
      await until(async () => {
        const { resourceVersion } = (await read(`${XRDS}/${NAME}`)).metadata;
        const whole = { ...withBoth, metadata: { name: NAME, resourceVersion } };
        return (await cluster.request('PUT', `${XRDS}/${NAME}?dryRun=All`, whole)).body.spec?.conversion;
      });
      expect((await replaceXrd(withBoth)).spec.conversion.strategy).toBe('Webhook');
      await until(async () => (await webhookNames()).includes(`strict.${CLAIMS}`));
      await until(async () => (await cluster.request('GET', claimPath('v1alpha1', 'c3'))).body.spec?.storageGB === 41);
      await server.stop('SIGTERM');
    });

    it("keeps the stanza of both CRDs while no replica answers for the XRD's", async () => {
      const [, ...ofCrds] = await bundles();
      await replaceXrd();
      await crossplane.reconcile();
      expect(await bundles()).toEqual([undefined, ...ofCrds]);
      expect((await applyClaim('v1alpha1', 'c1', { engine: 'mysql', storageGB: 5 })).code).toBe(500);

      await serve();
      await until(isReady);
      expect(new Set(await bundles()).size).toBe(1);
      // The CRDs' spec need not have changed, so the apiserver's cache has to be refilled.
      expect((await read(`${XRDS}/${NAME}`)).metadata.annotations['crdshift.io/configs']).toContain('"unknown"');
      await server.stop('SIGTERM');
    });

    it.skipIf(!hasHelm)(
      "converts an XRD of any scope under the chart's rights, from the write that creates it",
      async () => {
        const [group, ports] = ['chart.example.com', { service: await freePort(), guard: await freePort() }];
        const legacy: any = parseYaml(XRD_TEXT.replaceAll(GROUP, group));
        const names = { kind: 'App', plural: 'apps' };
        const modern = {
          ...legacy,
          metadata: { name: `apps.${group}` },
          spec: { ...legacy.spec, names, claimNames: undefined, scope: 'Namespaced' },
        };
        const { between }: any = parseYaml(readFileSync(join(cwd, 'crdshift.config.yaml'), 'utf8'));
        const conversions = [legacy, modern].map(({ metadata }) => ({ name: metadata.name, between }));
        const values = {
          xrds: [{ name: legacy.metadata.name, claims: `databases.${group}` }, modern.metadata.name],
          config: { yaml: conversions.map((each) => JSON.stringify(each)).join('\n---\n') },
          ports: { service: ports.service },
          guard: { port: ports.guard },
        };
        await ok(cluster.helm('install', 'xp', CHART, NO_VALIDATION, '--values=-', { input: JSON.stringify(values) }));
        const webhook = workload('default', 'xp');
        await Promise.all([webhook.route('webhook'), webhook.route('guard')]);
        const pod = await webhook.start();
        await pod.untilReady();

        for (const xrd of [legacy, modern]) {
          const { body } = await ok(cluster.request('POST', XRDS, xrd));
          expect(body.spec.conversion.webhook.clientConfig.service.name).toBe('xp');
        }
        const apps = (version: string) => `/apis/${group}/${version}/namespaces/default/apps`;
        const crossplaneFields = { crossplane: { compositionRef: { name: 'a' } } };
        const app = { apiVersion: `${group}/v1beta1`, kind: 'App', metadata: { name: 'a' } };
        await until(
          async () =>
            (await cluster.request('POST', apps('v1beta1'), { ...app, spec: { ...spec(1), ...crossplaneFields } }))
              .code === 201,
        );
        expect((await read(`${apps('v1alpha1')}/a`)).spec).toMatchObject({ storageGB: 2, ...crossplaneFields });

        const { log, helm } = await runHook(cluster, 'default', 'xp-test', () => cluster.helm('test', 'xp'));
        expect(helm, log).toMatchObject({ code: 0 });
        for (const kind of ['XDatabase', 'Database', 'App']) expect(log).toContain(` ${kind}: the guard answered`);
        expect(pod.log).not.toContain('missing-permission');
      },
    );
  });
});
