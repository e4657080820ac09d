name: kafkaconnects.kafka.strimzi.io
between:
  - from: v1beta2
    to: v1
    steps:
      # Upstream's command refuses these objects. A webhook must accept them, and `convert` refuses them all the same.
      - removed: [spec.externalConfiguration]
      - tolerate: [spec, spec.authentication.type]
      - at:
          - spec.authentication
          - removed: [accessToken, accessTokenIsJwt, accessTokenLocation, audience, clientAssertion, clientId, scope]
          - removed: [clientAssertionLocation, clientAssertionType, clientSecret, connectTimeoutSeconds, grantType]
          - removed: [disableTlsHostnameVerification, enableMetrics, httpRetries, httpRetryPauseMs, refreshToken]
          - removed: [includeAcceptHeader, maxTokenExpirySeconds, readTimeoutSeconds, saslExtensions]
          - removed: [tlsTrustedCertificates, tokenEndpointUri]
      - oneWay:
          - at:
              - spec
              - when: ["self.tracing.type == 'jaeger'", obsolete: [tracing]]
              - move: ['config["group.id"]', groupId, lenient: []]
              - move: ['config["config.storage.topic"]', configStorageTopic, lenient: []]
              - move: ['config["status.storage.topic"]', statusStorageTopic, lenient: []]
              - move: ['config["offset.storage.topic"]', offsetStorageTopic, lenient: []]
              - fill: [groupId, connect-cluster]
              - fill: [configStorageTopic, connect-cluster-configs]
              - fill: [statusStorageTopic, connect-cluster-status]
              - fill: [offsetStorageTopic, connect-cluster-offsets]
              - fill: [replicas, 3]
              - move: [build.output.additionalKanikoOptions, build.output.additionalBuildOptions]
              - obsolete: [template.deployment]
      - tolerate: [spec.groupId, spec.configStorageTopic, spec.statusStorageTopic, spec.offsetStorageTopic] # A key may be null.
