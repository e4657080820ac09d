apiVersion: ci.example.com/v2
kind: Pipeline
metadata:
  name: build
spec:
  source:
    type: Git
    git: { url: https://example.com/shop.git, branch: main }
  paused: false
  timeoutSeconds: 600
  params:
    - { name: target, value: release }
  runners:
    - { name: go, image: example.com/golang:1 }
  tasks:
    - { name: compile, runner: go, image: example.com/golang:1 }
