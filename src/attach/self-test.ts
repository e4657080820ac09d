import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, messageOf } from '../errors.js';
import { connect, type KubeClient } from '../kube/client.js';
import { crdPath } from '../kube/names.js';
import { readTlsFolder } from '../pki/folder.js';
import type { Crd } from '../schema/crd.js';
import { postReview } from '../wire/post.js';
import type { ConversionReview } from '../wire/review.js';
import type { AttachOptions } from './attach.js';
import { trustedBy } from './ca-bundle.js';
import { hostOf, isAttached, ownershipConflict, type Target } from './target.js';

/** A ConversionReview, or the Status of a refused request. */
type Answer = Pick<ConversionReview, 'response'> & { readonly message?: string };

/** How long to retry, in milliseconds: a Service takes a while to route to pods that have just turned ready. */
const PATIENCE = 20_000;

/**
 * Does what the apiserver would: calls the webhook that each CRD names, trusting only its caBundle,
 * and converts between every two versions. Yields a line for each conversion, and throws on a failure.
 */
export async function* selfTest(options: AttachOptions, patience: number = PATIENCE): AsyncGenerator<string> {
  const client = await connect(options);
  const deadline = Date.now() + patience;
  try {
    for (const name of options.crds) {
      let lines: string[] | undefined;
      while (!lines) {
        lines = await testCrd(client, name, options).catch((error: unknown) => {
          if (Date.now() >= deadline) throw error;
          return sleep(1000, undefined);
        });
      }
      yield* lines;
    }
  } finally {
    client.close();
  }
}

async function testCrd(client: KubeClient, name: string, { target, certificate }: AttachOptions): Promise<string[]> {
  const failure = (message: string, help = "read the webhook's log"): CrdshiftError =>
    new CrdshiftError('check-failed', message, { where: name, help });
  const crd = await client.find<Crd>(crdPath(name));
  if (!crd) throw failure('the CRD does not exist', 'apply it');
  const conflict = ownershipConflict(crd, target);
  if (conflict) throw conflict;
  if (!isAttached(crd, target, [])) throw failure('the CRD is not attached to this webhook');

  const files = certificate.from === 'folder' ? await readTlsFolder(certificate.path) : {};
  const host = hostOf(target);
  const servername = isIP(host) ? '' : host;
  const tls = { ca: trustedBy(crd).join(''), cert: files['tls.crt'], key: files['tls.key'], servername };
  const { group, names, versions } = crd.spec;
  const lines = [];
  for (const { name: from } of versions) {
    for (const { name: to } of versions) {
      if (from === to && versions.length > 1) continue;
      // Server-side apply sends such fragments, so every conversion has to take them.
      const object = { apiVersion: `${group}/${from}`, kind: names.kind, metadata: { name: 'self-test' } };
      const options = { ...tls, agent: false, signal: AbortSignal.timeout(10_000) };
      const { response, message } = await postReview(urlOf(target), object, `${group}/${to}`, options)
        .then(({ body }) => JSON.parse(body) as Answer)
        .catch((error: unknown) => {
          throw failure(`cannot call ${host}: ${messageOf(error)}`, 'check that the pods are ready');
        });
      if (response?.result?.status !== 'Success' || response.convertedObjects?.[0]?.apiVersion !== `${group}/${to}`) {
        throw failure(`${from} -> ${to} failed: ${response?.result?.message ?? message ?? 'no converted object'}`);
      }
      lines.push(`${name}: converted ${from} -> ${to}`);
    }
  }
  return lines;
}

/** Like the apiserver, this dials the Service's cluster IP without DNS. The kubelet puts that in the environment. */
function urlOf(target: Target): string {
  if (!target.service) return target.url;
  const { name, port, path } = target.service;
  const address = process.env[`${name.toUpperCase().replaceAll('-', '_')}_SERVICE_HOST`] ?? hostOf(target);
  return `https://${isIP(address) === 6 ? `[${address}]` : address}:${port}${path}`;
}
