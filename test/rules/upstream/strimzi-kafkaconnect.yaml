name: kafkaconnects.kafka.strimzi.io
between:
  - from: v1beta2
    to: v1
    steps:
      - oneWay:
          # Refusing is right for files, which is all that upstream converts. A webhook must accept these objects.
          - compute: [spec, "refuse('v1 needs a spec')"]
          - at:
              - spec
              - at: [externalConfiguration, cel: [forward: "refuse('v1 has no external configuration')"]]
              - at: [authentication.type, cel: [forward: "self == 'oauth' ? refuse('v1 has no OAuth') : self"]]
              - when: ["self.tracing.type == 'jaeger'", obsolete: [tracing]]
              - move: ['config["group.id"]', groupId]
              - move: ['config["config.storage.topic"]', configStorageTopic]
              - move: ['config["status.storage.topic"]', statusStorageTopic]
              - move: ['config["offset.storage.topic"]', offsetStorageTopic]
              - fill: [groupId, connect-cluster]
              - fill: [configStorageTopic, connect-cluster-configs]
              - fill: [statusStorageTopic, connect-cluster-status]
              - fill: [offsetStorageTopic, connect-cluster-offsets]
              - fill: [replicas, 3]
              - move: [build.output.additionalKanikoOptions, build.output.additionalBuildOptions]
              - obsolete: [template.deployment]
