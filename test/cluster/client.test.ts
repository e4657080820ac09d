import { readFileSync, writeFileSync } from 'node:fs';
import { CoreV1Api } from '@kubernetes/client-node';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { podAccess } from '../../src/kube/access.js';
import { connect, KubeClient } from '../../src/kube/client.js';
import { watchObject } from '../../src/kube/watch.js';
import { folder } from '../support/server.js';
import { describeCluster, RELEASE, request, until, useCluster } from './support.js';
import { widget, widgetCrd, widgetsPath } from './widgets.js';

describeCluster('the cluster client', () => {
  const cluster = useCluster();
  const group = 'client.example.com';
  const widgets = widgetsPath(group, 'v1');
  let client: KubeClient;

  beforeAll(async () => {
    await cluster.installCrd(widgetCrd(group, ['v1']));
    client = await connect({ kubeconfig: cluster.kubeconfig });
  });
  afterAll(() => client?.close());

  it('startControlPlane hands out a KubeConfig for client-node', async () => {
    const api = (await cluster.plane.loadKubeConfig()).makeApiClient(CoreV1Api);
    expect(await api.readNamespace({ name: 'default' })).toMatchObject({ metadata: { name: 'default' } });
  });

  it('keeps every digit through a read and a write', async () => {
    await client.create(widgets, widget(group, 'v1', 'big', 9223372036854775807n));
    const read = await client.get<any>(`${widgets}/big`);
    await client.patch(`${widgets}/big`, 'merge', { ...read, metadata: { ...read.metadata, labels: { seen: 'yes' } } });
    const stored = await cluster.readEtcd(`/registry/${group}/widgets/default/big`);
    expect(stored).toContain('"size":9223372036854775807');
    expect(stored).toContain('"seen":"yes"');
  });

  it('applies, and patches in both ways, under its own manager', async () => {
    const path = `${widgets}/patched`;
    await client.patch(path, 'apply', widget(group, 'v1', 'patched'));
    expect(await client.patch(path, 'merge', { spec: { size: 2 } })).toMatchObject({ spec: { size: 2 } });
    const patched = await client.patch<any>(path, 'json', [{ op: 'replace', path: '/spec/size', value: 3 }]);
    expect(patched).toMatchObject({ spec: { size: 3 }, metadata: { managedFields: [{ manager: 'crdshift' }] } });
  });

  it("reads a pod's ServiceAccount afresh for each request", async () => {
    const { url, ca, token } = cluster.plane;
    const dir = folder({ namespace: 'hooks', 'ca.crt': ca, token: 'expired' });
    const own = new KubeClient(await podAccess('127.0.0.1', new URL(url).port, dir));
    expect(own.namespace).toBe('hooks');
    await expect(own.get('/api')).rejects.toMatchObject({ status: { code: 401 } });
    writeFileSync(`${dir}/token`, `${token}\n`);
    expect(await own.get('/api')).toMatchObject({ versions: ['v1'] });
    own.close();
    expect(await podAccess('::1', '443', dir)).toMatchObject({ server: 'https://[::1]:443' });
    await expect(podAccess('::1', '443', folder())).rejects.toMatchObject({ code: 'invalid-kubeconfig' });
  });

  it.skipIf(RELEASE < 28)('impersonates with all that a kubeconfig says (from 1.28)', async () => {
    const config = JSON.parse(readFileSync(cluster.kubeconfig, 'utf8'));
    const extra = { 'example.com/scope(s)': ['read', 'write'] };
    Object.assign(config.users[0].user, { as: 'ann', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': extra });
    const ann = await connect({ kubeconfig: `${folder({ config: JSON.stringify(config) })}/config` });
    onTestFinished(() => ann.close());
    const { status } = await ann.create<any>('/apis/authentication.k8s.io/v1/selfsubjectreviews', {});
    expect(status.userInfo).toEqual({ username: 'ann', uid: '7', groups: ['a', 'b', 'system:authenticated'], extra });
  });

  it('throws the Status of a refusal, and finds nothing without throwing', async () => {
    const refusal = { code: 'cluster-refused', status: { code: 404, reason: 'NotFound' } };
    await expect(client.get(`${widgets}/absent`)).rejects.toMatchObject(refusal);
    expect(await client.find(`${widgets}/absent`)).toBeUndefined();
  });

  it('pages through a collection, also when its snapshot is compacted away', async () => {
    const names = ['a', 'b', 'c', 'd', 'e'].map((letter) => `paged-${letter}`);
    for (const name of names) await client.create(widgets, widget(group, 'v1', name));
    const seen = [];
    for await (const { metadata } of client.list<any>(widgets, { query: { limit: 2 } })) {
      if (seen.push(metadata.name) > 1) continue;
      const later = await client.patch<any>(`${widgets}/paged-e`, 'merge', { spec: { size: 7 } });
      const body = JSON.stringify({ revision: later.metadata.resourceVersion, physical: true });
      expect((await fetch(`${cluster.plane.etcdUrl}/v3/kv/compaction`, { method: 'POST', body })).ok).toBe(true);
    }
    expect(seen.filter((name) => name.startsWith('paged-'))).toEqual(names);
  });

  it('follows an object through an outage in which another apiserver changed it', async () => {
    const [sizes, errors, stop] = [[] as unknown[], [] as unknown[], new AbortController()];
    onTestFinished(() => stop.abort());
    const watching = watchObject<any>(client, widgets, 'watched', {
      onChange: (object) => sizes.push(object?.spec.size ?? 'none'),
      onError: (error) => errors.push(error),
      signal: stop.signal,
    });
    await until(() => sizes.at(-1) === 'none');
    await client.create(widgets, widget(group, 'v1', 'watched', 1));
    await until(() => sizes.at(-1) === 1);

    const second = await cluster.plane.addApiServer();
    await cluster.plane.kill();
    await expect(client.get(widgets)).rejects.toMatchObject({ code: 'cluster-unreachable' });
    expect((await request(second, 'PATCH', `${widgets}/watched`, { spec: { size: 2 } })).code).toBe(200);
    // The cut itself is not reported, but the next read is.
    await until(() => errors.length > 0);
    expect(errors[0]).toMatchObject({ code: 'cluster-unreachable' });
    await cluster.plane.restart();
    await until(() => sizes.at(-1) === 2);

    expect((await cluster.kubectl('delete', 'widget', 'watched')).code).toBe(0);
    await until(() => sizes.at(-1) === 'none');
    stop.abort();
    await watching;
  });
});
