import { isXrd } from '../crossplane/xrd.js';
import { CrdshiftError } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { stringifyJson } from '../json/text.js';
import { equal, get, isList, type Json, type JsonObject } from '../json/value.js';
import { decodeCrds } from '../wire/crd.js';
import { isProtobuf } from '../wire/envelope.js';
import { HELM_HELP, helmTemplate, KUSTOMIZE_HELP, TEMPLATE_ACTION } from './check-crd.js';
import { checkDefinition } from './check-xrd.js';
import { parseDocuments } from './documents.js';
import { findFiles, objectsIn } from './manifests.js';
import { decodeText, readBytes } from './text.js';

/**
 * Every CRD in a YAML, JSON or protobuf file, or in the files directly in a folder. There is at least one.
 * A Crossplane XRD counts as one CRD.
 */
export async function readCrds(path: string): Promise<Crd[]> {
  const found = new Map<string, { crd: Crd; file: string }>();
  const otherKinds = new Set<string>();
  for (const file of await findFiles(path, /\.(ya?ml|json|pb)$/i)) {
    for (const object of await readObjects(file)) {
      if (!looksLikeCrd(object) && !isXrd(object)) {
        otherKinds.add(describeKind(object));
        continue;
      }
      const crd = checkDefinition(object, file);
      const { name } = crd.metadata;
      const earlier = found.get(name);
      if (earlier && !equal(earlier.crd.spec as unknown as Json, crd.spec as unknown as Json)) {
        const message = `${name} is defined twice, differently: here and in ${earlier.file}`;
        throw new CrdshiftError('unusable-crd', message, { where: file, help: 'keep one definition' });
      }
      warnIfTemplated(crd, file);
      found.set(name, { crd, file });
    }
  }
  if (!found.size) throw noCrd(path, [...otherKinds]);
  return [...found.values()].map(({ crd }) => crd);
}

async function readObjects(file: string): Promise<JsonObject[]> {
  const bytes = await readBytes(file);
  const text = isProtobuf(bytes) ? '' : decodeText(bytes, file);
  try {
    return isProtobuf(bytes) ? decodeCrds(bytes) : parseDocuments(text).flatMap(typedObjectsIn);
  } catch (error) {
    if (!(error instanceof CrdshiftError)) throw error;
    // A description may quote a template too, so look for `{{` only where a key or a value begins.
    const line = text.split('\n').findIndex((line) => /^\s*(- )?([\w./-]+: +['"]?)?\{\{/.test(line));
    throw line < 0 ? error.within(file) : helmTemplate(`${file}, line ${line + 1}`, error);
  }
}

/** The apiserver leaves apiVersion and kind off the items of a CustomResourceDefinitionList, so add them. */
function typedObjectsIn(document: Json): JsonObject[] {
  if (isList(document)) return document.flatMap(typedObjectsIn);
  const isCrdList = get(document, 'kind') === 'CustomResourceDefinitionList';
  const type = isCrdList ? { apiVersion: get(document, 'apiVersion'), kind: 'CustomResourceDefinition' } : {};
  return objectsIn(document).map(([, object]) => ({ ...type, ...object }));
}

/** A Helm template is valid YAML if each `{{ }}` is in quotes. Its schemas may well be complete, so only warn. */
function warnIfTemplated({ metadata, spec }: Crd, file: string): void {
  if (!TEMPLATE_ACTION.test(stringifyJson([metadata.labels, spec.conversion]))) return;
  process.emitWarning(`${file} is a Helm template, and its schemas are read as they stand; ${HELM_HELP}`);
}

/** An object of the CRD API that lacks its `kind` counts too, so that it is not skipped in silence. */
function looksLikeCrd({ apiVersion, kind }: JsonObject): boolean {
  const inGroup = typeof apiVersion === 'string' && apiVersion.startsWith('apiextensions.k8s.io/');
  return kind === 'CustomResourceDefinition' || (inGroup && kind !== 'ConversionReview');
}

function describeKind({ kind, op, path, resources }: JsonObject): string {
  if (typeof kind === 'string') return kind;
  if (op && path) return 'a kustomize patch';
  return isList(resources) ? 'Kustomization' : 'data with no kind';
}

function noCrd(where: string, kinds: string[]): CrdshiftError {
  const message = `found no CustomResourceDefinition${kinds.length ? `, only ${kinds.join(', ')}` : ''}`;
  const help = kinds.some((kind) => /kustomiz/i.test(kind))
    ? KUSTOMIZE_HELP
    : 'name the file that defines the resource, or save one with `kubectl get crd NAME -o yaml`';
  return new CrdshiftError('unusable-crd', message, { where, help });
}
