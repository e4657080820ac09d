import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, messageOf } from '../errors.js';
import { connect, type KubeClient } from '../kube/client.js';
import { crdPath } from '../kube/names.js';
import type { Crd } from '../schema/crd.js';
import type { AttachOptions } from './attach.js';
import { trustedBy } from './ca-bundle.js';
import { readFolder } from './sources.js';
import { hostOf, isAttached, rivalClaim, type Target } from './target.js';

interface Review {
  readonly message?: string;
  readonly response?: {
    readonly result?: { readonly status?: string; readonly message?: string };
    readonly convertedObjects?: readonly { readonly apiVersion?: string }[];
  };
}

/** A Service lags behind its pods' readiness. */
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
  const claim = rivalClaim(crd, target);
  if (claim) throw claim;
  if (!isAttached(crd, target, [])) throw failure('the CRD is not attached to this webhook');

  const own = certificate.from === 'folder' ? await readFolder(certificate.path) : {};
  const tls = { ca: trustedBy(crd).join(''), cert: own['tls.crt'], key: own['tls.key'] };
  const versions = crd.spec.versions.map((version) => version.name);
  const routes = versions.flatMap((from) =>
    versions.filter((to) => to !== from || versions.length === 1).map((to) => [from, to] as const),
  );
  const lines = [];
  for (const [from, to] of routes) {
    const desiredAPIVersion = `${crd.spec.group}/${to}`;
    // Server-side apply sends such fragments, so every conversion has to take them.
    const object = {
      apiVersion: `${crd.spec.group}/${from}`,
      kind: crd.spec.names.kind,
      metadata: { name: 'self-test' },
    };
    const review = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'ConversionReview',
      request: { uid: randomUUID(), desiredAPIVersion, objects: [object] },
    };
    const { response, message } = await post(target, tls, review).catch((error: unknown) => {
      throw failure(`cannot call ${hostOf(target)}: ${messageOf(error)}`, 'check that the pods are ready');
    });
    if (response?.result?.status !== 'Success' || response.convertedObjects?.[0]?.apiVersion !== desiredAPIVersion) {
      throw failure(`${from} -> ${to} failed: ${response?.result?.message ?? message ?? 'no converted object'}`);
    }
    lines.push(`${name}: converted ${from} -> ${to}`);
  }
  return lines;
}

async function post(target: Target, tls: object, review: object): Promise<Review> {
  const host = hostOf(target);
  const options = {
    ...tls,
    servername: isIP(host) ? '' : host,
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    agent: false,
    signal: AbortSignal.timeout(10_000),
  };
  const [response] = await once(request(urlOf(target), options).end(JSON.stringify(review)), 'response');
  return JSON.parse(await text(response as IncomingMessage)) as Review;
}

/** The apiserver dials a Service's cluster IP and asks no DNS. The kubelet tells a pod that address. */
function urlOf(target: Target): string {
  if (!target.service) return target.url;
  const { name, port, path } = target.service;
  const address = process.env[`${name.toUpperCase().replaceAll('-', '_')}_SERVICE_HOST`] ?? hostOf(target);
  return `https://${isIP(address) === 6 ? `[${address}]` : address}:${port}${path}`;
}
