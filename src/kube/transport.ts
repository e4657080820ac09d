import http from 'node:http';
import https from 'node:https';
import { CrdshiftError, messageOf } from '../errors.js';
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

/** Single HTTP exchanges with the apiserver, over kept-alive connections. The library makes a new one for each call. */
export class Transport {
  readonly server: string;
  readonly #access: Access;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(access: Access) {
    this.#access = access;
    this.server = access.server;
    this.#protocol = this.server.startsWith('https:') ? https : http;
    this.#agent = new this.#protocol.Agent({ keepAlive: true });
  }

  /** Resolves once the response's head has come. */
  async open({ method, path, headers, body, signal, timeout }: Exchange): Promise<http.IncomingMessage> {
    const options: https.RequestOptions = { method, headers: { ...headers, 'User-Agent': 'crdshift' }, signal };
    try {
      await this.#access.authorize(options);
    } catch (cause) {
      throw new CrdshiftError('invalid-kubeconfig', `cannot get credentials: ${messageOf(cause).trim()}`, {
        where: this.#access.origin,
        help: 'check that kubectl works with these credentials',
        cause,
      });
    }
    options.agent ??= this.#agent;
    return new Promise((resolve, reject) => {
      let response: http.IncomingMessage | undefined;
      const request = this.#protocol.request(this.server + path, options, (head) => resolve((response = head)));
      const timer = setTimeout(
        () => (response ?? request).destroy(new Error(`no answer in ${timeout / 1000} s`)),
        timeout,
      );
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
