import type { Agent, IncomingMessage } from 'node:http';
import https from 'node:https';
import { CrdshiftError, messageOf } from '../errors.js';
import { http } from '../wire/http.js';
import type { Access } from './access.js';

export interface Exchange {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | undefined;
  readonly signal: AbortSignal | undefined;
  /** Until the response's last byte, in milliseconds. */
  readonly timeout: number;
}

/** Single HTTP exchanges with the apiserver, over kept-alive connections. */
export class Transport {
  readonly #access: Access;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: Agent;

  constructor(access: Access) {
    this.#access = access;
    this.#protocol = access.server.startsWith('https:') ? https : http;
    this.#agent = access.proxyAgent?.() ?? new this.#protocol.Agent({ keepAlive: true });
  }

  /** Resolves when the response's headers arrive. After a 401 it renews the credentials, if it can, and tries once more. */
  async open(exchange: Exchange, mayRenew: boolean = true): Promise<IncomingMessage> {
    const { method, headers, signal, timeout } = exchange;
    // A proxy's agent needs the time-out too, to drop a tunnel that never opens.
    const options = { method, headers: { ...headers, 'User-Agent': 'crdshift' }, signal, timeout };
    const discard = await this.#access.authorize(options).catch((cause: unknown) => {
      if (cause instanceof CrdshiftError) throw cause.within(this.#access.origin);
      throw new CrdshiftError('invalid-kubeconfig', `cannot get credentials: ${messageOf(cause).trim()}`, {
        where: this.#access.origin,
        help: 'check that kubectl works with these credentials',
        cause,
      });
    });
    // client-node sets a new agent for each request. Ours keeps connections alive.
    const response = await this.#send(exchange, { ...options, agent: this.#agent });
    if (response.statusCode !== 401 || !discard || !mayRenew) return response;
    response.resume();
    discard();
    return this.open(exchange, false);
  }

  #send({ path, body, timeout }: Exchange, options: https.RequestOptions): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const request = this.#protocol.request(this.#access.server + path, options, (head) => {
        response = head;
        resolve(head);
      });
      const timer = setTimeout(() => {
        const error = new Error(`no answer in ${timeout / 1000} s`);
        (response ?? request).destroy(error);
        // A request that still waits for its tunnel does not report being destroyed.
        reject(error);
      }, timeout);
      request
        .on('error', reject)
        .on('close', () => clearTimeout(timer))
        .end(body);
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}
