import { writeFileSync } from 'node:fs';
import { added, defineConversion, move } from 'crdshift';
import { beforeAll, describe, expect, it } from 'vitest';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { BUILT_IN_OPTIONS, hasHelm, render } from '../chart/support.js';
import { corpusCrd } from '../support/corpus.js';
import { crdOf, integer, listMap, listOf, objectOf, struct, text } from '../support/schemas.js';
import { folder } from '../support/server.js';
import { hasShared } from '../support/shared.js';
import { widget, widgetCrd, widgets } from '../support/widgets.js';
import { APPLY, hasCluster, RELEASE, until, useCluster } from './support.js';
import { useWebhooks } from './webhook.js';
import { widgetsPath } from './widgets.js';

describe.skipIf(!hasCluster || !hasHelm)("the chart's objects", () => {
  const dir = folder();
  beforeAll(async () => {
    const authority = await issueAuthority();
    const { cert, key } = await issueCertificate(authority, ['kube-apiserver'], { usage: 'clientAuth' });
    const user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
    const apiVersion = 'apiserver.config.k8s.io/v1';
    const configuration = { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile: `${dir}/kubeconfig` };
    const plugins = ['Validating', 'Mutating'].map((kind) => ({ name: `${kind}AdmissionWebhook`, configuration }));
    writeFileSync(`${dir}/ca.crt`, authority.cert);
    writeFileSync(`${dir}/kubeconfig`, JSON.stringify({ users: [{ name: '*', user }] }));
    writeFileSync(`${dir}/admission`, JSON.stringify({ apiVersion, kind: 'AdmissionConfiguration', plugins }));
  });
  const cluster = useCluster({ flags: [`--admission-control-config-file=${dir}/admission`] });
  const serve = useWebhooks(cluster);
  const create = (items: object[], ...flags: string[]) =>
    cluster.kubectl('create', '--validate=strict', '-f', '-', ...flags, {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    });

  beforeAll(async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.request('POST', '/api/v1/namespaces', { metadata: { name: 'hooks', labels } });
    await create([render().find('ServiceAccount')]);
  });

  it.each([{}, BUILT_IN_OPTIONS])('are valid, and meet the restricted Pod Security profile (%#)', async (values) => {
    const { objects, pod } = render({ ...values, ...(RELEASE < 30 && { admissionPolicy: {} }) }, `1.${RELEASE}.0`);
    const replica = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'replica', namespace: 'hooks' },
      spec: pod.spec,
    };
    const items = [replica, ...objects.filter(({ kind }) => kind !== 'ServiceAccount')];
    expect(await create(items, '--dry-run=server')).toMatchObject({ code: 0, stderr: '' });
    const unconfined = { ...replica, spec: { ...pod.spec, securityContext: {} } };
    expect((await create([unconfined], '--dry-run=server')).stderr).toContain('violates PodSecurity');
  });

  it.skipIf(!hasShared)("are valid under cert-manager's Certificate CRD", async () => {
    const crd = corpusCrd('cert-manager-certificate');
    await cluster.installCrd({ ...crd, spec: { ...crd.spec, conversion: { strategy: 'None' } } });
    for (const [issuerRef, count] of [
      [{}, 2],
      [{ kind: 'ClusterIssuer', name: 'ours' }, 1],
    ] as const) {
      const certificates = render({ tls: { source: 'cert-manager', issuerRef } }).objects.filter(
        ({ kind }) => kind === 'Certificate',
      );
      expect(certificates).toHaveLength(count);
      expect(certificates[0].spec).toMatchObject({
        secretName: 'widgets-tls',
        dnsNames: ['widgets.hooks.svc'],
        issuerRef,
      });
      expect(await create(certificates, '--dry-run=server')).toMatchObject({ code: 0, stderr: '' });
    }
  });

  it("rightly warn that the apiserver keeps its admission webhooks' client certificate from conversion calls", async () => {
    await serve(widgets, [widgetCrd], { clientCa: `${dir}/ca.crt` });
    const reply = await cluster.request('POST', widgetsPath('example.com', 'v2'), widget('v2', { replicas: 1 }));
    expect(reply).toMatchObject({
      code: 500,
      text: expect.stringMatching(/certificate required|reset|broken pipe|EOF/),
    });
  });

  describe.skipIf(RELEASE < 30).each(['v1', 'v2'])('the admission policy (from 1.30), with %s stored', (storage) => {
    const group = `${storage}.example.com`;
    const partsOf = (isRich: boolean) => ({
      spec: struct({
        [isRich ? 'replicas' : 'size']: integer,
        colour: isRich && text,
        ports: listMap('name', { port: integer, protocol: isRich && text }),
        rules: listOf(struct({ name: text, path: text, weight: isRich && integer })),
      }),
      status: struct({ phase: text, reason: isRich && text }),
    });
    const crd = crdOf('Widget', { v1: partsOf(false), v2: partsOf(true) }, { group, storage });
    const rich = {
      colour: 'red',
      ports: [{ name: 'a', port: 1, protocol: 'UDP' }],
      rules: [{ name: 'a', path: '/', weight: 3 }],
    };
    const path = (version: string, name = '') => `/apis/${group}/${version}/namespaces/default/widgets/${name}`;
    const read = async (version: string, name: string) => (await cluster.request('GET', path(version, name))).body;
    const apply = (manager: string, version: string, name: string, spec?: object, annotations?: object) => {
      const object = objectOf('Widget', version, { metadata: { name, annotations }, spec }, group);
      return cluster.request('PATCH', `${path(version, name)}?fieldManager=${manager}&force=true`, object, APPLY);
    };
    const annotate = (name: string, annotations: object | null, query = '', headers = {}) =>
      cluster.request('PATCH', path('v1', name) + query, { metadata: { annotations } }, undefined, headers);
    const passes = async (write: ReturnType<typeof apply>) => {
      const reply = await write;
      expect(reply.code, reply.text).toBeLessThan(300);
    };
    const refusal = (words: string) => ({ code: 403, text: expect.stringContaining(words) });
    let key: string;

    beforeAll(async () => {
      await serve(
        defineConversion({ crd }).between('v1', 'v2', move('spec.size', 'spec.replicas'), added('spec.colour')),
        [crd],
      );
      const admissionPolicy = { enabled: true, exemptUsers: ['backup'], exemptGroups: ['restorers'] };
      const { objects } = render({ crds: [crd.metadata.name], admissionPolicy });
      const policy = objects.filter(({ kind }) => kind.startsWith('Validating'));
      await create(JSON.parse(JSON.stringify(policy).replaceAll('crdshift.hooks.widgets', group)));
      await apply('owner', 'v2', 'guarded', rich);
      key = Object.keys((await read('v1', 'guarded')).metadata.annotations).find((each) => each.endsWith('colour'))!;
      await until(async () => (await annotate('guarded', null, '?dryRun=All')).code === 403);
    });

    it('lets patches, updates and status writes through, in both versions', async () => {
      await passes(apply('owner', 'v2', 'edited', rich));
      await passes(cluster.request('PATCH', path('v2', 'edited/status'), { status: { reason: 'hidden' } }));
      await passes(cluster.request('PATCH', path('v1', 'edited/status'), { status: { phase: 'Ready' } }));
      await passes(cluster.request('PATCH', path('v2', 'edited'), { spec: { colour: 'blue' } }));
      await passes(cluster.request('PATCH', path('v1', 'edited'), { spec: { size: 2, ports: null } }));
      await passes(annotate('edited', { note: 'mine', [key.replace('widget', 'gadget')]: "another kind's" }));
      const object = await read('v1', 'edited');
      await passes(cluster.request('PUT', path('v1', 'edited'), { ...object, spec: { ...object.spec, size: 3 } }));
      expect(await read('v2', 'edited')).toMatchObject({
        spec: { replicas: 3, colour: 'blue' },
        status: { reason: 'hidden' },
      });
    });

    it('lets applies through, though the apiserver has the webhook rewrite entries while it merges them', async () => {
      await passes(apply('owner', 'v2', 'applied', rich));
      for (const size of [1, 2, 3])
        await passes(apply('old', 'v1', 'applied', { size, rules: [{ name: 'a', path: `/${size}` }] }));
      expect((await read('v2', 'applied')).spec).toEqual({
        ...rich,
        replicas: 3,
        rules: [{ name: 'a', path: '/3', weight: 3 }],
      });
      await passes(apply('old', 'v1', 'applied', { size: 3 }));
      await passes(apply('owner', 'v1', 'applied', { size: 3 }));
      expect((await read('v2', 'applied')).spec).toEqual({ replicas: 3 });
      await passes(apply('new', 'v2', 'applied', { colour: 'red' }));
      await passes(apply('new', 'v1', 'applied', undefined));
      expect((await read('v2', 'applied')).spec).toEqual({ replicas: 3 });
    });

    it('refuses a forged entry, whatever the verb', async () => {
      const forged = refusal('only the conversion webhook writes it');
      for (const entry of [key, key.replace('spec.colour', 'status.reason')]) {
        const annotations = { [entry]: '{"value":"forged"}' };
        expect(await annotate('guarded', annotations)).toMatchObject(forged);
        expect(await annotate('guarded', annotations, '?fieldManager=owner')).toMatchObject(forged);
        const disowning = { metadata: { annotations, managedFields: [{}] } };
        expect(await cluster.request('PATCH', `${path('v1', 'guarded')}?fieldManager=owner`, disowning)).toMatchObject(
          forged,
        );
        expect(await apply('forger', 'v1', 'guarded', {}, annotations)).toMatchObject(forged);
        expect(await apply('forger', 'v1', 'new', {}, annotations)).toMatchObject(forged);
      }
    });

    it('refuses a write that strips entries, as kubectl replace does', async () => {
      const input = JSON.stringify(
        objectOf('Widget', 'v1', { metadata: { name: 'guarded' }, spec: { size: 1 } }, group),
      );
      expect((await cluster.kubectl('replace', '-f', '-', { input })).stderr).toContain('this write would erase');
      expect(await annotate('guarded', { [key]: null })).toMatchObject(refusal(key));
      expect((await read('v2', 'guarded')).spec).toEqual(rich);
    });

    it('exempts the named users and groups', async () => {
      const subjects = [{ kind: 'Group', name: 'system:authenticated' }];
      const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: group } };
      const granted = await create([
        { ...rbac, kind: 'ClusterRole', rules: [{ apiGroups: [group], resources: ['*'], verbs: ['*'] }] },
        {
          ...rbac,
          kind: 'ClusterRoleBinding',
          roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: group },
          subjects,
        },
      ]);
      expect(granted.stderr).toBe('');
      const as = (user: string, more = {}, query = '') =>
        annotate('guarded', null, `?dryRun=All${query}`, { 'impersonate-user': user, ...more });
      await until(async () => (await as('backup')).code === 200);
      await passes(as('carol', { 'impersonate-group': 'restorers' }));
      expect(await as('carol')).toMatchObject(refusal('would erase'));
      // The name of retire's field manager is not enough without the right to change the CRD.
      expect(await as('carol', {}, '&fieldManager=crdshift')).toMatchObject(refusal('would erase'));
    });
  });
});
