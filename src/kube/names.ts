import { CROSSPLANE_GROUP, XRD_PLURAL, xrdOf } from '../crossplane/xrd.js';
import { get, type Json } from '../json/value.js';
import type { Crd } from '../schema/crd.js';

/** The field manager of all that crdshift writes. */
export const FIELD_MANAGER = 'crdshift';

/** On the objects that crdshift creates, with the value `FIELD_MANAGER`. */
export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';

/** On a CRD, with the value `true`: no running webhook may attach it while it needs none, or has another. */
export const DETACHED_ANNOTATION = 'crdshift.io/detached';

export function isMarkedDetached({ metadata }: Crd): boolean {
  return metadata.annotations?.[DETACHED_ANNOTATION] === 'true';
}

const CA_BUNDLE_FIELD = ['f:spec', 'f:conversion', 'f:webhook', 'f:clientConfig', 'f:caBundle'];

/** Whether a replica of any release of crdshift was the last to change the caBundle. */
export function isBundleWrittenByCrdshift(crd: Crd): boolean {
  const { managedFields = [] } = crd.metadata as { managedFields?: readonly { manager?: string; fieldsV1?: Json }[] };
  return managedFields.some(({ manager, fieldsV1 }) => {
    const field = CA_BUNDLE_FIELD.reduce<Json | undefined>((parent, key) => get(parent, key), fieldsV1);
    return manager === FIELD_MANAGER && field !== undefined;
  });
}

export const CRDS_PATH = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

export function crdPath(name: string): string {
  return `${CRDS_PATH}/${encodeURIComponent(name)}`;
}

/** The XRDs, in the version of Crossplane's API that a reference to one names. */
export function xrdsPathOf({ apiVersion }: { readonly apiVersion: string }): string {
  return resourcePath({ group: CROSSPLANE_GROUP, version: apiVersion.split('/')[1] ?? '', plural: XRD_PLURAL });
}

/** The path of the object that says what a CRD's spec is: the CRD itself, or the XRD that it is generated from. */
export function definitionPath(crd: Crd): string {
  const xrd = xrdOf(crd);
  return xrd ? `${xrdsPathOf(xrd)}/${encodeURIComponent(xrd.name)}` : crdPath(crd.metadata.name);
}

export interface Resource {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

/** The path of a collection, or of one object in it. */
export function resourcePath({ group, version, plural, namespace, name }: Resource): string {
  const segments = [
    ...(group ? ['apis', group, version] : ['api', version]),
    ...(namespace ? ['namespaces', namespace] : []),
    plural,
    ...(name ? [name] : []),
  ];
  return `/${segments.map(encodeURIComponent).join('/')}`;
}
