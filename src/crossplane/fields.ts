// Tells Crossplane's own fields from the author's. Steps never see them, and no entry can set them.
import { equal, get, isObject, withMember, type Json, type JsonObject } from '../json/value.js';
import type { Crd, CrdVersion, JSONSchemaProps } from '../schema/crd.js';
import { claimFields, compositeFields, type Fields } from './schemas.js';
import { isClaimCrd, xrdOf } from './xrd.js';

/** Members of `spec` that later releases of Crossplane no longer add. */
export const FIELDS_OF_CROSSPLANE_1 = ['publishConnectionDetailsTo', 'environmentConfigRefs'];

export type CrossplaneField = readonly [parent: 'spec' | 'status', name: string];

/** None, unless the CRD was generated from an XRD. */
export function crossplaneFieldsOf(crd: Crd): CrossplaneField[] {
  if (!xrdOf(crd)) return [];
  const [first = {}, ...others] = crd.spec.versions.map(specFieldsOf);
  const isModern = first.crossplane?.properties?.compositionRef !== undefined;
  // It has been through `authoredPartOf` already.
  if (!isModern && !first.compositionUpdatePolicy) return [];
  const { spec, status } = isClaimCrd(crd) ? claimFields() : compositeFields(isModern ? 'Cluster' : 'LegacyCluster');

  // An author may have taken such a name since. If the versions disagree on it, it is certainly the author's.
  const isInAll = (name: string): boolean =>
    name in first && others.every((fields) => equal(fields[name] as Json, first[name] as Json));
  const older = isModern ? [] : FIELDS_OF_CROSSPLANE_1.filter(isInAll);
  const inSpec = new Set([...Object.keys({ ...spec, ...(crd.spec.claimNames && claimFields().spec) }), ...older]);
  return [
    ...[...inSpec].map((name): CrossplaneField => ['spec', name]),
    ...Object.keys(status).map((name): CrossplaneField => ['status', name]),
  ];
}

export function mayHaveClaimRefs(crd: Crd): boolean {
  return crossplaneFieldsOf(crd).some(([, name]) => name === 'claimRef');
}

function specFieldsOf({ schema }: CrdVersion): Fields {
  return schema?.openAPIV3Schema?.properties?.spec?.properties ?? {};
}

/** The CRD with only the fields that its author declared. Any CRD that is not Crossplane's is returned as it is. */
export function authoredPartOf(crd: Crd): Crd {
  const fields = crossplaneFieldsOf(crd);
  if (fields.length === 0) return crd;
  const versions = crd.spec.versions.map((version) => ({
    ...version,
    schema: { openAPIV3Schema: fields.reduce(schemaWithout, version.schema?.openAPIV3Schema ?? {}) },
  }));
  return { ...crd, spec: { ...crd.spec, versions } };
}

/** The author's constraints on the field go with it, since no object that lacks it could meet them. */
function schemaWithout(root: JSONSchemaProps, [parent, name]: CrossplaneField): JSONSchemaProps {
  const { required, oneOf, ...part } = withoutRulesOn([name], root.properties?.[parent] ?? {});
  const { [name]: _removed, ...properties } = part.properties ?? {};
  const rest = {
    ...part,
    properties,
    ...(required && { required: required.filter((each) => each !== name) }),
    ...(oneOf && !oneOf.some((branch) => constrains(branch, name)) && { oneOf }),
  };
  return { ...withoutRulesOn([parent, name], root), properties: { ...root.properties, [parent]: rest } };
}

function withoutRulesOn(path: readonly string[], schema: JSONSchemaProps): JSONSchemaProps {
  const { 'x-kubernetes-validations': rules, ...rest } = schema;
  if (!rules) return schema;
  const selection = new RegExp(String.raw`\b(self|oldSelf)${path.map((name) => String.raw`\.\??${name}`).join('')}\b`);
  return { ...rest, 'x-kubernetes-validations': rules.filter(({ rule }) => !selection.test(rule)) };
}

function constrains(schema: JSONSchemaProps, name: string): boolean {
  const { required = [], properties = {}, allOf = [], anyOf = [], oneOf = [], not } = schema;
  const branches = [...allOf, ...anyOf, ...oneOf, ...(not ? [not] : [])];
  return required.includes(name) || name in properties || branches.some((branch) => constrains(branch, name));
}

export function withoutFields<T extends JsonObject>(object: T, fields: readonly CrossplaneField[]): T {
  return withFieldsOf({}, object, fields) as T;
}

/** The object with these fields as `source` has them, or without them where it lacks them. */
export function withFieldsOf(source: JsonObject, object: JsonObject, fields: readonly CrossplaneField[]): JsonObject {
  let result = object;
  for (const [parent, name] of fields) {
    const value = get(source[parent], name);
    const members = result[parent];
    if (isObject(members)) result = withMember(result, parent, withMember(members, name, value));
    else if (value !== undefined) result = withMember(result, parent, { [name]: value });
  }
  return result;
}
