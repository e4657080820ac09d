import { writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { PHASES } from '../../src/guard/webhooks.js';
import { configurationPath } from '../../src/kube/guard.js';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { BUILT_IN_OPTIONS, hasHelm, render } from '../chart/support.js';
import { corpusCrd } from '../support/corpus.js';
import { folder } from '../support/server.js';
import { hasShared } from '../support/shared.js';
import { widget, widgetCrd, widgets } from '../support/widgets.js';
import { hasCluster, JSON_PATCH, RELEASE, until, useCluster } from './support.js';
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
    await create(render().objects.filter(({ kind }) => kind === 'ServiceAccount'));
  });

  it.each([{}, BUILT_IN_OPTIONS])('are valid, and meet the restricted Pod Security profile (%#)', async (values) => {
    const { objects, pod } = render(values, `1.${RELEASE}.0`);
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
      text: expect.stringMatching(/certificate required|reset|broken pipe|closed network connection|EOF/),
    });
  });

  describe.skipIf(RELEASE < 30).each(PHASES)(
    "the pods' right to the guard's configuration (from 1.30): %s",
    (phase) => {
      const path = configurationPath(phase, 'crdshift.hooks.widgets');
      const pod = { 'impersonate-user': 'system:serviceaccount:hooks:widgets' };
      const change = (field: string, value: unknown, user: Record<string, string> = pod) => {
        const operation = { op: value === undefined ? 'remove' : 'add', path: field, value };
        return cluster.request('PATCH', `${path}?dryRun=All`, [operation], JSON_PATCH, user);
      };
      const refusal = { code: 403, text: expect.stringContaining('may change only the caBundle') };

      beforeAll(async () => {
        // For the second phase they exist already.
        await create(render().objects.filter(({ kind }) => /^(ClusterRole|Mutating|Validating)/.test(kind)));
        await until(async () => (await change('/webhooks/0/timeoutSeconds', 1)).text.includes('only the caBundle'));
      });

      it('covers the caBundle, and does not bind anyone else', async () => {
        expect((await change('/webhooks/1/clientConfig/caBundle', btoa('new'))).code).toBe(200);
        expect((await change('/webhooks/0/timeoutSeconds', 1, {})).code).toBe(200);
      });

      it('covers no other field, and no other configuration', async () => {
        const [webhook] = (await cluster.request('GET', path)).body.webhooks;
        const selector = { matchLabels: { a: 'b' } };
        const changes = {
          name: 'other.example.com',
          rules: [{ ...webhook.rules[0], apiGroups: [''], resources: ['configmaps'] }],
          matchConditions: undefined,
          matchPolicy: 'Equivalent',
          namespaceSelector: selector,
          objectSelector: selector,
          failurePolicy: 'Ignore',
          timeoutSeconds: 30,
          sideEffects: 'NoneOnDryRun',
          admissionReviewVersions: ['v1beta1'],
          clientConfig: { url: 'https://127.0.0.1/' },
          ...(phase === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
        };
        expect(Object.keys(changes).toSorted()).toEqual(Object.keys(webhook).toSorted());
        const owner = { apiVersion: 'v1', kind: 'Namespace', name: 'gone', uid: 'gone' };
        for (const [field, value] of [
          ...Object.entries(changes).map(([key, each]) => [`/webhooks/0/${key}`, each] as const),
          ['/webhooks/0/clientConfig/service/name', 'other'],
          ['/webhooks/-', { ...webhook, name: 'more.example.com' }],
          ['/webhooks', undefined],
          ['/metadata/labels/a', 'b'],
          ['/metadata/annotations', { a: 'b' }],
          ['/metadata/finalizers', ['example.com/stay']],
          ['/metadata/ownerReferences', [owner]],
        ] as const) {
          expect(await change(field, value), field).toMatchObject(refusal);
        }
        for (const [method, target] of [
          ['DELETE', path],
          ['GET', `${path}-other`],
          ['GET', configurationPath(phase)],
        ] as const) {
          expect((await cluster.request(method, target, undefined, undefined, pod)).code).toBe(403);
        }
      });
    },
  );
});
