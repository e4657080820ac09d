import { join } from 'node:path';
import { splitApiVersion } from '../convert/error.js';
import type { CompiledConversion } from '../convert/compiled.js';
import { CrdshiftError } from '../errors.js';
import { readManifests } from '../files/manifests.js';
import { writeDevelopmentCertificate } from '../pki/development.js';
import { stringifyJson } from '../json/text.js';
import { quote } from '../text/shell.js';
import { get, type Json } from '../json/value.js';

/** Writes the certificate for `--dev`. Returns a function that prints a curl line for the manifest's object, if any. */
export async function prepareDevelopment(
  conversions: readonly CompiledConversion[],
  certDir: string,
  manifest: string | true,
): Promise<(port: number, path: string) => void> {
  const objects: Json[] = [];
  // CRDSHIFT_DEV=true names no manifest.
  if (manifest === true || /^(1|true)$/.test(manifest)) objects.push(...conversions.map(bareObject));
  else for await (const file of readManifests([manifest])) objects.push(...file.values);
  const [request] = objects.flatMap((object) => conversions.flatMap((compiled) => requestFor(object, compiled) ?? []));
  if (!request) {
    throw new CrdshiftError('bad-usage', 'the manifest has no object of a kind that the config converts', {
      where: String(manifest),
    });
  }
  const review = stringifyJson({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview', request });
  await writeDevelopmentCertificate(certDir);

  return (port, path) => {
    const target = `--cacert ${quote(join(certDir, 'ca.crt'))} https://127.0.0.1:${port}${path}`;
    console.log(`\nConvert an object:\n\ncurl -sS ${target} -H 'Content-Type: application/json' -d ${quote(review)}\n`);
  };
}

function bareObject({ crd: { spec } }: CompiledConversion): Json {
  return { apiVersion: `${spec.group}/${spec.versions[0]?.name}`, kind: spec.names.kind, metadata: { name: 'sample' } };
}

function requestFor(object: Json, { crd: { spec } }: CompiledConversion): Json | undefined {
  const apiVersion = get(object, 'apiVersion');
  const [group, from] = splitApiVersion(typeof apiVersion === 'string' ? apiVersion : '');
  if (group !== spec.group || get(object, 'kind') !== spec.names.kind) return undefined;
  const to = spec.versions.find(({ name }) => name !== from)?.name ?? from;
  return { uid: '1', desiredAPIVersion: `${group}/${to}`, objects: [object] };
}
