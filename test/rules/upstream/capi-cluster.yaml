name: clusters.cluster.x-k8s.io
samples:
  v1beta1:
    spec.infrastructureRef.apiVersion: &apiVersions [v1, infrastructure.cluster.x-k8s.io/v1beta1, '']
    spec.controlPlaneRef.apiVersion: *apiVersions
between:
  - from: v1beta1
    to: v1beta2
    steps:
      - at:
          - spec
          - at: [paused, &unlessZero { oneWay: [cel: [forward: optional.ofNonZeroValue(self)]] }]
          - at:
              - [infrastructureRef, controlPlaneRef]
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
      - at:
          - spec.topology
          - move: [class, classRef.name]
          - move: [classNamespace, classRef.namespace]
          - obsolete: [rolloutAfter, 'variables[].definitionFrom']
          - at:
              - [controlPlane, 'workers.machineDeployments[]', 'workers.machinePools[]']
              - obsolete: ['variables.overrides[].definitionFrom']
              - move:
                  - nodeDrainTimeout
                  - deletion.nodeDrainTimeoutSeconds
                  - &seconds { lenient: [duration: [s], oneWay: [cel: [forward: '[self, 2147483647].min()']]] }
              - move: [nodeVolumeDetachTimeout, deletion.nodeVolumeDetachTimeoutSeconds, *seconds]
              - move: [nodeDeletionTimeout, deletion.nodeDeletionTimeoutSeconds, *seconds]
          - at:
              - [controlPlane, 'workers.machineDeployments[]']
              - move:
                  - machineHealthCheck
                  - healthCheck
                  - move: [enable, enabled]
                  - move: [nodeStartupTimeout, checks.nodeStartupTimeoutSeconds, *seconds]
                  - move:
                      - unhealthyConditions
                      - checks.unhealthyNodeConditions
                      - move: ['[].timeout', '[].timeoutSeconds', *seconds]
                  - move: [maxUnhealthy, remediation.triggerIf.unhealthyLessThanOrEqualTo]
                  - move: [unhealthyRange, remediation.triggerIf.unhealthyInRange]
                  - move:
                      [
                        remediationTemplate,
                        remediation.templateRef,
                        obsolete: [namespace, uid, resourceVersion, fieldPath],
                      ]
                  - added: [checks.unhealthyMachineConditions]
          - at:
              - workers.machineDeployments[]
              - move: [strategy.rollingUpdate.deletePolicy, deletion.order]
              - move: [strategy.remediation.maxInFlight, healthCheck.remediation.maxInFlight]
              - move: [strategy, rollout.strategy]
      - at:
          - status
          - at: [failureDomains, entries: [name], fill: ['[].controlPlane', false]]
          - move: [controlPlaneReady, initialization.controlPlaneInitialized, *unlessZero]
          - move: [infrastructureReady, initialization.infrastructureProvisioned, *unlessZero]
          - move: [conditions, deprecated.v1beta1.conditions]
          - move: [failureReason, deprecated.v1beta1.failureReason]
          - move: [failureMessage, deprecated.v1beta1.failureMessage]
          - move: [v1beta2.conditions, conditions]
          - move: [v1beta2.controlPlane, controlPlane]
          - move: [v1beta2.workers, workers]
      - tolerate:
          [
            spec,
            status,
            {
              keywords:
                [required, enum, pattern, minLength, maxLength, minimum, maximum, minItems, maxItems, minProperties],
            },
          ]
