import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { CrdshiftError } from '../../errors.js';
import { findFiles, MANIFEST_NAME } from '../../files/manifests.js';
import { readText } from '../../files/text.js';
import { get, isList, type Json } from '../../json/value.js';
import { parseYaml, parseYamlDocuments } from '../../yaml/text.js';
import type { Certificate } from './component.js';

/** What the component has to know of a kubebuilder project. */
export interface Scaffold {
  readonly root: string;
  /** The kustomization that `make deploy` builds. */
  readonly file: string;
  /** If there is one, that kustomization has its CA injected into every webhook configuration, and so into the guard. */
  readonly certificate: Certificate | undefined;
}

/** The names that kubebuilder gives its Certificates. */
const FOR_WEBHOOKS = 'serving-cert';
const FOR_METRICS = 'metrics-certs';
const OBJECT_NAME = /^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/;

export async function readScaffold(root: string): Promise<Scaffold> {
  const file = join(root, 'config/default/kustomization.yaml');
  if (!existsSync(file)) {
    throw refusal(
      file,
      'this is not a kubebuilder project, since the file does not exist',
      "run this in the project's root folder, or name that with --dir",
    );
  }
  const kustomization = await readWith(parseYaml, file);
  // Projects of kubebuilder 3 and earlier have `bases`.
  const lists = ['resources', 'bases'].map((key) => get(kustomization, key)).filter(isList);
  if (lists.length === 0) {
    const help = "restore kubebuilder's list, which has ../crd and ../manager";
    throw refusal(file, 'the kustomization has no list of resources', help);
  }
  if (get(kustomization, 'nameSuffix')) {
    throw refusal(
      file,
      "nameSuffix would rename the pods' Lease and Secret, and they would never be ready",
      'use namePrefix alone, or deploy crdshift with its Helm chart',
    );
  }
  const paths = lists.flat().filter((each) => typeof each === 'string');
  const folder = paths.find((each) => basename(each) === 'certmanager');
  return { root, file, certificate: folder ? await readCertificate(join(dirname(file), folder)) : undefined };
}

/** Projects rename the webhooks' Certificate and its Secret, above all to share a namespace with another operator. */
async function readCertificate(folder: string): Promise<Certificate | undefined> {
  const found: { file: string; name: Json | undefined; secret: Json | undefined }[] = [];
  for (const file of await findFiles(folder, MANIFEST_NAME)) {
    for (const object of await readWith(parseYamlDocuments, file)) {
      if (get(object, 'kind') !== 'Certificate') continue;
      const name = get(get(object, 'metadata'), 'name');
      if (name !== FOR_METRICS) found.push({ file, name, secret: get(get(object, 'spec'), 'secretName') });
    }
  }
  const named = found.filter(({ name }) => name === FOR_WEBHOOKS);
  const [chosen, other] = named.length > 0 ? named : found;
  if (!chosen) return undefined;
  if (other) {
    const help = `name that one ${FOR_WEBHOOKS}, as kubebuilder does, and no other`;
    throw refusal(folder, "there are several Certificates, and it is not clear which is the webhooks'", help);
  }
  const nameIn = (field: string, value: Json | undefined): string => {
    if (typeof value === 'string' && OBJECT_NAME.test(value)) return value;
    throw refusal(chosen.file, `the Certificate's ${field} is not the name of an object`, 'write it with no variable');
  };
  return { name: nameIn('metadata.name', chosen.name), secret: nameIn('spec.secretName', chosen.secret) };
}

async function readWith<Value>(parse: (text: string) => Value, file: string): Promise<Value> {
  const text = await readText(file);
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof CrdshiftError ? error.within(file) : error;
  }
}

function refusal(where: string, message: string, help: string): CrdshiftError {
  return new CrdshiftError('bad-usage', message, { where, help });
}
