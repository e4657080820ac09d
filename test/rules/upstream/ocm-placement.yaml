name: placements.cluster.open-cluster-management.io
between:
  - from: v1alpha1
    to: v1beta1
    steps:
      - at:
          - spec.prioritizerPolicy.configurations[]
          - oneWay: [move: [name, scoreCoordinate.builtIn], fill: [scoreCoordinate.type, BuiltIn]]
          - tolerate: [scoreCoordinate]
      - at: [spec, added: [decisionStrategy, spreadPolicy, sortBy, scoreRateLimit]]
      - added:
          ['spec.predicates[].requiredClusterSelector.celSelector', status.decisionGroups, status.lastScoreUpdateTime]
      - tolerate: ['status.conditions[]'] # Only v1beta1 refuses a repeated type.
