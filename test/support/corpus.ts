import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { checkCrd } from '../../src/files/check-crd.js';
import type { Crd } from '../../src/schema/crd.js';
import type { JsonObject } from '../../src/json/value.js';
import { parseYaml } from '../../src/yaml/text.js';
import { hasShared, shared } from './shared.js';

/** The folders of the corpus, one for each public CRD. Empty when ../shared is absent. */
export const corpusNames: string[] = hasShared
  ? readdirSync(shared('corpus')).filter((name) => existsSync(shared(`corpus/${name}/objects`)))
  : [];

/** Where `crd.yaml` is a Helm template, its rendering. */
export function corpusCrdFile(name: string): string {
  const rendered = shared(`corpus/${name}/crd-rendered.yaml`);
  return existsSync(rendered) ? rendered : shared(`corpus/${name}/crd.yaml`);
}

const crds = new Map<string, Crd>();

export function corpusCrd(name: string): Crd {
  const file = corpusCrdFile(name);
  if (!crds.has(name)) crds.set(name, checkCrd(parseYaml(readFileSync(file, 'utf8')), file));
  return crds.get(name)!;
}

/** The objects as their authors wrote them: not pruned, not defaulted, and not all valid. */
export function corpusObjects(name: string): { file: string; version: string; object: JsonObject }[] {
  return readdirSync(shared(`corpus/${name}/objects`)).map((base) => {
    const file = shared(`corpus/${name}/objects/${base}`);
    const object = parseYaml(readFileSync(file, 'utf8')) as JsonObject;
    return { file, version: (object.apiVersion as string).split('/')[1]!, object };
  });
}
