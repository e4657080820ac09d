# yaml-language-server: $schema=../../schemas/config.schema.json
crd: ./crd.yaml
between:
  - from: v1
    to: v2
    steps:
      # A union: v2 gathers the sources, and says which one is meant.
      - move: [spec.git, spec.source.git]
      - move: [spec.oci, spec.source.oci]
      - union: [spec.source.type, { Git: git, OCI: oci }]

      # A look-up: each task gets the image of the runner that it names.
      - at:
          - spec.tasks[]
          - compute:
              - image
              - root.spec.runners.filter(r, r.name == self.runner)[0].image
          - added: [image]
          # A client of v2 may set another image, which the remainder keeps.
          - tolerate: [image]

      # A parameter became a field. If it is no duration, v2 does not show it, and the remainder keeps it.
      - move: ['spec.params[name=timeout].value', spec.timeoutSeconds, lenient: [duration: [s]]]

      - move:
          [
            spec.enabled,
            spec.paused,
            cel: [{ forward: '!self', backward: '!self', description: It means the opposite. }],
          ]
