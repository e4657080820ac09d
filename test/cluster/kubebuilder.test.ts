import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { PHASES } from '../../src/guard/webhooks.js';
import { configurationPath } from '../../src/kube/guard.js';
import { crdPath } from '../../src/kube/names.js';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { parseYamlDocuments } from '../../src/yaml/text.js';
import { hasHelm, render } from '../chart/support.js';
import { crdshift, folder } from '../support/server.js';
import { useWorkloads } from './chart-support.js';
import { freePort, hasCluster, JSON_PATCH, RELEASE, until, useCluster } from './support.js';
import { pointingAt, widget, widgetCrd, widgetsPath } from './widgets.js';

const INJECTION = 'cert-manager.io/inject-ca-from';

/** A project whose config/default does to a component what that of kubebuilder's scaffold does. */
function projectFor(group: string, namespace: string, hasCertManager: boolean) {
  const container = '/spec/template/spec/containers/0';
  const managerPatch = [
    { op: 'add', path: `${container}/args/0`, value: '--metrics-bind-address=:8443' },
    { op: 'add', path: `${container}/args/-`, value: '--webhook-port=9443' },
    { op: 'add', path: `${container}/ports/-`, value: { name: 'webhook-server', containerPort: 9443 } },
  ];
  const injections = ['namespace', 'name'].map((field, index) => ({
    source: { kind: 'Certificate', name: 'hooks-cert', fieldPath: `metadata.${field}` },
    targets: ['CustomResourceDefinition', 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'].map(
      (kind) => ({
        select: { kind },
        fieldPaths: [`metadata.annotations.[${INJECTION}]`],
        options: { delimiter: '/', index, create: true },
      }),
    ),
  }));
  const managers = pointingAt({ service: { namespace: 'system', name: 'webhook-service', path: '/convert' } });
  const files = {
    'crd/bases/widgets.yaml': widgetCrd(group, ['v1', 'v2'], hasCertManager ? managers : undefined),
    'crd/kustomization.yaml': { resources: ['bases/widgets.yaml'] },
    'certmanager/kustomization.yaml': { resources: ['certificate.yaml'] },
    'certmanager/certificate.yaml': {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Certificate',
      metadata: { name: 'hooks-cert', namespace: 'system' },
      spec: { dnsNames: ['manager.example.com'], secretName: 'widgets-tls' },
    },
    'default/namespace.yaml': {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: 'system', labels: { 'pod-security.kubernetes.io/warn': 'restricted' } },
    },
  };
  const kustomization = {
    namespace,
    namePrefix: `${namespace}-`,
    resources: ['namespace.yaml', '../crd', ...(hasCertManager ? ['../certmanager'] : [])],
    patches: [{ target: { kind: 'Deployment' }, patch: JSON.stringify(managerPatch) }],
    replacements: hasCertManager ? injections : [],
  };
  const root = folder();
  for (const [name, value] of Object.entries({ ...files, 'default/kustomization.yaml': kustomization })) {
    const file = join(root, 'config', name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(
      file,
      Object.entries(value)
        .map(([key, member]) => `${key}: ${JSON.stringify(member)}\n`)
        .join(''),
    );
  }
  return root;
}

it('init --kubebuilder says so outside a kubebuilder project', async () => {
  const { code, stderr } = await crdshift(['init', '--kubebuilder'], { cwd: folder() });
  expect([code, stderr]).toEqual([2, expect.stringContaining('config/default/kustomization.yaml')]);
});

