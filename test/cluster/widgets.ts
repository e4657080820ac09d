import { crdOf, integer, objectOf, struct, text } from '../support/schemas.js';

/** Widgets in a group of the test's own. Each version has its own name for one field, and v1 has no colour. */
export const FIELDS: Record<string, string> = { v1: 'size', v2: 'replicas', v3: 'count' };

export function widgetCrd(group: string, versions = ['v1', 'v2'], conversion?: object) {
  const partsOf = (version: string) => ({
    spec: struct({ [FIELDS[version]!]: integer, colour: version !== 'v1' && text }),
    status: struct({ phase: text }),
  });
  const crd = crdOf('Widget', Object.fromEntries(versions.map((name) => [name, partsOf(name)])), { group });
  return { ...crd, spec: { ...crd.spec, ...(conversion && { conversion }) } };
}

/** The `spec.conversion` of a CRD that names its webhook. */
export const pointingAt = (clientConfig: object, conversionReviewVersions = ['v1']) => ({
  strategy: 'Webhook',
  webhook: { conversionReviewVersions, clientConfig },
});

export const widgetsPath = (group: string, version: string) => `/apis/${group}/${version}/namespaces/default/widgets`;

export const widget = (group: string, version: string, name: string, amount: number | bigint = 1) =>
  objectOf('Widget', version, { metadata: { name }, spec: { [FIELDS[version]!]: amount } }, group);

/** The text of a config for `widgetCrd(group, versions)`, as a user would hand it to the chart. */
export function widgetConfig(group: string, versions: 2 | 3 = 2) {
  return `import { added, defineConversion, move } from 'crdshift';

const name: string = 'widgets.${group}';

export default defineConversion({ name })
  .between('v1', 'v2', move('spec.size', 'spec.replicas'), added('spec.colour'))
  ${versions === 3 ? ".between('v2', 'v3', move('spec.replicas', 'spec.count'))" : ''};
`;
}
