# Cut-down kinds, in a group of their own so that applying them cannot replace Open Cluster Management's.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placements.cluster.example.com
spec:
  group: cluster.example.com
  names: { kind: Placement, plural: placements }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: false
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                clusterSets: &strings { type: array, items: { type: string } }
                numberOfClusters: &count { type: integer, format: int32 }
                predicates:
                  type: array
                  items:
                    type: object
                    properties:
                      requiredClusterSelector:
                        type: object
                        properties:
                          labelSelector: &labelSelector
                            type: object
                            properties:
                              matchLabels: { type: object, additionalProperties: { type: string } }
                prioritizerPolicy:
                  type: object
                  properties:
                    mode: &mode { type: string, default: Additive }
                    configurations:
                      type: array
                      items:
                        type: object
                        properties:
                          name: { type: string }
                          weight: &weight { type: integer, minimum: -10, maximum: 10, default: 1 }
                          scoreCoordinate: &scoreCoordinate
                            type: object
                            required: [type]
                            properties:
                              type: { type: string, enum: [BuiltIn, AddOn], default: BuiltIn }
                              builtIn: { type: string }
                              addOn:
                                type: object
                                properties: { resourceName: { type: string }, scoreName: { type: string } }
            status:
              type: object
              properties:
                numberOfSelectedClusters: *count
    - name: v1beta1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                clusterSets: *strings
                numberOfClusters: *count
                predicates:
                  type: array
                  items:
                    type: object
                    properties:
                      requiredClusterSelector:
                        type: object
                        properties:
                          labelSelector: *labelSelector
                          celSelector: { type: object, properties: { celExpressions: *strings } }
                prioritizerPolicy:
                  type: object
                  properties:
                    mode: *mode
                    configurations:
                      type: array
                      items:
                        type: object
                        required: [scoreCoordinate]
                        properties: { weight: *weight, scoreCoordinate: *scoreCoordinate }
                decisionStrategy:
                  type: object
                  properties:
                    groupStrategy:
                      type: object
                      properties:
                        clustersPerDecisionGroup: { x-kubernetes-int-or-string: true }
                spreadPolicy:
                  type: object
                  properties:
                    spreadConstraints:
                      type: array
                      items: { type: object, properties: { topologyKey: { type: string }, maxSkew: *count } }
                sortBy: { type: string, enum: [ClusterName, Score], default: ClusterName }
                scoreRateLimit: { type: string }
            status:
              type: object
              properties:
                numberOfSelectedClusters: *count
                lastScoreUpdateTime: { type: string, format: date-time }
                decisionGroups:
                  type: array
                  items: { type: object, properties: { decisionGroupIndex: *count, decisions: *strings } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementdecisions.cluster.example.com
spec:
  group: cluster.example.com
  names: { kind: PlacementDecision, plural: placementdecisions }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: false
      subresources: { status: {} }
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            status:
              type: object
              properties:
                decisions:
                  type: array
                  items:
                    type: object
                    required: [clusterName]
                    properties: { clusterName: { type: string }, reason: { type: string } }
    - name: v1beta1
      served: true
      storage: true
      subresources: { status: {} }
      schema: *schema
