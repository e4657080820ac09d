// Crossplane's CompositeResourceDefinition (XRD). Crossplane generates a CRD from it, and a second one for claims.
import type { Crd, CrdVersion, OwnerReference } from '../schema/crd.js';

export const CROSSPLANE_GROUP = 'apiextensions.crossplane.io';
export const XRD_KIND = 'CompositeResourceDefinition';
export const XRD_PLURAL = 'compositeresourcedefinitions';

export const XRD_SCOPES = ['LegacyCluster', 'Cluster', 'Namespaced'] as const;
export type XrdScope = (typeof XRD_SCOPES)[number];

export interface XrdVersion extends Omit<CrdVersion, 'storage'> {
  /** The version that is stored, and that Crossplane itself reads and writes. */
  readonly referenceable?: boolean;
}

/** An XRD of Crossplane 1 or 2, as far as crdshift reads it. */
export interface Xrd {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Crd['metadata'];
  readonly spec: Pick<Crd['spec'], 'group' | 'names' | 'claimNames' | 'conversion'> & {
    readonly scope?: XrdScope;
    readonly versions: readonly XrdVersion[];
    readonly defaultCompositionUpdatePolicy?: string;
    readonly defaultCompositeDeletePolicy?: string;
    /** For the generated CRDs. */
    readonly metadata?: Pick<Crd['metadata'], 'labels' | 'annotations'>;
  };
}

/** Takes an object or a reference to one. */
export function isXrd({ apiVersion, kind }: { readonly apiVersion?: unknown; readonly kind?: unknown }): boolean {
  return kind === XRD_KIND && typeof apiVersion === 'string' && apiVersion.startsWith(`${CROSSPLANE_GROUP}/`);
}

export function controllerOf({ metadata }: Pick<Crd, 'metadata'>): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** The XRD that the CRD was generated from, if any. It has the name of the composite's CRD. */
export function xrdOf(crd: Crd): OwnerReference | undefined {
  const controller = controllerOf(crd);
  return controller && isXrd(controller) ? controller : undefined;
}

export function isClaimCrd(crd: Crd): boolean {
  const xrd = xrdOf(crd);
  return xrd !== undefined && xrd.name !== crd.metadata.name;
}

/** What the author applies, as kubectl and messages call it. */
export function definitionKindOf(crd: Crd): 'CRD' | 'XRD' {
  return xrdOf(crd) ? 'XRD' : 'CRD';
}

/** The name of the claims' CRD, if there are claims. */
export function claimCrdNameOf({ spec }: Xrd | Crd): string | undefined {
  return spec.claimNames && `${spec.claimNames.plural}.${spec.group}`;
}

/** The default differs between the two versions of Crossplane's API. */
export function scopeOf({ apiVersion, spec }: Xrd): XrdScope {
  return spec.scope ?? (apiVersion === `${CROSSPLANE_GROUP}/v1` ? 'LegacyCluster' : 'Namespaced');
}

/** A CRD, with the metadata and the stanza of the object that holds them: the CRD itself, or its XRD. */
export interface HeldCrd extends Crd {
  /** Under an XRD: the composite's and the claims' CRD as they are, or `undefined` for one that is yet to come. */
  readonly generated?: readonly (Crd | undefined)[];
}

export function heldBy(xrd: Xrd, composite: Crd, claims: readonly (Crd | undefined)[]): HeldCrd {
  return {
    metadata: { ...xrd.metadata, ownerReferences: composite.metadata.ownerReferences ?? [] },
    spec: { ...composite.spec, conversion: xrd.spec.conversion ?? {} },
    generated: [composite, ...claims],
  };
}

/** The CRDs for which the apiserver calls the webhook. */
export function realCrdsOf(held: HeldCrd): Crd[] {
  return held.generated?.filter((crd) => crd !== undefined) ?? [held];
}
