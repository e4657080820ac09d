import { added, at, defineConversion, fill, move, oneWay, removed, wrap, yamlText } from 'crdshift';

const knownOrEmpty = (...known: string[]) => oneWay({ forward: (value) => (known.includes(value) ? value : '') });

export default defineConversion({ name: 'opentelemetrycollectors.opentelemetry.io' }).between(
  'v1alpha1',
  'v1beta1',
  at(
    'spec',
    at('config', yamlText({ otherwise: {} })),
    at('config', fill('receivers', {}), fill('exporters', {}), fill('service', {}), fill('service.pipelines', {})),
    oneWay(move('minReplicas', 'autoscaler.minReplicas'), move('maxReplicas', 'autoscaler.maxReplicas')),
    move('updateStrategy', 'daemonSetUpdateStrategy'),
    at(
      ['observability.metrics', 'targetAllocator.observability.metrics'],
      move('DisablePrometheusAnnotations', 'disablePrometheusAnnotations'),
      added('extraLabels'),
    ),
    added('command', 'configVersions', 'dnsPolicy', 'hostAliases', 'hostPID', 'hostUsers', 'httpRoute', 'ipFamilies'),
    added('ipFamilyPolicy', 'networkPolicy', 'persistentVolumeClaimRetentionPolicy', 'podDnsConfig', 'readinessProbe'),
    added('podManagementPolicy', 'sessionAffinity', 'sessionAffinityConfig', 'startupProbe'),
  ),
  at(
    'spec.targetAllocator',
    at('filterStrategy', knownOrEmpty('relabel-config')),
    at('allocationStrategy', knownOrEmpty('least-weighted', 'consistent-hashing', 'per-node')),
    added('allowInsecureAuthSecrets', 'collectorNotReadyGracePeriod', 'collectorTargetReloadInterval', 'mtls'),
  ),
  at(
    'spec.targetAllocator.prometheusCR',
    at(['podMonitorSelector', 'serviceMonitorSelector'], wrap('matchLabels'), added('matchExpressions')),
    fill('podMonitorSelector', {}),
    fill('serviceMonitorSelector', {}),
    added('allowNamespaces', 'denyNamespaces', 'secretNamespaces', 'evaluationInterval', 'scrapeProtocols'),
    added('podMonitorNamespaceSelector', 'serviceMonitorNamespaceSelector', 'probeNamespaceSelector'),
    added('probeSelector', 'scrapeConfigSelector', 'scrapeConfigNamespaceSelector'),
  ),
  at('status', removed('messages', 'replicas'), added('conditions', 'observedGeneration')),
);
