import { CrdshiftError } from '../errors.js';
import { checkSchema } from '../schema/check.js';
import type { Crd } from '../schema/crd.js';
import { isDns1035Label, isDnsSubdomain } from '../schema/names.js';
import { get, isList, isObject, type Json, type JsonObject } from '../json/value.js';

export const TEMPLATE_ACTION = /\{\{.*\}\}/;
export const HELM_HELP = 'render it with `helm template CHART --include-crds > crds.yaml`, and use that file';
export const KUSTOMIZE_HELP = 'build the whole CRD with `kubectl kustomize FOLDER > crds.yaml`, and use that file';
const LIVE_HELP = 'fix the CRD, or save the installed one with `kubectl get crd NAME -o yaml`';

export function helmTemplate(where: string, cause?: unknown): CrdshiftError {
  return new CrdshiftError('unusable-crd', 'this is a Helm template, not a CRD', { where, help: HELM_HELP, cause });
}

/** The value as a CRD, if it is a whole `apiextensions.k8s.io/v1` one. */
export function checkCrd(value: unknown, where: string): Crd {
  const fail = (message: string, help = LIVE_HELP): never => {
    throw new CrdshiftError('unusable-crd', message, { where, help });
  };
  const textAt = (root: Json, path: string, prefix = ''): string => {
    const text = path.split('.').reduce<Json | undefined>(get, root);
    if (typeof text !== 'string' || !text) return fail(`the CRD's ${prefix}${path} is missing, or is not text`);
    if (TEMPLATE_ACTION.test(text)) throw helmTemplate(where);
    return text;
  };

  if (!isObject(value) || (value.kind ?? 'CustomResourceDefinition') !== 'CustomResourceDefinition') {
    return fail('this is not a CustomResourceDefinition');
  }
  const name = textAt(value, 'metadata.name');
  const { apiVersion = 'apiextensions.k8s.io/v1', spec } = value;
  const isV1beta1 = apiVersion === 'apiextensions.k8s.io/v1beta1';
  if (!isObject(spec) || !(spec.group || spec.names)) {
    const api = isV1beta1 ? ' (for the removed API apiextensions.k8s.io/v1beta1)' : '';
    return fail(`this is a kustomize patch of ${name}${api}, not a whole CRD: it has no spec.names`, KUSTOMIZE_HELP);
  }
  if (isV1beta1) {
    const help = `generate it again for v1 (\`controller-gen crd\`), or save it with \`kubectl get crd ${name} -o yaml\``;
    fail(`${name} is an apiextensions.k8s.io/v1beta1 CRD, which Kubernetes 1.22 removed`, help);
  }
  if (apiVersion !== 'apiextensions.k8s.io/v1') fail(`the apiVersion of ${name} must be apiextensions.k8s.io/v1`);
  for (const path of ['spec.group', 'spec.names.kind', 'spec.names.plural']) textAt(value, path);
  if (!isDns1035Label(textAt(value, 'spec.names.kind').toLowerCase()))
    fail(`the kind of ${name} must be a name of letters, digits and dashes`);
  if (!isDnsSubdomain(textAt(value, 'spec.group'))) fail(`the group of ${name} must be a domain, in lower case`);
  if (spec.scope !== undefined && spec.scope !== 'Namespaced' && spec.scope !== 'Cluster')
    fail(`the scope of ${name} must be Namespaced or Cluster`);
  if (!isList(spec.versions) || !spec.versions.length) return fail(`${name} has no spec.versions`);

  const seen = new Set<string>();
  const versions = spec.versions.map((entry, index) => {
    const version = textAt(entry, 'name', `spec.versions[${index}].`);
    if (seen.has(version)) fail(`${name} lists version ${version} twice`);
    seen.add(version);
    for (const flag of ['served', 'storage']) {
      if (typeof (get(entry, flag) ?? false) !== 'boolean')
        fail(`${flag} of ${version} must be true or false, unquoted`);
    }
    const schema = get(get(entry, 'schema'), 'openAPIV3Schema');
    if (!schema) fail(`version ${version} of ${name} has no schema.openAPIV3Schema`);
    const openAPIV3Schema = checkSchema(schema, `${where}, ${name} ${version}`);
    return { ...(entry as JsonObject), schema: { openAPIV3Schema } };
  });
  return { ...value, spec: { ...spec, versions } } as unknown as Crd;
}
