# Puts the ConfigMap's hash into the values, so that a changed config rolls the pods.
nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - { kind: HelmRelease, path: spec/values/config/existingConfigMap }
