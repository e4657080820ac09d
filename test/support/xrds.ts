import { compositeCrdOf } from '../../src/crossplane/derive.js';
import { claimFields, compositeFields } from '../../src/crossplane/schemas.js';
import { claimCrdNameOf, scopeOf, type Xrd } from '../../src/crossplane/xrd.js';
import type { Crd } from '../../src/schema/crd.js';

const SECRET_COLUMN = { name: 'CONNECTION-SECRET', type: 'string', jsonPath: '.spec.writeConnectionSecretToRef.name' };

/** What Crossplane generates: the composite's CRD and, if the XRD offers claims, theirs. */
export function generatedCrdsOf(xrd: Xrd): Crd[] {
  const { claimNames, defaultCompositionUpdatePolicy, defaultCompositeDeletePolicy } = xrd.spec;
  const composite = compositeCrdOf(xrd, compositeFields(scopeOf(xrd), defaultCompositionUpdatePolicy));
  if (!claimNames) return [composite];

  const { metadata, spec, ...head } = compositeCrdOf(xrd, claimFields(defaultCompositeDeletePolicy));
  const names = { ...claimNames, categories: [...(claimNames.categories ?? []), 'claim'] };
  // It stands in place of the composite's two columns, before the age.
  const versions = spec.versions.map((each) => ({
    ...each,
    additionalPrinterColumns: each.additionalPrinterColumns!.toSpliced(-3, 2, SECRET_COLUMN),
  }));
  const name = claimCrdNameOf(xrd)!;
  return [
    composite,
    { ...head, metadata: { ...metadata, name }, spec: { ...spec, names, scope: 'Namespaced', versions } },
  ];
}
