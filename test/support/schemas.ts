/** Short ways to write schemas and CRDs. */
export const text = { type: 'string' };
export const integer = { type: 'integer', format: 'int64' };
export const flag = { type: 'boolean' };
export const free = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** A field that is `false` is left out, so that versions can be told in one expression. */
export const struct = (fields: Record<string, object | false>, more = {}) => ({
  type: 'object',
  properties: Object.fromEntries(Object.entries(fields).filter(([, schema]) => schema)),
  ...more,
});
export const mapOf = (additionalProperties: object) => ({ type: 'object', additionalProperties });
export const listOf = (items: object, more = {}) => ({ type: 'array', items, ...more });
export const setOf = (items: object) => listOf(items, { 'x-kubernetes-list-type': 'set' });
export const listMap = (key: string, fields: Record<string, object | false>) =>
  listOf(struct({ [key]: text, ...fields }, { required: [key] }), {
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': [key],
  });

type Parts = Record<string, object>;

/** `versions` gives each version's top-level fields. The first version is stored unless another is named. */
export function crdOf(kind: string, versions: Record<string, Parts>, { group = 'example.com', storage = '' } = {}) {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: Object.entries(versions).map(([name, parts], index) => ({
        name,
        served: true,
        storage: storage ? name === storage : index === 0,
        ...(parts.status && { subresources: { status: {} } }),
        schema: { openAPIV3Schema: struct(parts) },
      })),
    },
  };
}

export const objectOf = (kind: string, version: string, parts: object = {}, group = 'example.com'): any => ({
  apiVersion: `${group}/${version}`,
  kind,
  metadata: { name: 'a', namespace: 'default' },
  ...parts,
});