describe.skipIf(!hasCluster || !hasHelm || RELEASE < 30)('init --kubebuilder (from 1.30)', () => {
  const cluster = useCluster();
  const workload = useWorkloads(cluster);
  const get = async (path: string) => (await cluster.request('GET', path)).body;

  /** Stands in for cert-manager: issues the Certificate, and injects its CA wherever an annotation asks for that. */
  async function issueAndInject(objects: any[], namespace: string) {
    const { spec } = objects.find(({ kind }) => kind === 'Certificate');
    const authority = await issueAuthority();
    const { cert, key } = await issueCertificate(authority, spec.dnsNames);
    const stringData = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert };
    await cluster.request('POST', `/api/v1/namespaces/${namespace}/secrets`, {
      metadata: { name: spec.secretName },
      stringData,
    });
    for (const { kind, metadata, webhooks } of objects.filter((each) => each.metadata.annotations?.[INJECTION])) {
      const owners = webhooks?.map((_, index) => `/webhooks/${index}`) ?? ['/spec/conversion/webhook'];
      const patch = owners.map((owner) => ({
        op: 'add',
        path: `${owner}/clientConfig/caBundle`,
        value: btoa(authority.cert),
      }));
      await cluster.kubectl('patch', kind, metadata.name, '--type=json', `--patch=${JSON.stringify(patch)}`);
    }
  }

  it.concurrent.for([
    { namespace: 'injected', hasCertManager: true, language: 'yaml' },
    { namespace: 'plain', hasCertManager: false, language: 'ts' },
  ])('writes a component that converts and guards: %j', async ({ namespace, hasCertManager, language }) => {
    const group = `${namespace}.io`;
    const name = `${namespace}-crdshift`;
    const cwd = projectFor(group, namespace, hasCertManager);
    expect(
      await crdshift(['init', '--kubebuilder', ...(language === 'yaml' ? ['--yaml'] : [])], { cwd }),
    ).toMatchObject({ code: 0 });
    const config = `config/crdshift/crdshift.config.${language}`;
    expect(readFileSync(join(cwd, 'test/crdshift/envtest.go'), 'utf8')).toContain(`"${config}"`);
    appendFileSync(join(cwd, 'config/default/kustomization.yaml'), 'components:\n- ../crdshift\n');

    // Only root may listen on port 443.
    const port = await freePort();
    const { stdout } = await cluster.kubectl('kustomize', join(cwd, 'config/default'));
    const text = stdout
      .replace('port: 443', `port: ${port}`)
      .replace(/^( +)path: \/convert.*/gm, `$&\n$1port: ${port}`)
      .replace(/--service=.*/, `$&:${port}`);
    const objects = parseYamlDocuments(text) as any[];
    const input = JSON.stringify({
      apiVersion: 'v1',
      kind: 'List',
      items: objects.filter(({ kind }) => kind !== 'Certificate'),
    });
    expect(await cluster.kubectl('apply', '-f', '-', { input })).toMatchObject({ code: 0, stderr: '' });
    if (hasCertManager) await issueAndInject(objects, namespace);

    const webhook = workload(namespace, name);
    await webhook.route('webhook');
    const pod = await webhook.start();
    await pod.untilReady();
    const path = `${widgetsPath(group, 'v1')}/a`;
    await cluster.request('POST', widgetsPath(group, 'v2'), { ...widget(group, 'v2', 'a'), spec: { colour: 'red' } });
    expect((await get(path)).spec).toEqual({});
    expect((await cluster.request('PATCH', path, { metadata: { annotations: null } })).code).toBe(200);
    expect((await get(`${widgetsPath(group, 'v2')}/a`)).spec).toEqual({ colour: 'red' });
    expect(pod.log).not.toMatch(/"level":"(warn|error)"/);
    expect(INJECTION in (await get(crdPath(`widgets.${group}`))).metadata.annotations).toBe(hasCertManager);

    if (!hasCertManager) {
      // As `make install` does.
      const install = await cluster.kubectl(
        'apply',
        '-k',
        join(cwd, 'config/crd'),
        '-o=jsonpath={.spec.conversion.strategy}',
      );
      expect(install).toMatchObject({
        stdout: 'Webhook',
        stderr: expect.stringContaining('crdshift set spec.conversion'),
      });
    }

    const asPod = { 'impersonate-user': `system:serviceaccount:${namespace}:${name}` };
    for (const phase of PHASES) {
      const change = [{ op: 'add', path: '/webhooks/0/timeoutSeconds', value: 1 }];
      const target = `${configurationPath(phase, name)}?dryRun=All`;
      await until(async () =>
        (await cluster.request('PATCH', target, change, JSON_PATCH, asPod)).text.includes('only the caBundle'),
      );
    }

    const chart = render();
    const find = (kind: string) => objects.find((object) => object.kind === kind).spec;
    expect(find('ValidatingAdmissionPolicy').validations).toEqual(
      chart.find('ValidatingAdmissionPolicy').spec.validations,
    );
    const { resources, securityContext, startupProbe, readinessProbe, livenessProbe } = chart.container;
    const { replicas, strategy } = chart.find('Deployment').spec;
    const { terminationGracePeriodSeconds } = chart.pod.spec;
    const containers = [{ resources, securityContext, startupProbe, readinessProbe, livenessProbe }];
    expect(find('Deployment')).toMatchObject({
      replicas,
      strategy,
      template: { spec: { terminationGracePeriodSeconds, containers } },
    });
  });
});
