import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { collectDefaultMetrics } from 'prom-client';
import { describe, expect, it } from 'vitest';
import addServe from '../../src/cli/serve.js';
import { guardPathOf, PHASES, webhooksFor } from '../../src/guard/webhooks.js';
import { newStanzaWebhookFor, stanzaWebhookFor, xrdWebhookFor } from '../../src/kube/definition-webhooks.js';
import { CONFIGURATION_KINDS, installedNameOf } from '../../src/kube/guard.js';
import { LOG_LEVELS } from '../../src/server/telemetry/log.js';
import { Metrics } from '../../src/server/telemetry/metrics.js';
import { parseYaml } from '../../src/yaml/text.js';
import { fromRoot } from '../support/shared.js';
import { BUILT_IN_OPTIONS, CHART, hasHelm, render } from './support.js';

const read = (path: string) => readFileSync(path, 'utf8');
const schema = JSON.parse(read(`${CHART}/values.schema.json`));
const metrics = new Metrics().registry.getMetricsAsArray() as unknown as { name: string; labelNames: string[] }[];

/** The container's arguments, as `serve` reads them. */
function flagsOf({ args }: { args: string[] }) {
  const command = new Command().exitOverride();
  addServe(command);
  return command
    .action(() => {})
    .parse(args.slice(1), { from: 'user' })
    .opts();
}

