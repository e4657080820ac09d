// The CRD that Crossplane generates from an XRD.
import type { Crd, CrdVersion, JSONSchemaProps, PrinterColumn } from '../schema/crd.js';
import { FIELDS_OF_CROSSPLANE_1 } from './fields.js';
import { claimFields, compositeFields, type AddedFields } from './schemas.js';
import { CROSSPLANE_GROUP, scopeOf, XRD_KIND, type Xrd, type XrdVersion } from './xrd.js';

/** Crossplane puts the name into a label. */
const MAX_NAME_LENGTH = 63;

/** Crossplane keeps only these keywords of the author's root, `spec` and `status`. */
const KEPT_KEYWORDS = {
  root: ['description', 'x-kubernetes-validations'],
  spec: ['description', 'required', 'oneOf', 'x-kubernetes-validations', 'x-kubernetes-preserve-unknown-fields'],
  status: ['description', 'required', 'oneOf', 'x-kubernetes-validations'],
} as const;

/**
 * One CRD that stands for an XRD in a file: the composite's, with room for the fields of its claims. A file does not
 * say which Crossplane it is for, so there is room for the fields of Crossplane 1 too.
 */
export function combinedCrdOf(xrd: Xrd): Crd {
  const { claimNames, versions } = xrd.spec;
  const { spec, status } = compositeFields(scopeOf(xrd));
  const isDeclared = (name: string): boolean =>
    versions.some(({ schema }) => schema?.openAPIV3Schema?.properties?.spec?.properties?.[name]);
  const older = scopeOf(xrd) === 'LegacyCluster' ? FIELDS_OF_CROSSPLANE_1.filter((name) => !isDeclared(name)) : [];
  const crd = compositeCrdOf(xrd, {
    spec: {
      ...Object.fromEntries(older.map((name) => [name, { 'x-kubernetes-preserve-unknown-fields': true }])),
      // A claim's secret has no namespace, so the claim's schema of that field would prune the composite's.
      ...(claimNames && claimFields().spec),
      ...spec,
      ...(claimNames && { writeConnectionSecretToRef: { ...spec.writeConnectionSecretToRef, required: ['name'] } }),
    },
    status,
  });
  return claimNames ? { ...crd, spec: { ...crd.spec, claimNames } } : crd;
}

export function compositeCrdOf(xrd: Xrd, added: AddedFields): Crd {
  const parent = scopeOf(xrd) === 'LegacyCluster' ? '.spec' : '.spec.crossplane';
  const columns = [
    textColumn('COMPOSITION', `${parent}.compositionRef.name`),
    { ...textColumn('COMPOSITIONREVISION', `${parent}.compositionRevisionRef.name`), priority: 1 },
  ];
  const { names } = xrd.spec;
  return crdOf(xrd, {
    names: { ...names, categories: [...(names.categories ?? []), 'composite'] },
    scope: scopeOf(xrd) === 'Namespaced' ? 'Namespaced' : 'Cluster',
    versions: xrd.spec.versions.map((each) => versionOf(each, added, columns)),
  });
}

function crdOf({ metadata, spec }: Xrd, own: Pick<Crd['spec'], 'names' | 'scope' | 'versions'>): Crd {
  const xrd = { apiVersion: `${CROSSPLANE_GROUP}/v1`, kind: XRD_KIND, name: metadata.name, uid: metadata.uid ?? '' };
  const labels = { ...metadata.labels, ...spec.metadata?.labels };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: metadata.name,
      ...(Object.keys(labels).length > 0 && { labels }),
      ...(spec.metadata?.annotations && { annotations: spec.metadata.annotations }),
      ownerReferences: [{ ...xrd, controller: true, blockOwnerDeletion: true }],
    },
    spec: { group: spec.group, ...own, ...(spec.conversion && { conversion: spec.conversion }) },
  };
}

function versionOf(version: XrdVersion, added: AddedFields, columns: readonly PrinterColumn[]): CrdVersion {
  const { name, served = false, referenceable = false, deprecated, deprecationWarning, subresources } = version;
  return {
    name,
    served,
    storage: referenceable,
    ...(deprecated && { deprecated }),
    ...(deprecationWarning !== undefined && { deprecationWarning }),
    additionalPrinterColumns: [
      ...(version.additionalPrinterColumns ?? []),
      textColumn('SYNCED', ".status.conditions[?(@.type=='Synced')].status"),
      textColumn('READY', ".status.conditions[?(@.type=='Ready')].status"),
      ...columns,
      { name: 'AGE', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    ],
    schema: { openAPIV3Schema: schemaOf(version.schema?.openAPIV3Schema ?? {}, added) },
    subresources: { status: {}, ...(subresources?.scale && { scale: subresources.scale }) },
  };
}

function schemaOf(root: JSONSchemaProps, added: AddedFields): JSONSchemaProps {
  const maxLength = Math.min(root.properties?.metadata?.properties?.name?.maxLength ?? Infinity, MAX_NAME_LENGTH);
  const partOf = (name: keyof AddedFields): JSONSchemaProps => {
    const authored = root.properties?.[name] ?? {};
    const properties = { ...authored.properties, ...added[name] };
    return { type: 'object', ...keywordsOf(authored, KEPT_KEYWORDS[name]), properties };
  };
  return {
    type: 'object',
    ...keywordsOf(root, KEPT_KEYWORDS.root),
    required: ['spec'],
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object', properties: { name: { type: 'string', maxLength } } },
      spec: partOf('spec'),
      status: partOf('status'),
    },
  };
}

function keywordsOf(schema: JSONSchemaProps, names: readonly string[]): JSONSchemaProps {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => names.includes(keyword)));
}

function textColumn(name: string, jsonPath: string): PrinterColumn {
  return { name, type: 'string', jsonPath };
}
