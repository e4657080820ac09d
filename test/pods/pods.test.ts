import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import { crdPath } from '../../src/kube/names.js';
import { expiryOf, readCertificates } from '../../src/pki/inspect.js';
import { Cluster, until } from '../cluster/support.js';
import { startTraffic } from '../cluster/traffic.js';
import { pointingAt, widget, widgetConfig, widgetCrd, widgetsPath } from '../cluster/widgets.js';
import { folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';
import { dropHiddenField, startHiddenWrites } from './hidden-writes.js';

// One story, in order. test/pods/run starts the cluster that it needs.
describe('the chart, with real pods', { timeout: 600_000 }, () => {
  const cluster = new Cluster();
  const group = 'example.com';
  const crd = `widgets.${group}`;
  const service = { namespace: 'hooks', name: 'crdshift', path: '/convert' };
  const stanza = (more = {}) => pointingAt({ service, ...more });

  beforeAll(async () => {
    const kubeconfig = process.env.KUBECONFIG!;
    const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
    const { server: url, 'certificate-authority': caFile } = clusters[0].cluster;
    cluster.plane = { url, kubeconfig, ca: readFileSync(caFile, 'utf8'), token: users[0].user.token } as any;
    await kubectl('create', 'namespace', 'hooks');
    await kubectl('label', 'namespace', 'hooks', 'pod-security.kubernetes.io/enforce=restricted');
  });

  async function succeed(run: ReturnType<Cluster['helm']>) {
    const { code, stdout, stderr } = await run;
    if (code !== 0) {
      const logs = await cluster.kubectl(
        '-n',
        'hooks',
        'logs',
        '-l',
        'app.kubernetes.io/instance',
        '--prefix',
        '--tail=20',
      );
      throw new Error(`${stderr}${stdout}\n${logs.stdout}`);
    }
    return stdout;
  }
  const kubectl = (...args: any[]) => succeed(cluster.kubectl('-n', 'hooks', ...args));
  const helm = (...args: any[]) => succeed(cluster.helm('-n', 'hooks', ...args));
  const release = (typescript: string, ...more: string[]) => [
    'crdshift',
    fromRoot('charts/crdshift'),
    '--set=image.repository=localhost/crdshift,image.tag=test',
    `--set-file=config.typescript=${folder({ 'crdshift.config.ts': typescript })}/crdshift.config.ts`,
    `--set=crds={${crd}}`,
    '--wait',
    '--timeout=3m',
    ...more,
  ];
  const applyCrd = (manifest: object, verb = 'apply') => kubectl(verb, '-f', '-', { input: JSON.stringify(manifest) });
  const pods = async (): Promise<any[]> =>
    JSON.parse(await kubectl('get', 'pods', '-l', 'app.kubernetes.io/name=crdshift', '-o', 'json')).items;
  const lives = async () =>
    (await pods()).map((pod) => [pod.metadata.name, pod.status.containerStatuses?.[0].restartCount]);
  const settled = () =>
    until(
      async () => {
        const all = await pods();
        return (
          all.length === 2 &&
          all.every((pod) => !pod.metadata.deletionTimestamp && pod.status.containerStatuses?.[0].ready)
        );
      },
      { timeout: 180_000, interval: 500 },
    );
  const secretPath = '/api/v1/namespaces/hooks/secrets/crdshift-tls';
  const secret = async () => (await cluster.request('GET', secretPath)).body.data;
  const bundle = async () =>
    atob((await cluster.request('GET', crdPath(crd))).body.spec.conversion.webhook.clientConfig.caBundle ?? '');
  const converts = async () =>
    (await cluster.request('GET', `${widgetsPath(group, 'v2')}/kept`)).body.spec?.replicas === 7;
  const seed = () => cluster.request('POST', widgetsPath(group, 'v1'), widget(group, 'v1', 'kept', 7));

  /** When each pod's certificate expires, by its own metrics. */
  const expiries = async () =>
    Promise.all(
      (await pods()).map(async (pod) => {
        const metrics = await (await fetch(`http://${pod.status.podIP}:8080/metrics`)).text();
        return Number(/^crdshift_certificate_expiry_timestamp_seconds (\S+)/m.exec(metrics)![1]);
      }),
    );
  async function untilEveryPodChangesCertificate() {
    const before = Math.max(...(await expiries()));
    return () => until(async () => (await expiries()).every((expiry) => expiry > before), { interval: 500 });
  }

  /** No ordinary request may fail. Returns what became of the writes that need the guard. */
  async function measureTraffic(what: string, action: () => Promise<unknown>, versions = ['v1', 'v2']) {
    const stopHiddenWrites = await startHiddenWrites(cluster, group);
    const traffic = startTraffic(cluster.request, group, versions);
    await until(() => traffic.tally.requests > 20);
    await action().finally(() => sleep(2000).then(traffic.stop).then(stopHiddenWrites));
    const hidden = await stopHiddenWrites();
    console.log(
      `${what}: ${traffic.tally.failures.length} of ${traffic.tally.requests} requests failed. Writes that drop an entry: ` +
        `${hidden.kept} repaired, ${hidden.lost} unguarded, ${hidden.failures.length} failed in ${hidden.failingMilliseconds} ms`,
    );
    expect(traffic.tally.failures).toEqual([]);
    return hidden;
  }

  async function underTraffic(...args: Parameters<typeof measureTraffic>) {
    expect(await measureTraffic(...args)).toMatchObject({ failures: [], lost: 0 });
  }

  const otherThanMissingGuard = (failures: string[]) =>
    failures.filter((text) => !text.includes(`failed calling webhook \\"strict.${crd}`));

  /** While the guard is being set up, writes that need it may fail, but only for want of a pod that answers. */
  async function whileGuardStarts(what: string, action: () => Promise<unknown>, versions?: string[]) {
    // A Service takes a moment to route to pods that Helm has seen turn ready.
    const isGuarded = async () => (await dropHiddenField(cluster, group)).body.metadata.annotations;
    const { failures, kept } = await measureTraffic(what, () => action().then(() => until(isGuarded)), versions);
    expect(otherThanMissingGuard(failures)).toEqual([]);
    expect(kept).toBeGreaterThan(0);
  }

  async function expectToHeal(what: string, healed: () => Promise<unknown>) {
    const start = performance.now();
    await until(healed, { timeout: 10_000 });
    console.log(`${what}: healed in ${Math.round(performance.now() - start)} ms`);
  }

  it('upgrades from the first release, and rolls back to it', async () => {
    const [name, chart, ...flags] = release(widgetConfig(group), '--set=image.tag=released');
    const { spec, ...head } = widgetCrd(group, ['v1', 'v2'], stanza());
    const versions = spec.versions.map((version) => ({ ...version, storage: version.name === 'v2' }));
    await applyCrd({ ...head, spec: { ...spec, versions } });
    await helm('install', name, process.env.RELEASED_CHART, ...flags);
    await until(async () => (await seed()).code === 201);

    // The node keeps the first release's image for its tag. The old pods go on serving while the new ones fail.
    const stuck = await measureTraffic('upgrade with the old tag', async () => {
      await helm('upgrade', name, chart, '--reuse-values');
      const hasFailed = (pod) =>
        pod.status.containerStatuses?.[0].lastState.terminated?.message?.includes('unknown option');
      await until(async () => (await pods()).some(hasFailed), { interval: 500 });
    });
    expect(otherThanMissingGuard(stuck.failures)).toEqual([]);

    const upgrade = () =>
      helm('upgrade', name, chart, '--reuse-values', '--set=image.tag=test', '--wait').then(settled);
    await whileGuardStarts('upgrade from the first release', upgrade);
    const rollback = () => helm('rollback', name, '1', '--wait').then(settled);
    expect(await measureTraffic('rollback to the first release', rollback)).toMatchObject({ failures: [] });
    await whileGuardStarts('second upgrade from the first release', upgrade);
  });

  it('lets writes in the storage version, finalizer removal and namespace deletion go on with no pod', async () => {
    const path = widgetsPath(group, 'v2').replace('default', 'leaving');
    const create = (name: string, finalizers: string[]) =>
      cluster.request('POST', path, {
        ...widget(group, 'v2', name),
        metadata: { name, finalizers },
        spec: { colour: 'red' },
      });
    await kubectl('create', 'namespace', 'leaving');
    await kubectl('scale', 'deployment/crdshift', '--replicas=0');
    await until(async () => (await pods()).length === 0, { interval: 500 });

    const started = performance.now();
    const replies = [
      await create('a', ['example.com/stay']),
      await create('b', []),
      await cluster.request('PATCH', `${path}/a`, { spec: { replicas: 2 } }),
      await cluster.request('PATCH', `${path}/a/status`, { status: { phase: 'Up' } }),
      await cluster.request('DELETE', `${path}/a`),
      await cluster.request('PATCH', `${path}/a`, { metadata: { finalizers: null } }),
      await cluster.request('GET', `${path}/a`),
    ];
    console.log(`no pod: ${replies.length} requests took ${Math.round(performance.now() - started)} ms`);
    expect(replies.map(({ code }) => code)).toEqual([201, 201, 200, 200, 200, 200, 404]);
    await kubectl('delete', 'namespace', 'leaving', '--timeout=2m');

    await helm('uninstall', 'crdshift', '--wait');
    await kubectl('delete', 'crd', crd);
  });

  it('installs before the CRD exists, and attaches it when it comes', async () => {
    await helm('install', ...release(widgetConfig(group)));
    await applyCrd(widgetCrd(group, ['v1', 'v2'], stanza()));
    await until(async () => (await seed()).code === 201);
    await until(converts);
    expect(await helm('test', 'crdshift', '--logs')).toContain(`${crd}: converted v1 -> v2 and v2 -> v1`);
  });

  it('runs on Node 24, not as root, with a read-only root and no development packages', async () => {
    const script = `const fs = require('fs'); let error; try { fs.writeFileSync('/tmp/x', '') } catch ({ code }) { error = code }
      console.log(process.version.split('.')[0], process.getuid(), error, fs.existsSync('/app/node_modules/vitest'),
        fs.readFileSync('/proc/1/status', 'utf8').match(/Vm(HWM|RSS):.*/g).join(' '))`;
    const report = await kubectl('exec', 'deployment/crdshift', '--', 'node', '-e', script);
    expect(report).toMatch(/^v24 65532 EROFS false/);
    // The kustomize component starts it by this name.
    expect(await kubectl('exec', 'deployment/crdshift', '--', 'crdshift', '--version')).toMatch(/^\d+\.\d+/);
    console.log(`memory: ${report.slice(report.indexOf('Vm')).replace(/\s+/g, ' ')}`);
  });

  it('fails no request across a rolling upgrade and a rollback', async () => {
    const before = await lives();
    await underTraffic('upgrade', () => helm('upgrade', ...release(`${widgetConfig(group)}// changed`)).then(settled));
    expect((await lives()).filter(([name]) => before.some(([old]) => old === name))).toEqual([]);
    await underTraffic('rollback', () => helm('rollback', 'crdshift', '1', '--wait').then(settled));
  });

  it('fails no request when a pod is deleted', async () => {
    await underTraffic('pod deletion', async () =>
      kubectl('delete', 'pod', (await pods())[0].metadata.name).then(settled),
    );
  });

  it('keeps working pods, and can replace them, while a broken config is rolled out', async () => {
    const working = await lives();
    await underTraffic('broken config', async () => {
      const upgrade = await cluster.helm('-n', 'hooks', 'upgrade', ...release('export default 42;', '--timeout=20s'));
      expect(upgrade.code).toBe(1);
      expect(await lives()).toEqual(expect.arrayContaining(working));
      await kubectl('delete', 'pod', working[0]![0]);
      await until(async () => (await pods()).filter((pod) => pod.status.containerStatuses?.[0].ready).length === 2, {
        interval: 500,
      });
      await helm('rollback', 'crdshift', '1', '--wait').then(settled);
    });
  });

  it('heals a wiped caBundle, and a stanza that was replaced by None', async () => {
    for (const conversion of [stanza(), undefined]) {
      await applyCrd(widgetCrd(group, ['v1', 'v2'], conversion), 'replace');
      await expectToHeal(conversion ? 'wiped caBundle' : 'strategy None', async () => (await bundle()) && converts());
    }
  });

  it('heals a deleted Secret with a new CA, and fails no request', async () => {
    const [old, changed] = [await secret(), await untilEveryPodChangesCertificate()];
    await underTraffic('deleted Secret', async () => {
      await cluster.request('DELETE', secretPath);
      await expectToHeal('deleted Secret', async () => {
        const ca = (await secret())['ca.crt'];
        return ca !== old['ca.crt'] && (await bundle()).includes(atob(ca));
      });
      await changed();
    });
  });

  it('fails no request while certificates and the CA expire and are renewed', async () => {
    await helm('upgrade', ...release(widgetConfig(group), '--set=tls.certLifetime=30s,tls.caLifetime=75s')).then(
      settled,
    );
    await cluster.request('DELETE', secretPath);
    const first = await until(async () => ((await secret())?.['ca.crt'] ? secret() : undefined));
    await underTraffic('renewal and CA rotation', async () => {
      const renewed = await until(async () => (await secret())['tls.crt'] !== first['tls.crt'] && secret(), {
        interval: 500,
      });
      expect(renewed['ca.crt']).toBe(first['ca.crt']);
      const expiry = expiryOf(readCertificates(atob(renewed['tls.crt']))[0]!) / 1000;
      await until(async () => (await expiries()).every((each) => each === expiry), { interval: 500 });
      await until(async () => (await secret())['ca.crt'] !== first['ca.crt'], { interval: 500 });
      await until(
        async () => readCertificates(await bundle()).length === 1 && !(await bundle()).includes(atob(first['ca.crt'])),
        { interval: 500 },
      );
    });
  });

  it('adds a third version and removes the middle one, with no failed request and no restart', async () => {
    await underTraffic('upgrade to three versions', () =>
      helm('upgrade', ...release(widgetConfig(group, 3))).then(settled),
    );
    const before = await lives();
    await underTraffic('adding v3', async () => {
      await applyCrd(widgetCrd(group, ['v1', 'v2', 'v3'], stanza()));
      await until(async () => (await cluster.request('GET', `${widgetsPath(group, 'v3')}/kept`)).code !== 404);
      await underTraffic('v3 at once', async () => {}, ['v1', 'v3']);
    });
    await underTraffic(
      'removing v2',
      () => applyCrd(widgetCrd(group, ['v1', 'v3'], stanza())).then(() => sleep(3000)),
      ['v1', 'v3'],
    );
    expect((await cluster.request('GET', widgetsPath(group, 'v2'))).code).toBe(404);
    expect(await lives()).toEqual(before);
    await applyCrd(widgetCrd(group, ['v1', 'v2'], stanza()));
  });

  it('leaves the CRD, its objects and the Secret on uninstall, and a reinstall converts again and frees a hung namespace', async () => {
    await kubectl('create', 'namespace', 'doomed');
    await cluster.request('POST', widgetsPath(group, 'v1').replace('default', 'doomed'), widget(group, 'v1', 'a'));
    const uninstall = async () => {
      await helm('uninstall', 'crdshift', '--wait');
      await until(async () => (await pods()).length === 0, { interval: 500 });
    };
    expect(await measureTraffic('uninstall', uninstall, ['v1'])).toMatchObject({ failures: [] });
    expect(await secret()).toHaveProperty(['ca.key']);
    expect((await cluster.request('GET', `${widgetsPath(group, 'v1')}/kept`)).body.spec).toEqual({ size: 7 });
    expect(await converts()).toBe(false);

    const doomed = () => cluster.request('GET', '/api/v1/namespaces/doomed');
    await cluster.request('DELETE', '/api/v1/namespaces/doomed');
    await until(async () => (await doomed()).text.includes('conversion webhook for'), {
      timeout: 120_000,
      interval: 500,
    });
    // As if the CRD had just been applied, before the chart.
    await applyCrd(widgetCrd(group, ['v1', 'v2'], stanza()), 'replace');
    await whileGuardStarts('install', () => helm('install', ...release(widgetConfig(group))), ['v1']);
    expect(await helm('test', 'crdshift', '--logs')).toContain('converted v1 -> v2');
    await until(converts);
    await until(async () => (await doomed()).code === 404, { timeout: 120_000, interval: 500 });
  });

  it('heals a CRD that is created with a placeholder caBundle', async () => {
    await kubectl('delete', 'crd', crd);
    await applyCrd(widgetCrd(group, ['v1', 'v2'], stanza({ caBundle: 'Cg==' })));
    await expectToHeal('placeholder caBundle', async () => (await seed()) && converts());
  });

  it('gives the CRD back if the apiserver cannot reach the release that took it', async () => {
    // The pods are ready, and refuse every caller that has no client certificate.
    const ca = `${folder({ 'ca.crt': atob((await secret())['ca.crt']) })}/ca.crt`;
    const [, ...rest] = release(
      widgetConfig(group),
      '--set=takeOver=true,replicas=1',
      `--set-file=clientAuth.ca=${ca}`,
    );
    const { code, stdout, stderr } = await cluster.helm('-n', 'hooks', 'install', 'unreachable', ...rest);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('the take-over was undone')]);
    await until(converts, { timeout: 10_000 });
    await helm('uninstall', 'unreachable', '--wait');
  });

  it('hands the CRD to a release that is told to take it over, with no failed request', async () => {
    const [, ...rest] = release(widgetConfig(group), '--set=takeOver=true,replicas=1');
    await whileGuardStarts('take-over', async () => {
      await helm('install', 'heir', ...rest);
      await until(async () => (await cluster.request('GET', crdPath(crd))).text.includes('"name":"heir"'));
      await sleep(3000);
      await helm('uninstall', 'crdshift', '--wait');
    });
    expect(await helm('test', 'heir', '--logs')).toContain('converted v1 -> v2');
  });
});