describe.skipIf(!hasHelm)('the chart', () => {
  it('runs two replicas with a budget, and needs no other operator', () => {
    const { objects, find, container } = render({ guard: { enabled: false } });
    expect([...new Set(objects.map(({ kind }): string => kind))].toSorted().join(' ')).toBe(
      'ClusterRole ClusterRoleBinding Deployment Pod PodDisruptionBudget Role RoleBinding Service ServiceAccount',
    );
    expect(find('Deployment').spec).toMatchObject({
      replicas: 2,
      strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: '100%' } },
    });
    expect(flagsOf(container)).toMatchObject({
      attach: true,
      crds: ['widgets.example.com'],
      service: { namespace: 'hooks', name: 'widgets', port: 443 },
      secret: 'widgets-tls',
      guard: false,
    });
    // Or an image's CRDSHIFT_PATH would count.
    expect(container.args).toContain('--path=/convert');
  });

  it('has the guard from 1.30, with the webhooks that the server registers by itself', () => {
    const crds = ['widgets.example.com', 'gadgets.sub.other.io'];
    const { find, container } = render({ crds, networkPolicy: { enabled: true } }, '1.30.1-gke.1');
    const service = { namespace: 'hooks', name: 'widgets', port: 9444 };
    for (const phase of PHASES) {
      const { metadata, webhooks } = find(CONFIGURATION_KINDS[phase]);
      const clientConfig = { service: { ...service, path: guardPathOf('/convert', phase) } };
      expect(metadata.name).toBe(installedNameOf(service));
      const forCrds = [stanzaWebhookFor(crds, clientConfig), newStanzaWebhookFor(crds, clientConfig)];
      expect(webhooks).toEqual([
        ...crds.flatMap((crd) => webhooksFor(crd, phase, clientConfig)),
        ...(phase === 'mutate' ? forCrds : []),
      ]);
    }
    expect(flagsOf(container)).toMatchObject({ guard: true, guardPort: 9444 });
    expect(container.ports).toContainEqual({ name: 'guard', containerPort: 9444 });
    expect(find('Service').spec.ports.at(-1)).toMatchObject({ port: 9444, targetPort: 'guard' });
    expect(find('NetworkPolicy').spec.ingress[0].ports).toEqual([{ port: 'webhook' }, { port: 'guard' }]);
  });

  it('lets the pods patch XRDs and only read their CRDs, and guards both kinds', () => {
    const [name, claims, plain] = ['xdbs.example.com', 'dbs.example.com', 'apps.example.com'];
    const { find, container } = render({ crds: [], xrds: [{ name, claims }, plain] });
    expect(flagsOf(container).crds).toEqual([name, plain]);
    expect(find('ClusterRole').rules.slice(0, -1)).toMatchObject([
      {
        resources: ['compositeresourcedefinitions'],
        resourceNames: [name, plain],
        verbs: ['get', 'list', 'watch', 'patch'],
      },
      {
        resources: ['customresourcedefinitions'],
        resourceNames: [plain, claims, name],
        verbs: ['get', 'list', 'watch'],
      },
    ]);
    for (const phase of PHASES) {
      const { webhooks } = find(CONFIGURATION_KINDS[phase]);
      const { clientConfig } = webhooks[0];
      expect(webhooks).toEqual([
        ...[plain, claims, name].flatMap((crd) => webhooksFor(crd, phase, clientConfig, crd === plain ? plain : name)),
        ...(phase === 'mutate' ? [stanzaWebhookFor([plain, claims, name], clientConfig)] : []),
        ...(phase === 'mutate' ? [name, plain].map((xrd) => xrdWebhookFor(xrd, clientConfig)) : []),
      ]);
    }
    expect(() => render({ crds: [claims], xrds: [{ name, claims }] })).toThrow('leave it out of crds');
  });

  it('counts adopted annotations as entries, as the server does', () => {
    const adoptedAnnotations = ['a.io/stash', 'b'];
    const { find } = render({ guard: { adoptedAnnotations } });
    for (const phase of PHASES) {
      const { webhooks } = find(CONFIGURATION_KINDS[phase]);
      const { clientConfig } = webhooks[0];
      expect(webhooks.slice(0, 2)).toEqual(
        webhooksFor('widgets.example.com', phase, clientConfig, undefined, adoptedAnnotations),
      );
    }
  });

  it("has the guard under --reuse-values, which brings the first release's defaults and none of ours", () => {
    const reused = {
      guard: null,
      service: null,
      dashboard: null,
      hostNetwork: null,
      fullnameOverride: null,
      config: { existingConfigMap: null },
      clientAuth: { testSecretName: '' },
      admissionPolicy: { enabled: false, actions: ['Deny'] },
      tls: { certLifetime: '8760h' },
    };
    expect(render(reused).objects).toEqual(render().objects);
  });

  it('takes podLabels and podAnnotations that are left blank', () => {
    expect(render({ podLabels: null, podAnnotations: null }).objects).toEqual(render().objects);
  });

  it.each([
    [{}, '8760h'],
    [{ certLifetime: '1h30m', caLifetime: '270m' }, '1h30m'],
    [{ issuerRef: { name: 'ours' } }, '720h'],
    [{ issuerRef: { name: 'ours' }, certLifetime: '48h', caLifetime: '1h' }, '48h'],
  ])("asks cert-manager for a certificate that fits into its CA's life: %j", (tls, duration) => {
    expect(render({ tls: { source: 'cert-manager', ...tls } }).find('Certificate').spec.duration).toBe(duration);
  });

  it('has no budget that would block every drain, and leaves the count to an autoscaler', () => {
    expect(render({ replicas: 1 }).find('PodDisruptionBudget')).toBeUndefined();
    expect(render({ autoscaling: { enabled: true } }).find('Deployment').spec).not.toHaveProperty('replicas');
  });

  it('uses only what the release of Kubernetes has', () => {
    const newer = /unhealthyPodEvictionPolicy|matchLabelKeys/g;
    expect(JSON.stringify(render({}, '1.26.9').objects).match(newer)).toBeNull();
    expect(new Set(JSON.stringify(render({}, '1.27.1-eks-1').objects).match(newer)).size).toBe(2);
    expect(render({}, '1.29.4').objects).toEqual(render({ guard: { enabled: false } }).objects);
    expect(() => render({}, '1.24.3')).toThrow('>=1.25');
  });

  it('passes its options as flags that serve has', () => {
    const { container, find } = render({
      ...BUILT_IN_OPTIONS,
      takeOver: true,
      tls: { source: 'secret', secretName: 'mine' },
    });
    expect(flagsOf(container)).toMatchObject({
      takeOver: ['widgets.example.com'],
      existingSecret: 'mine',
      config: '/etc/crdshift/crdshift.config.yaml',
      clientCa: '/etc/crdshift/client-ca.crt',
      clientName: 'proxy',
    });
    expect(find('Role').rules).toMatchObject([
      { resources: ['secrets'], resourceNames: ['mine'], verbs: ['get', 'list', 'watch'] },
      { resources: ['leases'], resourceNames: ['widgets-replicas'], verbs: ['get', 'create', 'patch'] },
    ]);
    expect(schema.properties.logLevel.enum).toEqual(LOG_LEVELS);
  });

  it("keeps a config's text as it is, in a ConfigMap whose name rolls the pods", () => {
    const typescript = '// {{ .Release.Name }} é\r\n\tconst a = `\n---\n`;  \n\n';
    const [one, other] = [render({ config: { typescript } }), render({ config: { typescript: `${typescript};` } })];
    expect(one.find('ConfigMap').data).toEqual({ 'crdshift.config.ts': typescript });
    expect(one.pod.spec.volumes).toEqual([
      { name: 'config', configMap: { name: one.find('ConfigMap').metadata.name } },
    ]);
    expect(other.pod.spec.volumes).not.toEqual(one.pod.spec.volumes);
  });

  it.each([
    [{}, `crdshift:${JSON.parse(read(fromRoot('package.json'))).version}`],
    [{ repository: 'a"\nb', tag: '"' }, 'a"\nb:"'],
    [{ tag: 20260101 }, 'crdshift:20260101'],
    [{ tag: '1.10', digest: `sha256:${'a'.repeat(64)}` }, `crdshift@sha256:${'a'.repeat(64)}`],
  ])('names the image %j', (image, name) => {
    expect(render({ image }).container.image).toBe(name);
  });

  it.each([
    [{ crds: [] }, 'name the CRDs to convert'],
    [{ crds: ['Widget'] }, 'crds'],
    [{ replica: 3 }, 'replica'],
    [{ tls: { source: 'acme' } }, 'source'],
    [{ tls: { certLifetime: '90d' } }, 'certLifetime'],
    [{ tls: { secretName: 'a\n            - --take-over=b' } }, 'secretName'],
    [{ podDisruptionBudget: { maxUnavailable: 'half' } }, 'maxUnavailable'],
    [{ config: { typescript: 'a', yaml: 'b' } }, 'not both'],
    [{ env: [{ name: 'CRDSHIFT_PATH', value: '/other' }] }, 'always serves /convert'],
    [{ admissionPolicy: { enabled: true } }, 'replaced by the guard'],
    [{ guard: { port: 443 } }, 'guard.port cannot be 443'],
    [{ config: { yaml: 'a', existingConfigMap: 'b' } }, 'not both'],
    [{ config: { existingConfigMap: '{{ .Values.ofTheParent }}' } }, 'existingConfigMap gives ""'],
    [{ config: { existingConfigMap: '{{ .Release.Name }}-myAlias' } }, 'gives "widgets-myAlias"'],
    [{ ports: { metrics: 9443 } }, 'must differ'],
    [{ fullnameOverride: 'a\nb' }, 'fullnameOverride'],
    [{ hostNetwork: true, replicas: 1 }, 'two or more replicas'],
    [{ env: [{ name: 'CRDSHIFT_NO_GUARD', value: '1' }] }, 'set guard.enabled=false'],
    [{ tls: { caLifetime: '8759h59m' } }, 'cannot outlive its CA'],
    [{ tls: { source: 'cert-manager', certLifetime: '1h30m', caLifetime: '269m59s' } }, 'at least three times'],
    [{ clientAuth: { name: 'a' } }, 'needs clientAuth.ca'],
  ])('refuses %j', (values, words) => {
    expect(() => render(values)).toThrow(words);
  });

  it.each([
    ['crdshift', 'mirror.example.com/crdshift'],
    ['team/crdshift', 'mirror.example.com/team/crdshift'],
    ['registry.example.org:5000/team/crdshift', 'mirror.example.com/team/crdshift'],
    ['localhost/crdshift', 'mirror.example.com/crdshift'],
  ])('pulls %s from global.imageRegistry, in every pod', (repository, name) => {
    const { container, find } = render({
      image: { repository, tag: 'a' },
      global: { imageRegistry: 'mirror.example.com/' },
    });
    expect([container.image, find('Pod').spec.containers[0].image]).toEqual([`${name}:a`, `${name}:a`]);
  });

  it('adds global.imagePullSecrets to its own, in every pod', () => {
    const { pod, find } = render({
      imagePullSecrets: [{ name: 'b' }, { name: 'c' }],
      global: { imagePullSecrets: ['a', { name: 'b' }] },
    });
    const secrets = [{ name: 'a' }, { name: 'b' }, { name: 'c' }];
    expect([pod.spec.imagePullSecrets, find('Pod').spec.imagePullSecrets]).toEqual([secrets, secrets]);
  });

  it("has the release's name nowhere under fullnameOverride", () => {
    const on = { enabled: true };
    const parts = { tls: { source: 'cert-manager' }, alerts: on, serviceMonitor: on };
    const { objects } = render({
      ...BUILT_IN_OPTIONS,
      ...parts,
      crds: ['gadgets.example.com'],
      fullnameOverride: 'other',
    });
    expect(objects.filter((object) => JSON.stringify(object).includes('widgets'))).toEqual([]);
  });

  it('fixes no user id, and leaves that to the image', () => {
    expect(JSON.stringify(render(BUILT_IN_OPTIONS).objects)).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
    expect(read(fromRoot('Dockerfile'))).toMatch(/^USER \d+:\d+$/m);
  });

  it('rolls out on the host network with no spare node', () => {
    const { find, pod } = render({ hostNetwork: true });
    expect(pod.spec).toMatchObject({ hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' });
    expect(find('Deployment').spec.strategy.rollingUpdate).toEqual({ maxUnavailable: 1, maxSurge: 0 });
    expect(find('Pod').spec).not.toHaveProperty('hostNetwork');
  });

  it('can serve conversion and the guard on the one port that a firewall leaves', () => {
    const { find, container } = render({ ports: { webhook: 10250 }, guard: { port: 10250 } });
    expect(flagsOf(container)).toMatchObject({ port: 10250, guard: true });
    expect(flagsOf(container)).not.toHaveProperty('guardPort');
    expect(container.ports.map(({ containerPort }) => containerPort)).toEqual([10250, 8080]);
    expect(find('Service').spec.ports.at(-1)).toMatchObject({ port: 10250, targetPort: 'webhook' });
  });

  it("takes the Service's annotations, and 8080 as its port", () => {
    const { metadata, spec } = render({ service: { annotations: { a: 'b' } }, ports: { service: 8080 } }).find(
      'Service',
    );
    expect(metadata.annotations.a).toBe('b');
    expect(spec.ports.map(({ port }) => port)).toEqual([8080, 8081, 9444]);
  });

  it("gives the hooks an account of their own, and the pods' labels and annotations", () => {
    const { objects } = render({ takeOver: true, podLabels: { a: 'b' }, podAnnotations: { c: 'd' } });
    const metadata = { labels: { a: 'b', 'sidecar.istio.io/inject': 'false' }, annotations: { c: 'd' } };
    const hook = { metadata, spec: { serviceAccountName: 'widgets-hooks' } };
    expect(objects.filter(({ kind }) => kind === 'Pod')).toMatchObject([hook, hook]);
  });

  it('has a dashboard that asks only for metrics and labels that the server has', () => {
    const { metadata, data } = render({ dashboard: { enabled: true } }).find('ConfigMap');
    expect(metadata.labels.grafana_dashboard).toBe('1');
    const { panels, templating } = JSON.parse(data['crdshift.hooks.widgets.json']);
    expect(templating.list.map(({ current }) => current?.value)).toEqual([undefined, 'hooks', 'widgets']);

    const { registry } = new Metrics();
    collectDefaultMetrics({ register: registry });
    const labelsBySeries = new Map<string, string[]>([['up', []]]);
    for (const { name, type, labelNames } of registry.getMetricsAsArray() as any[]) {
      if (type === 'histogram') labelsBySeries.set(`${name}_bucket`, [...labelNames, 'le']);
      else labelsBySeries.set(name, labelNames);
    }
    const targets = panels.flatMap((panel) => panel.targets);
    expect(targets.length).toBeGreaterThan(15);
    for (const { expr, legendFormat = '' } of targets) {
      const [, name, selector] = /(\w+)\{(.*?)\}/.exec(expr)!;
      expect([...labelsBySeries.keys()], expr).toContain(name);
      expect(selector, expr).toMatch(/^namespace="\$namespace", job="\$job"/);
      const kept = /by \((.*?)\)/.exec(expr)?.[1]!.split(', ') ?? [];
      const used = [...kept, ...selector!.match(/\w+(?==)/g)!];
      expect(['namespace', 'job', 'pod', ...labelsBySeries.get(name!)!], expr).toEqual(expect.arrayContaining(used));
      expect(kept, expr).toEqual(expect.arrayContaining(legendFormat.match(/(?<=\{\{)\w+/g) ?? []));
    }
    for (const { query } of templating.list.slice(1)) expect(labelsBySeries.has(/\((\w+)/.exec(query)![1]!)).toBe(true);
  });

  it('alerts only on metrics and labels that the server has, and only for its own release', () => {
    const { find } = render({ alerts: { enabled: true, labels: { team: 'a' } }, serviceMonitor: { enabled: true } });
    const { metadata, spec } = find('PrometheusRule');
    expect(metadata.labels.team).toBe('a');
    expect(find('Service').metadata.labels).toMatchObject(find('ServiceMonitor').spec.selector.matchLabels);
    expect(spec.groups[0].rules.length).toBeGreaterThan(5);

    const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, match]) => match!);
    for (const { expr, annotations } of spec.groups[0].rules) {
      expect(expr).toContain('{namespace="hooks", job="widgets"');
      const used = all(expr, /(crdshift_\w+?)(?:_bucket)?\{/g).map((name) =>
        metrics.find((each) => each.name === name),
      );
      expect(used, expr).not.toContain(undefined);
      const labels = ['namespace', 'job', 'pod', 'le', ...used.flatMap((metric) => metric!.labelNames)];
      const kept = all(expr, /by \((.*?)\)/g)[0]?.split(', ') ?? labels;
      expect(labels, expr).toEqual(expect.arrayContaining(kept));
      expect(kept, expr).toEqual(expect.arrayContaining(all(annotations.summary, /\$labels\.(\w+)/g)));
    }
  });
});

it("the chart's versions are the package's", () => {
  const { version } = JSON.parse(read(fromRoot('package.json')));
  expect(parseYaml(read(`${CHART}/Chart.yaml`))).toMatchObject({ version, appVersion: version });
});

it('docs/deploying.md names every value and every metric', () => {
  const page = read(fromRoot('docs/deploying.md'));
  const values = Object.keys(parseYaml(read(`${CHART}/values.yaml`)) as object);
  const names = [...values, ...metrics.map(({ name }) => name)];
  expect(names.filter((name) => !new RegExp(`\`${name}[.\`]`).test(page))).toEqual([]);
});
