/** A small CRD for the tests of the cluster client and of attaching. Each version has its own name for one field. */
export const FIELDS: Record<string, string> = { v1: 'size', v2: 'replicas', v3: 'count' };

export function widgetCrd(group: string, versions = ['v1', 'v2'], conversion?: object) {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        subresources: { status: {} },
        schema: { openAPIV3Schema: schemaOf(name) },
      })),
      ...(conversion && { conversion }),
    },
  };
}

function schemaOf(version: string) {
  const spec = { [FIELDS[version]!]: { type: 'integer' }, ...(version !== 'v1' && { colour: { type: 'string' } }) };
  const status = { phase: { type: 'string' } };
  return {
    type: 'object',
    properties: { spec: { type: 'object', properties: spec }, status: { type: 'object', properties: status } },
  };
}

export const widgetsPath = (group: string, version: string) => `/apis/${group}/${version}/namespaces/default/widgets`;

export const widget = (group: string, version: string, name: string, amount: number | bigint = 1) => ({
  apiVersion: `${group}/${version}`,
  kind: 'Widget',
  metadata: { name },
  spec: { [FIELDS[version]!]: amount },
});

/** The text of a config for `widgetCrd(group, versions)`, as a user would hand it to the chart. */
export function widgetConfig(group: string, versions: 2 | 3 = 2) {
  return `import { added, defineConversion, move } from 'crdshift';

const name: string = 'widgets.${group}';

export default defineConversion({ name })
  .between('v1', 'v2', move('spec.size', 'spec.replicas'), added('spec.colour'))
  ${versions === 3 ? ".between('v2', 'v3', move('spec.replicas', 'spec.count'))" : ''};
`;
}
