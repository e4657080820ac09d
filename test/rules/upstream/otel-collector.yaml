name: opentelemetrycollectors.opentelemetry.io
between:
  - from: v1alpha1
    to: v1beta1
    steps:
      - at:
          - spec
          - at: [config, yamlText: [otherwise: {}]]
          - at:
              [config, fill: [receivers, {}], fill: [exporters, {}], fill: [service, {}], fill: [service.pipelines, {}]]
          - oneWay: [move: [minReplicas, autoscaler.minReplicas], move: [maxReplicas, autoscaler.maxReplicas]]
          - move: [updateStrategy, daemonSetUpdateStrategy]
          - at:
              - [observability.metrics, targetAllocator.observability.metrics]
              - move: [DisablePrometheusAnnotations, disablePrometheusAnnotations]
              - added: [extraLabels]
          - added: [command, configVersions, dnsPolicy, hostAliases, hostPID, hostUsers, httpRoute, ipFamilies]
          - added: [ipFamilyPolicy, networkPolicy, persistentVolumeClaimRetentionPolicy, podDnsConfig, readinessProbe]
          - added: [podManagementPolicy, sessionAffinity, sessionAffinityConfig, startupProbe]
      - at:
          - spec.targetAllocator
          - oneWay:
              - at: [filterStrategy, cel: [forward: "self == 'relabel-config' ? self : ''"]]
              - at:
                  - allocationStrategy
                  - cel: [forward: "self in ['least-weighted', 'consistent-hashing', 'per-node'] ? self : ''"]
          - added: [allowInsecureAuthSecrets, collectorNotReadyGracePeriod, collectorTargetReloadInterval, mtls]
      - at:
          - spec.targetAllocator.prometheusCR
          - at: [[podMonitorSelector, serviceMonitorSelector], wrap: [matchLabels], added: [matchExpressions]]
          - fill: [podMonitorSelector, {}]
          - fill: [serviceMonitorSelector, {}]
          - added: [allowNamespaces, denyNamespaces, secretNamespaces, evaluationInterval, scrapeProtocols]
          - added: [podMonitorNamespaceSelector, serviceMonitorNamespaceSelector, probeNamespaceSelector]
          - added: [probeSelector, scrapeConfigSelector, scrapeConfigNamespaceSelector]
      - at: [status, obsolete: [messages, replicas], added: [conditions, observedGeneration]]
      - tolerate: [spec, { keywords: [minimum, maximum] }]
      - tolerate: [spec] # The CEL rules that v1beta1 adds.
