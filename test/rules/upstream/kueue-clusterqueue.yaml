name: clusterqueues.kueue.x-k8s.io
between:
  - from: v1beta1
    to: v1beta2
    steps:
      - at:
          - spec
          - move: [cohort, cohortName]
          - oneWay:
              - when:
                  - size(self.admissionChecks) > 0
                  - removed: [admissionChecksStrategy]
                  - move: [admissionChecks, admissionChecksStrategy.admissionChecks, at: ['[]', wrap: [name]]]
              - obsolete: [admissionChecks] # Only an empty list is left.
              - mapValues: [flavorFungibility.whenCanBorrow, { Borrow: MayStopSearch }]
              - mapValues: [flavorFungibility.whenCanPreempt, { Preempt: MayStopSearch }]
          - added: [concurrentAdmissionPolicy]
      - obsolete: [status.pendingWorkloadsStatus, status.fairSharing.admissionFairSharingStatus]
      - tolerate: [spec, status, { keywords: [required, enum, minLength, minItems, maxItems, duplicate] }]
