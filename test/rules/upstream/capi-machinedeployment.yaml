name: machinedeployments.cluster.x-k8s.io
samples:
  v1beta1:
    spec.template.spec.infrastructureRef.apiVersion: &apiVersions [v1, infrastructure.cluster.x-k8s.io/v1beta1, '']
    spec.template.spec.bootstrap.configRef.apiVersion: *apiVersions
between:
  - from: v1beta1
    to: v1beta2
    steps:
      - at:
          - spec
          - move: [minReadySeconds, template.spec.minReadySeconds]
          - move: [rolloutAfter, rollout.after]
          - move: [strategy.rollingUpdate.deletePolicy, deletion.order]
          - move: [strategy.remediation, remediation]
          - move: [strategy, rollout.strategy]
          - move: [machineNamingStrategy, machineNaming]
          - obsolete: [progressDeadlineSeconds, revisionHistoryLimit]
          - at: [paused, &unlessZero { oneWay: [cel: [forward: optional.ofNonZeroValue(self)]] }]
      - at:
          - spec.template.spec
          - move:
              - nodeDrainTimeout
              - deletion.nodeDrainTimeoutSeconds
              - &seconds { lenient: [duration: [s], oneWay: [cel: [forward: '[self, 2147483647].min()']]] }
          - move: [nodeVolumeDetachTimeout, deletion.nodeVolumeDetachTimeoutSeconds, *seconds]
          - move: [nodeDeletionTimeout, deletion.nodeDeletionTimeoutSeconds, *seconds]
          - at:
              - [infrastructureRef, bootstrap.configRef]
              - move:
                  - apiVersion
                  - apiGroup
                  - cel:
                      - forward: >-
                          self.split('/').size() > 2 ? refuse('an apiVersion has at most one slash')
                          : self.contains('/') ? self.split('/')[0] : ''
                        backward: optional.none() # Upstream asks the cluster for the version.
              - reverse: [compute: [namespace, root.metadata.namespace]]
              - obsolete: [namespace, uid, resourceVersion, fieldPath]
          - at: [[version, providerID, failureDomain], reverse: [*unlessZero]]
          - added: [taints]
      - at:
          - status
          - move: [conditions, deprecated.v1beta1.conditions]
          - move: [readyReplicas, deprecated.v1beta1.readyReplicas]
          - move: [availableReplicas, deprecated.v1beta1.availableReplicas]
          - move: [updatedReplicas, deprecated.v1beta1.updatedReplicas]
          - move: [unavailableReplicas, deprecated.v1beta1.unavailableReplicas]
          - move: [v1beta2.conditions, conditions]
          - move: [v1beta2.readyReplicas, readyReplicas]
          - move: [v1beta2.availableReplicas, availableReplicas]
          - move: [v1beta2.upToDateReplicas, upToDateReplicas]
          - fill: [deprecated, { v1beta1: {} }]
      - tolerate:
          [
            spec,
            status,
            { keywords: [required, enum, pattern, minLength, maxLength, minimum, minItems, minProperties] },
          ]
