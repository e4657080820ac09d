/** Three versions that rename, reshape, add and drop fields, and the same conversion with rules and with functions. */
const [text, whole] = [{ type: 'string' }, { type: 'integer' }];
const struct = (properties: object) => ({ type: 'object', properties });
const named = (properties: object) => ({
  type: 'array',
  items: { ...struct({ name: text, ...properties }), required: ['name'] },
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['name'],
});
const common = {
  big: whole,
  limits: { type: 'object', additionalProperties: text },
  tags: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
  args: { type: 'array', items: text },
};
const newer = { ...common, seconds: whole, colour: text };
const ports = named({ port: whole, weight: whole });
const SCHEMAS: Record<string, object> = {
  v1: {
    spec: struct({ ...common, size: whole, timeout: text, legacy: text, ports: named({ port: whole }) }),
    status: struct({ phase: text }),
  },
  v2: { spec: struct({ ...newer, replicas: whole, shade: text, ports }), status: struct({ phase: text }) },
  v3: {
    spec: struct({ ...newer, scale: struct({ count: whole }), extra: text, endpoints: ports }),
    status: struct({ state: text }),
  },
};

export function gadgetCrd(group: string, storage: string, versions = ['v1', 'v2', 'v3']) {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `gadgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Gadget', plural: 'gadgets' },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: name === storage,
        subresources: { status: {} },
        schema: { openAPIV3Schema: struct(SCHEMAS[name]!) },
      })),
    },
  };
}

export const gadgetsPath = (group: string, version: string) => `/apis/${group}/${version}/namespaces/default/gadgets`;

const EDGES = {
  rules: `
    .between('v1', 'v2', move('spec.size', 'spec.replicas'), move('spec.timeout', 'spec.seconds', duration('s')),
      removed('spec.legacy'), added('spec.colour', 'spec.shade', 'spec.ports[].weight'))
    .between('v2', 'v3', move('spec.replicas', 'spec.scale.count'), move('spec.ports', 'spec.endpoints'),
      move('status.phase', 'status.state'), removed('spec.shade'), added('spec.extra'))`,
  functions: `
    .between('v1', 'v2', {
      forward: (o) => edit(o, 'spec', ({ size, timeout, ...s }) => ({ ...s, replicas: size, seconds: timeout && parseInt(timeout) })),
      backward: (o) => edit(o, 'spec', ({ replicas, seconds, ...s }) => ({ ...s, size: replicas, timeout: seconds && seconds + 's' })),
    })
    .between('v2', 'v3', {
      forward: (o) => edit(
        edit(o, 'status', ({ phase }) => ({ state: phase })),
        'spec', ({ replicas, ports, ...s }) => ({ ...s, scale: replicas && { count: replicas }, endpoints: ports })),
      backward: (o) => edit(
        edit(o, 'status', ({ state }) => ({ phase: state })),
        'spec', ({ scale, endpoints, ...s }) => ({ ...s, replicas: scale?.count, ports: endpoints })),
    })`,
};

export type Style = keyof typeof EDGES;

export const gadgetConfig = (group: string, style: Style) => `
  import { added, defineConversion, duration, move, removed } from 'crdshift';
  const edit = (object, key, change) => (object[key] ? { ...object, [key]: change(object[key]) } : object);
  export default defineConversion({ name: 'gadgets.${group}' })${EDGES[style]};
`;
