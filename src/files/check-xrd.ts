import { combinedCrdOf } from '../crossplane/derive.js';
import { isXrd, scopeOf, XRD_SCOPES, type Xrd } from '../crossplane/xrd.js';
import { CrdshiftError } from '../errors.js';
import { valueAt } from '../json/field.js';
import { get, isList, isObject, type Json, type JsonObject } from '../json/value.js';
import type { Crd } from '../schema/crd.js';
import { isDns1035Label } from '../schema/names.js';
import { checkCrd, KUSTOMIZE_HELP } from './check-crd.js';

const HELP = 'fix the XRD, or save the installed one with `kubectl get xrd NAME -o yaml`';

/** The CRD that a value is or, if it is a Crossplane XRD, the one that stands for it. */
export function checkDefinition(value: Json, where: string): Crd {
  return isObject(value) && isXrd(value) ? checkXrd(value, where) : checkCrd(value, where);
}

function checkXrd(value: JsonObject, where: string): Crd {
  const fail = (message: string, help: string = HELP): never => {
    throw new CrdshiftError('unusable-crd', message, { where, help });
  };
  const name = valueAt(value, ['metadata', 'name']);
  if (typeof name !== 'string') return fail("the XRD's metadata.name is missing, or is not text");
  const { spec } = value;
  if (!isObject(spec) || !isObject(spec.names)) {
    return fail(`this is a kustomize patch of ${name}, not a whole XRD: it has no spec.names`, KUSTOMIZE_HELP);
  }
  if (!isList(spec.versions) || spec.versions.length === 0) return fail(`${name} has no spec.versions`);
  for (const [index, version] of spec.versions.entries()) {
    const fault = findVersionFault(version);
    if (fault) fail(`spec.versions[${index}] of ${name} ${fault}`);
  }
  const referenceable = spec.versions.filter((version) => get(version, 'referenceable')).length;
  if (referenceable !== 1) fail(`exactly one version of ${name} must be referenceable, and ${referenceable} are`);

  const xrd = value as unknown as Xrd;
  if (!XRD_SCOPES.includes(scopeOf(xrd))) fail(`the scope of ${name} must be one of ${XRD_SCOPES.join(', ')}`);
  if (spec.claimNames != null) {
    const names = ['kind', 'plural'].map((key) => get(spec.claimNames, key));
    if (!names.every((each) => typeof each === 'string' && isDns1035Label(each.toLowerCase()))) {
      fail(`spec.claimNames of ${name} needs a kind and a plural, of letters, digits and dashes`);
    }
    if (scopeOf(xrd) !== 'LegacyCluster') {
      fail(`${name} has claimNames, which need apiextensions.crossplane.io/v1 and the scope LegacyCluster`);
    }
  }
  if (!isListOrAbsent(spec.names.categories)) fail(`spec.names.categories of ${name} must be a list`);
  return checkCrd(combinedCrdOf(xrd), where);
}

function findVersionFault(version: Json): string | undefined {
  if (typeof (get(version, 'referenceable') ?? false) !== 'boolean')
    return 'needs referenceable true or false, unquoted';
  if (!isListOrAbsent(get(version, 'additionalPrinterColumns'))) return 'needs a list in additionalPrinterColumns';
  const root = valueAt(version, ['schema', 'openAPIV3Schema']);
  if (!isObject(root)) return 'has no schema.openAPIV3Schema';
  // These are merged with Crossplane's fields before the schema is checked, which would hide a wrong type.
  const merged = ['spec', 'status'].flatMap((part) => [
    ['properties', part],
    ['properties', part, 'properties'],
  ]);
  const wrong = [['properties'], ...merged].find((path) => !isObject(valueAt(root, path) ?? {}));
  return wrong && `needs a map in schema.openAPIV3Schema.${wrong.join('.')}`;
}

function isListOrAbsent(value: Json | undefined): boolean {
  return isList(value ?? []);
}
