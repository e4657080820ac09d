import { struct } from '../support/schemas.js';

/** The XRD of XNets, given the schema of `spec` in each version. v1 is referenceable. */
export function xnetsOf(specs: Record<string, object>, rest: object = {}) {
  const versions = Object.entries(specs).map(([name, spec]) => ({
    name,
    served: true,
    referenceable: name === 'v1',
    schema: { openAPIV3Schema: struct({ spec }) },
  }));
  return {
    apiVersion: 'apiextensions.crossplane.io/v1',
    kind: 'CompositeResourceDefinition',
    metadata: { name: 'xnets.example.com' },
    spec: { group: 'example.com', names: { kind: 'XNet', plural: 'xnets' }, versions, ...rest },
  };
}
