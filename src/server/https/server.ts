import type { IncomingMessage } from 'node:http';
import type { Server } from 'node:https';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { CrdshiftError, messageOf } from '../../errors.js';
import type { KeyPair } from '../../pki/inspect.js';
import { endBroken } from './broken.js';
import { Connections, limitConnections } from './connections.js';
import { listen } from './listen.js';
import type { ClientAuth } from '../options.js';
import { reject, routeReviews, type RouteOptions } from '../review/route.js';
import type { Reporter } from '../telemetry/reporter.js';
import type { Webhook } from '../review/webhook.js';

/** The apiserver drops an idle connection after 90 s. If we closed first, we could race with a new call. */
const IDLE_TIMEOUT = 120_000;
const MAX_CONNECTIONS = 2048;
const TLS = { minVersion: 'TLSv1.2' } as const;

/** The HTTPS server around the route for reviews. */
export class HttpsServer {
  readonly #app: FastifyInstance<Server>;
  readonly #connections: Connections;
  readonly #clientAuth: ClientAuth | undefined;
  readonly #reporter: Reporter;
  isDraining = false;
  /** While this is set, every request is refused with it. */
  refusal: CrdshiftError | undefined;

  constructor(webhook: Webhook, routes: RouteOptions, clientAuth: ClientAuth | undefined) {
    const headersTimeout = Math.ceil(webhook.limits.headerTimeoutSeconds * 1000);
    // readBody has its own, shorter timeout. This one closes a connection whose refused body never finishes arriving.
    const requestTimeout = headersTimeout + Math.ceil(webhook.limits.bodyTimeoutSeconds * 2000);

    // Requests that were refused while their body was arriving. If that body then breaks, no second reply may be sent.
    const refusedEarly = new WeakMap<Socket, IncomingMessage>();
    const noteRefusal = ({ raw }: FastifyRequest): void => {
      if (!raw.complete) refusedEarly.set(raw.socket, raw);
    };
    const refusePath = (request: FastifyRequest, reply: FastifyReply): void => {
      noteRefusal(request);
      reject(webhook, wrongPath(routes.path), reply);
    };

    const app = fastify({
      https: {
        ...TLS,
        requestCert: clientAuth !== undefined,
        handshakeTimeout: headersTimeout,
        headersTimeout,
        // Node checks the two against each other before Fastify sets its own.
        requestTimeout,
        connectionsCheckingInterval: Math.min(Math.ceil(headersTimeout / 2), 1000),
      },
      // No route has a schema, and Fastify's own compilers would take a fifth of the start-up.
      schemaController: { compilersFactory: { buildValidator: unused, buildSerializer: unused } },
      keepAliveTimeout: IDLE_TIMEOUT,
      connectionTimeout: IDLE_TIMEOUT,
      requestTimeout,
      clientErrorHandler: ({ code }, socket) =>
        refusedEarly.get(socket)?.complete === false ? socket.destroy() : endBroken(webhook, socket as TLSSocket, code),
      frameworkErrors: (_error, request, reply) => refusePath(request, reply),
    });
    app.addHook('onRequest', ({ raw: { socket } }, reply, done) => {
      const shouldReconnect = this.isDraining || this.refusal !== undefined || this.#connections.isUnwanted(socket);
      if (shouldReconnect) void reply.header('connection', 'close');
      done(checkClient(socket as TLSSocket, clientAuth?.name) ?? this.refusal);
    });
    app.addHook('onError', (request, _reply, _error, done) => {
      noteRefusal(request);
      done();
    });
    app.setNotFoundHandler(refusePath);
    routeReviews(app as FastifyInstance, webhook, routes);
    limitConnections(app.server, MAX_CONNECTIONS, webhook.reporter);

    this.#app = app;
    this.#connections = new Connections(app.server);
    this.#clientAuth = clientAuth;
    this.#reporter = webhook.reporter;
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

  /** Serves the same on a second port. A Service can then send admission only to the pods that have that port. */
  listenForGuard(host: string | undefined, port: number): Promise<number> {
    const listener = this.#connections.addListener();
    limitConnections(listener, MAX_CONNECTIONS, this.#reporter);
    return listen(listener, host, port, '--guard-port');
  }

  /** Takes no more connections, and lets the calls in progress finish. */
  close(): Promise<void> {
    this.isDraining = true;
    return this.#connections.close();
  }
}

function checkClient(socket: TLSSocket, name: string | undefined): CrdshiftError | undefined {
  if (!name || socket.getPeerX509Certificate()?.checkHost(name, { subject: 'always', wildcards: false })) return;
  if ([socket.getPeerCertificate().subject?.CN].flat().includes(name)) return;
  return new CrdshiftError('unknown-client', 'the client certificate does not have the name given in --client-name');
}

function unused(): never {
  throw new Error('no route has a schema');
}

function wrongPath(path: string): CrdshiftError {
  return new CrdshiftError('wrong-path', `reviews go to the path ${path}`, {
    help: '/healthz, /readyz and /metrics are plain HTTP, on the metrics port',
  });
}
