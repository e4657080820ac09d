# The Job that says when the CRD may be applied, with the files that it reads.
namespace: hooks
resources:
  - wait.yaml
configMapGenerator:
  - name: widgets-config
    files: [crdshift.config.yaml]
  - name: widgets-crd
    files: [crd/crd.yaml]
images:
  - { name: crdshift, newName: registry.example.com/crdshift, newTag: 0.2.0 }
