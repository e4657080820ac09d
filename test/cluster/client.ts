import { execFile } from 'node:child_process';
import { request as httpsRequest } from 'node:https';
import { dirname, join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { crdPath, CRDS_PATH } from '../../src/kube/names.js';
import { requireBinary } from '../../src/testing/binaries.js';
import type { ApiServer, ControlPlane } from '../../src/testing/control-plane.js';
import { parseJson, stringifyJson } from '../../src/json/text.js';

export const MERGE = 'application/merge-patch+json';
export const JSON_PATCH = 'application/json-patch+json';
export const APPLY = 'application/apply-patch+yaml';

export class Cluster {
  plane!: ControlPlane;

  get kubeconfig() {
    return this.plane.kubeconfig;
  }

  /** One request, with no retries. A string body is sent as it is; numbers are exact both ways. */
  request = (method: string, path: string, body?: unknown, contentType?: string, headers?: Record<string, string>) =>
    request(this.plane, method, path, body, contentType, headers);

  /** Never throws: look at `code`. A last argument `{ input }` goes to stdin. */
  kubectl = (...args: Argument[]) =>
    this.#run('kubectl', [`--cache-dir=${join(dirname(this.kubeconfig), 'cache')}`, ...args]);

  helm = (...args: Argument[]) => this.#run('helm', args);

  /** Creates or replaces a CRD, optionally pointed at a webhook, and waits until every served version answers. */
  installCrd = async (crd: any, webhook?: { url: string; ca: string; reviewVersions?: string[] }) => {
    const conversion = webhook && {
      strategy: 'Webhook',
      webhook: {
        conversionReviewVersions: webhook.reviewVersions ?? ['v1'],
        clientConfig: { url: webhook.url, caBundle: btoa(webhook.ca) },
      },
    };
    const spec = { ...crd.spec, ...(conversion && { conversion }) };
    const path = crdPath(crd.metadata.name);
    const written = await until(async () => {
      const { code, body } = await this.request('GET', path);
      const metadata = { ...crd.metadata, resourceVersion: body.metadata.resourceVersion };
      const reply = await (code === 404
        ? this.request('POST', CRDS_PATH, { ...crd, spec })
        : this.request('PUT', path, { ...crd, metadata, spec }));
      return reply.code !== 409 && reply;
    });
    if (written.code >= 300) throw new Error(`The CRD was refused: ${written.text}`);

    for (const { name } of spec.versions.filter((version: any) => version.served)) {
      const base = `/apis/${spec.group}/${name}`;
      await until(async () =>
        (await this.request('GET', base)).body?.resources?.some((each: any) => each.name === spec.names.plural),
      );
      // An object that does not exist needs no conversion, and only a live handler names it in its 404.
      const probe = `${base}${spec.scope === 'Cluster' ? '' : '/namespaces/default'}/${spec.names.plural}/no-such-object`;
      await until(async () => (await this.request('GET', probe)).body?.details?.name === 'no-such-object');
    }
    return written.body;
  };

  /** The text that etcd holds under a key such as `/registry/GROUP/PLURAL/NAMESPACE/NAME`. */
  readEtcd = async (key: string): Promise<string | undefined> => (await this.listEtcd(key)).get(key);

  /** Every key with this prefix, and its text. */
  listEtcd = async (prefix: string) => {
    const texts = new Map<string, string>();
    // In pages, since etcd's gateway refuses a reply over 4 MiB.
    for (let from = prefix; ;) {
      const range = { key: btoa(from), range_end: btoa(`${prefix}\xff`), limit: 500 };
      const reply = await fetch(`${this.plane.etcdUrl}/v3/kv/range`, { method: 'POST', body: JSON.stringify(range) });
      if (!reply.ok) throw new Error(`etcd refused: ${await reply.text()}`);
      const { kvs = [], more } = (await reply.json()) as { kvs?: { key: string; value: string }[]; more?: boolean };
      for (const { key, value } of kvs) texts.set(atob(key), Buffer.from(value, 'base64').toString());
      if (!more) return texts;
      from = `${atob(kvs.at(-1)!.key)}\0`;
    }
  };

  #run(program: string, args: Argument[]) {
    const words = args.filter((arg) => typeof arg === 'string');
    const input = args.find((arg) => typeof arg === 'object')?.input;
    const options = { env: { ...process.env, KUBECONFIG: this.kubeconfig }, maxBuffer: 256 << 20 };
    return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
      const child = execFile(requireBinary(program), words, options, (_error, stdout, stderr) =>
        resolve({ code: child.exitCode ?? -1, stdout, stderr }),
      );
      child.stdin?.on('error', () => {}).end(input);
    });
  }
}

type Argument = string | { input: string };

/** One request to any apiserver, such as one from `addApiServer`. */
export function request(
  { url, ca, token }: Pick<ApiServer, 'url' | 'ca' | 'token'>,
  method: string,
  path: string,
  body?: unknown,
  contentType = method === 'PATCH' ? MERGE : 'application/json',
  extraHeaders: Record<string, string> = {},
) {
  const payload = body === undefined || typeof body === 'string' ? body : stringifyJson(body);
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': contentType,
    'content-length': Buffer.byteLength(payload ?? ''),
    ...extraHeaders,
  };
  return new Promise<{ code: number; body: any; text: string; warning: string }>((resolve, reject) => {
    httpsRequest(url + path, { method, ca, headers }, (response) => {
      const isJson = response.headers['content-type']?.includes('json');
      const { warning = '' } = response.headers;
      readText(response)
        .then((text) => ({ code: response.statusCode!, body: isJson ? parseJson(text) : undefined, text, warning }))
        .then(resolve, reject);
    })
      .on('error', reject)
      .end(payload);
  });
}

/** Polls until `probe` gives something truthy, and returns that. A throw counts as "not yet". */
export async function until<T>(probe: () => T | Promise<T>, { timeout = 60_000, interval = 50 } = {}) {
  let cause: unknown;
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(interval)) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Waited ${timeout / 1000} s in vain for ${probe.toString()}`, { cause });
}
