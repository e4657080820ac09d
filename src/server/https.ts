import { STATUS_CODES } from 'node:http';
import type { Server } from 'node:https';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import fastify, { type FastifyInstance } from 'fastify';
import { CrdshiftError, messageOf } from '../errors.js';
import type { KeyPair } from '../pki/inspect.js';
import { rejection } from '../wire/status.js';
import { listen } from './listen.js';
import type { ClientAuth } from './options.js';
import { reject, routeReviews } from './route.js';
import type { Webhook } from './webhook.js';

/** The apiserver drops an idle connection after 90 s. If we closed first, it might be using it just then. */
const IDLE_TIMEOUT = 120_000;
/** A Service spreads connections, not calls, so a new replica gets work only as old connections end. */
const CONNECTION_AGE = 60_000;
/** The apiserver has given up on any call by then. */
const LAST_CALLS = 30_000;
const MAX_CONNECTIONS = 2048;
const TLS = { minVersion: 'TLSv1.2' } as const;

/** The HTTPS side of the server: TLS, connections, and every reply that is no review. */
export class HttpsServer {
  readonly #app: FastifyInstance<Server>;
  readonly #webhook: Webhook;
  readonly #clientAuth: ClientAuth | undefined;
  readonly #openedAt = new Map<Socket, number>();
  isDraining = false;

  constructor(webhook: Webhook, path: string, clientAuth: ClientAuth | undefined) {
    this.#webhook = webhook;
    this.#clientAuth = clientAuth;
    const headersTimeout = Math.ceil(webhook.limits.headerTimeoutSeconds * 1000);
    const app = fastify({
      https: {
        ...TLS,
        requestCert: clientAuth !== undefined,
        handshakeTimeout: headersTimeout,
        headersTimeout,
        connectionsCheckingInterval: Math.min(headersTimeout / 2, 1000),
      },
      // No route has a schema, and Fastify's own compilers would take a fifth of the start-up.
      schemaController: { compilersFactory: { buildValidator: unused, buildSerializer: unused } },
      keepAliveTimeout: IDLE_TIMEOUT,
      connectionTimeout: IDLE_TIMEOUT,
      // Reading a body has its own, shorter limit. This one ends a refused body that never does.
      requestTimeout: headersTimeout + Math.ceil(webhook.limits.bodyTimeoutSeconds * 2000),
      clientErrorHandler: (error, socket) => this.#onBrokenHttp(error, socket),
      frameworkErrors: (_error, _request, reply) => reject(webhook, wrongPath(path), reply),
    });
    app.server.maxConnections = MAX_CONNECTIONS;
    app.server.on('secureConnection', (socket) => {
      this.#openedAt.set(socket, performance.now());
      socket.once('close', () => this.#openedAt.delete(socket));
    });
    app.addHook('onRequest', ({ raw: { socket } }, reply, done) => {
      const isOld = performance.now() - this.#openedAt.get(socket)! > CONNECTION_AGE;
      if (isOld || this.isDraining) void reply.header('connection', 'close');
      done(this.#checkClient(socket as TLSSocket));
    });
    app.setNotFoundHandler((_request, reply) => reject(webhook, wrongPath(path), reply));
    routeReviews(app as FastifyInstance, webhook, path);
    this.#app = app;
  }

  /** New connections get this pair. Throws if TLS cannot use it. */
  useKeyPair(pair: KeyPair): void {
    try {
      this.#app.server.setSecureContext({ ...TLS, ...pair, ca: this.#clientAuth?.ca });
    } catch (cause) {
      throw new CrdshiftError('invalid-certificate', `TLS cannot use the certificate: ${messageOf(cause)}`, { cause });
    }
  }

  async listen(host: string | undefined, port: number): Promise<number> {
    await this.#app.ready();
    return listen(this.#app.server, host, port, '--port');
  }

  /** Takes no more connections, and lets the calls in progress finish. */
  async close(): Promise<void> {
    const { server } = this.#app;
    this.isDraining = true;
    const sweeper = setInterval(() => {
      server.closeIdleConnections();
      // Node does not count a connection as idle before its first request.
      for (const socket of this.#openedAt.keys()) if (socket.bytesRead === 0) socket.destroy();
    }, 50);
    const deadline = setTimeout(() => server.closeAllConnections(), LAST_CALLS);
    await new Promise((resolve) => server.close(resolve));
    clearInterval(sweeper);
    clearTimeout(deadline);
  }

  #checkClient(socket: TLSSocket): CrdshiftError | undefined {
    const name = this.#clientAuth?.name;
    if (!name || socket.getPeerX509Certificate()?.checkHost(name, { subject: 'always', wildcards: false })) return;
    if ([socket.getPeerCertificate().subject?.CN].flat().includes(name)) return;
    return new CrdshiftError('unknown-client', 'the client certificate does not have the name given in --client-name');
  }

  #onBrokenHttp({ code }: { code?: string }, socket: Socket): void {
    const isLate = code === 'ERR_HTTP_REQUEST_TIMEOUT';
    // Go dials spare connections, and uses them when it needs them.
    if (isLate && socket.bytesRead === 0) return;
    if (code?.startsWith('ERR_SSL_')) {
      const help = "the caller must use HTTPS and trust this certificate; `crdshift doctor` checks a CRD's caBundle";
      this.#webhook.reporter.rejected(new CrdshiftError('invalid-request', `TLS failed (${code})`, { help }));
    }
    const hasLeft = !isLate && (!code?.startsWith('HPE_') || code === 'HPE_INVALID_EOF_STATE');
    if (hasLeft || !socket.writable) return void socket.destroy();

    const error = isLate
      ? new CrdshiftError(
          'too-slow',
          `the headers did not arrive within ${this.#webhook.limits.headerTimeoutSeconds} s`,
          {
            help: 'the limit is --header-timeout-seconds',
          },
        )
      : new CrdshiftError('invalid-request', `not a valid HTTP/1.1 request (${code})`);
    this.#webhook.reporter.rejected(error);
    const status = rejection(error);
    const body = JSON.stringify(status);
    const headers = `content-type: application/json\r\ncontent-length: ${body.length}\r\nconnection: close`;
    socket.write(`HTTP/1.1 ${status.code} ${STATUS_CODES[status.code]}\r\n${headers}\r\n\r\n${body}`);
    socket.destroySoon();
  }
}

function unused(): never {
  throw new Error('no route has a schema');
}

function wrongPath(path: string): CrdshiftError {
  return new CrdshiftError('wrong-path', `reviews go to the path ${path}`, {
    help: '/healthz, /readyz and /metrics are plain HTTP, on the metrics port',
  });
}
