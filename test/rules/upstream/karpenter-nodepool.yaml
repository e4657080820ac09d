name: nodepools.karpenter.sh
samples:
  v1:
    # Only the conversion writes this annotation.
    metadata.annotations["compatibility.karpenter.sh/v1beta1-kubelet-conversion"]: ['{}', '{"maxPods":20}']
between:
  - from: v1beta1
    to: v1
    steps:
      - move: [spec.disruption.expireAfter, spec.template.spec.expireAfter]
      - at:
          - spec.disruption
          - when:
              [
                "self.consolidationPolicy == 'WhenUnderutilized'",
                fill: [consolidateAfter, 0s],
                added: [consolidateAfter],
              ]
          - mapValues: [consolidationPolicy, { WhenUnderutilized: WhenEmptyOrUnderutilized }]
      - move:
          - spec.template.spec.kubelet
          - metadata.annotations["compatibility.karpenter.sh/v1beta1-kubelet-conversion"]
          - reverse: [jsonText: []]
      - move:
          - spec.template.spec.nodeClassRef.apiVersion
          - spec.template.spec.nodeClassRef.group
          - cel:
              - forward: "self.contains('/') ? optional.of(self.split('/')[0]) : optional.none()"
                backward: optional.none() # The version is in the remainder, or nowhere.
      - obsolete: [spec.template.spec.resources]
      - added: ['spec.disruption.budgets[].reasons', spec.template.spec.terminationGracePeriod]
      - tolerate: [spec, { keywords: [required] }]
