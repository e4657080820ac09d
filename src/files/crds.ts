import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { CrdshiftError } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { parseJson, stringifyJson } from '../json/text.js';
import { equal, get, isList, isObject, type Json } from '../json/value.js';
import { parseYamlDocuments } from '../yaml/text.js';
import { decodeCrds } from '../wire/crd.js';
import { isProtobuf } from '../wire/envelope.js';
import { checkCrd, HELM_HELP, helmTemplate, KUSTOMIZE_HELP, TEMPLATE_ACTION } from './check-crd.js';
import { decodeText, readBytes, unreadable } from './text.js';

/** Every CRD in a YAML, JSON or protobuf file, or in the files directly in a folder. There is at least one. */
export async function readCrds(path: string): Promise<Crd[]> {
  const found = new Map<string, { crd: Crd; file: string }>();
  const otherKinds = new Set<string>();
  for (const file of await filesAt(path)) {
    for (const object of (await readDocuments(file)).flatMap(unwrapLists)) {
      if (!looksLikeCrd(object)) {
        otherKinds.add(kindOf(object));
        continue;
      }
      const crd = checkCrd(object, file);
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

async function filesAt(path: string): Promise<string[]> {
  try {
    if (!(await stat(path)).isDirectory()) return [path];
    const names = (await readdir(path)).filter((name) => /^[^.].*\.(ya?ml|json|pb)$/i.test(name));
    return names.sort().map((name) => join(path, name));
  } catch (error) {
    throw unreadable(path, error);
  }
}

async function readDocuments(file: string): Promise<Json[]> {
  const bytes = await readBytes(file);
  const text = isProtobuf(bytes) ? undefined : decodeText(bytes, file);
  try {
    return text === undefined ? decodeCrds(bytes) : parseDocuments(text);
  } catch (error) {
    if (!(error instanceof CrdshiftError)) throw error;
    throw (text && helmFault(text, error, file)) || error.within(file);
  }
}

function parseDocuments(text: string): Json[] {
  if (!/^\s*[{[]/.test(text)) return parseYamlDocuments(text);
  try {
    // kubectl also takes objects one after another, as jq prints them. No one JSON value has `}` before `{`.
    return text.split(/(?<=\})\s*\n(?=\{)/).map(parseJson);
  } catch (jsonError) {
    try {
      return parseYamlDocuments(text);
    } catch {
      throw jsonError;
    }
  }
}

/** Descriptions quote templates too, so only an action where a key or a value should begin is blamed. */
function helmFault(text: string, error: CrdshiftError, file: string): CrdshiftError | undefined {
  const line = text.split('\n').findIndex((line) => /^\s*(- )?([\w./-]+: +['"]?)?\{\{/.test(line));
  return line < 0 ? undefined : helmTemplate(`${file}, line ${line + 1}`, error);
}

/** A template whose actions are all quoted parses, and its schemas may be whole. */
function warnIfTemplated({ metadata, spec }: Crd, file: string): void {
  if (!TEMPLATE_ACTION.test(stringifyJson([metadata.labels, spec.conversion]))) return;
  process.emitWarning(`${file} is a Helm template, and its schemas are read as they stand; ${HELM_HELP}`);
}

function unwrapLists(document: Json): Json[] {
  if (isList(document)) return document.flatMap(unwrapLists);
  const items = get(document, 'items');
  if (!isList(items)) return [document];
  if (kindOf(document) !== 'CustomResourceDefinitionList') return items.flatMap(unwrapLists);
  // The apiserver leaves the type off a list's items.
  const type = { apiVersion: get(document, 'apiVersion'), kind: 'CustomResourceDefinition' };
  return items.map((item) => (isObject(item) ? { ...type, ...item } : item));
}

/** One that has lost its `kind` is still a CRD, and is not passed over in silence. */
function looksLikeCrd(object: Json): boolean {
  const apiVersion = get(object, 'apiVersion');
  const inGroup = typeof apiVersion === 'string' && apiVersion.startsWith('apiextensions.k8s.io/');
  return kindOf(object) === 'CustomResourceDefinition' || (inGroup && kindOf(object) !== 'ConversionReview');
}

function kindOf(object: Json): string {
  const kind = get(object, 'kind');
  if (typeof kind === 'string') return kind;
  if (get(object, 'op') && get(object, 'path')) return 'a kustomize patch';
  return isList(get(object, 'resources')) ? 'Kustomization' : 'data with no kind';
}

function noCrd(where: string, kinds: string[]): CrdshiftError {
  const message = `found no CustomResourceDefinition${kinds.length ? `, only ${kinds.join(', ')}` : ''}`;
  const help = kinds.some((kind) => /kustomiz/i.test(kind))
    ? KUSTOMIZE_HELP
    : 'name the file that defines the resource, or save one with `kubectl get crd NAME -o yaml`';
  return new CrdshiftError('unusable-crd', message, { where, help });
}
