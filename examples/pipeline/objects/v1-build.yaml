apiVersion: ci.example.com/v1
kind: Pipeline
metadata:
  name: build
spec:
  git: { url: https://example.com/shop.git, branch: main }
  enabled: true
  params:
    - { name: target, value: release }
    - { name: timeout, value: 10m0s }
  runners:
    - { name: go, image: example.com/golang:1 }
  tasks:
    - { name: compile, runner: go }
