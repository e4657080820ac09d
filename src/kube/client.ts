import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, messageOf } from '../errors.js';
import { parseJson, stringifyJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';
import type { Access } from './access.js';
import { findAccess, type ClusterOptions } from './kubeconfig.js';
import { FIELD_MANAGER } from './names.js';
import { ApiError, hasStatus, readStatus } from './status.js';
import { Transport } from './transport.js';

export interface RequestOptions {
  /** Such as `{ dryRun: 'All' }`. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly accept?: string;
  /** For each attempt, in milliseconds. The default is just over the apiserver's own 60 s. */
  readonly timeout?: number;
  readonly signal?: AbortSignal | undefined;
}

export interface Page<T> {
  readonly items: readonly T[];
  readonly metadata: {
    readonly resourceVersion?: string;
    readonly continue?: string;
    readonly remainingItemCount?: number;
  };
}

interface Content extends RequestOptions {
  readonly body?: unknown;
  readonly contentType?: string;
}

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};
const THROTTLED_RETRIES = 10;
const BROKEN_RETRIES = 4;

/** Connects as kubectl would. Nothing is sent yet. */
export async function connect(options: ClusterOptions = {}): Promise<KubeClient> {
  return new KubeClient(await findAccess(options));
}

/**
 * The Kubernetes API by path, with every key and number as it is on the wire.
 * A refusal throws an `ApiError`; no answer throws `cluster-unreachable`.
 */
export class KubeClient {
  /** The context's namespace, or the pod's. */
  readonly namespace: string;
  readonly server: string;
  readonly #transport: Transport;

  constructor(access: Access) {
    this.#transport = new Transport(access);
    this.server = access.server;
    this.namespace = access.namespace ?? 'default';
  }

  get<T = JsonObject>(path: string, options?: RequestOptions): Promise<T> {
    return this.request('GET', path, options);
  }

  /** Like `get`, but `undefined` for what does not exist. */
  async find<T = JsonObject>(path: string, options?: RequestOptions): Promise<T | undefined> {
    try {
      return await this.get<T>(path, options);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  create<T = JsonObject>(path: string, body: unknown, options?: RequestOptions): Promise<T> {
    return this.request('POST', path, { ...withFieldManager(options), body });
  }

  patch<T = JsonObject>(
    path: string,
    type: keyof typeof PATCH_TYPES,
    body: unknown,
    options?: RequestOptions,
  ): Promise<T> {
    return this.request('PATCH', path, { ...withFieldManager(options), body, contentType: PATCH_TYPES[type] });
  }

  /** The objects of a collection, read 500 at a time unless the query has a `limit`. */
  async *list<T = JsonObject>(path: string, options: RequestOptions = {}): AsyncGenerator<T> {
    const readPage = (token: string | undefined): Promise<Page<T>> =>
      this.get(path, { ...options, query: { limit: 500, ...options.query, continue: token } });
    for await (const page of this.pages(readPage)) yield* page.items;
  }

  /** Follows a collection's continue tokens. `readPage` makes each request, and so chooses its version, size and retries. */
  async *pages<P extends Page<unknown>>(readPage: (token: string | undefined) => Promise<P>): AsyncGenerator<P> {
    let token: string | undefined;
    for (;;) {
      try {
        const page = await readPage(token);
        token = page.metadata.continue;
        yield page;
        if (!token) return;
      } catch (error) {
        if (!token || !hasStatus(error, 410)) throw error;
        // etcd has compacted the snapshot. Continue from the same key in newer data if offered, or else start again.
        token = error.status.metadata?.continue;
      }
    }
  }

  request<T = JsonObject>(method: string, path: string, content: Content = {}): Promise<T> {
    return this.#send(method, path, content, async (response) => parseJson(await text(response)) as T);
  }

  /** A response that is read as it comes. The time-out covers all of it. */
  stream(path: string, options: RequestOptions): Promise<IncomingMessage> {
    return this.#send('GET', path, options, (response) => Promise.resolve(response));
  }

  close(): void {
    this.#transport.close();
  }

  async #send<T>(
    method: string,
    path: string,
    content: Content,
    read: (response: IncomingMessage) => Promise<T>,
  ): Promise<T> {
    const { query, accept = 'application/json', contentType = 'application/json', timeout = 65_000, signal } = content;
    const body = content.body === undefined ? undefined : stringifyJson(content.body);
    // Node gives the body of a DELETE no length by itself, and the apiserver would take it for the next request.
    const headers = {
      Accept: accept,
      ...(body !== undefined && { 'Content-Type': contentType, 'Content-Length': String(Buffer.byteLength(body)) }),
    };
    // A second POST could make a second object, and a second JSON patch a second list item.
    const repeatable = method !== 'POST' && contentType !== PATCH_TYPES.json;

    const exchange = { method, path: withQuery(path, query), headers, body, signal, timeout };
    let throttled = 0;
    let broken = 0;
    for (;;) {
      let delay: number;
      try {
        const response = await this.#transport.open(exchange);
        const code = response.statusCode ?? 0;
        if (code < 300) return await read(response);
        const status = readStatus(code, await text(response));
        const retryAfter = response.headers['retry-after'];
        const askedToWait = code === 429 || (code >= 500 && retryAfter !== undefined && repeatable);
        if (!askedToWait || ++throttled > THROTTLED_RETRIES) throw new ApiError(status, `${method} ${path}`);
        delay = Math.min(Number(retryAfter) || 1, 60) * 1000;
      } catch (error) {
        signal?.throwIfAborted();
        if (error instanceof CrdshiftError) throw error;
        const { code } = error as NodeJS.ErrnoException;
        const safe = code === 'ECONNREFUSED' || (repeatable && (code === 'ECONNRESET' || code === 'EPIPE'));
        if (!safe || ++broken > BROKEN_RETRIES) throw this.#unreachable(error, `${method} ${path}`);
        delay = 50 * 2 ** broken;
      }
      await sleep(delay, undefined, { signal });
    }
  }

  #unreachable(cause: unknown, where: string): CrdshiftError {
    // When all of a host's addresses fail, Node throws an AggregateError that has no message.
    const reason = cause instanceof AggregateError ? messageOf(cause.errors[0]) : messageOf(cause);
    return new CrdshiftError('cluster-unreachable', `cannot reach ${this.server}: ${reason}`, {
      where,
      help: 'check that the cluster is up, that --kubeconfig and --context name the right one, and any HTTPS_PROXY',
      cause,
    });
  }
}

function withFieldManager(options: RequestOptions = {}): RequestOptions {
  return { ...options, query: { fieldManager: FIELD_MANAGER, ...options.query } };
}

function withQuery(path: string, query: RequestOptions['query'] = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  return search.size > 0 ? `${path}${path.includes('?') ? '&' : '?'}${search.toString()}` : path;
}
