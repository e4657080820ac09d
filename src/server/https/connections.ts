import type { Server } from 'node:https';
import { Server as TcpServer, type Socket } from 'node:net';
import { CrdshiftError } from '../../errors.js';
import type { Reporter } from '../telemetry/reporter.js';

/** A Service balances connections and not calls, so callers must reconnect now and then for a new replica to get work. */
const MAX_AGE_MS = 60_000;
/** Beyond this many connections, none is kept alive. Each takes up to 200 kB, and an apiserver pools only 25. */
const MAX_KEPT_ALIVE = 256;
/** How long a stop waits for calls in progress. The apiserver gives up on a call after this long. */
const STOP_TIMEOUT_MS = 30_000;
/** How long a stop waits for the first request of a new connection. */
const FIRST_REQUEST_MS = 1000;
const SWEEP_MS = 50;

/** The open connections of a server, and how to end them without harm to a call. */
export class Connections {
  readonly #server: Server;
  readonly #listeners: TcpServer[];
  /** Every TCP connection, including those still in their TLS handshake. */
  readonly #accepted = new Set<Socket>();
  readonly #securedAt = new Map<Socket, number>();

  constructor(server: Server) {
    this.#server = server;
    this.#listeners = [server];
    server.on('connection', (socket: Socket) => {
      this.#accepted.add(socket);
      socket.once('close', () => this.#accepted.delete(socket));
    });
    server.on('secureConnection', (socket) => {
      this.#securedAt.set(socket, performance.now());
      socket.once('close', () => this.#securedAt.delete(socket));
    });
  }

  /** Another listener, whose connections the same server takes. */
  addListener(): TcpServer {
    const listener = new TcpServer({ noDelay: true }, (socket) => this.#server.emit('connection', socket));
    this.#listeners.push(listener);
    return listener;
  }

  /** Whether a connection is to end after its next reply. */
  isUnwanted(socket: Socket): boolean {
    const age = performance.now() - (this.#securedAt.get(socket) ?? Infinity);
    return this.#securedAt.size > MAX_KEPT_ALIVE || age > MAX_AGE_MS;
  }

  /** Stops accepting connections, and lets the calls in progress finish. */
  async close(): Promise<void> {
    const sweeper = setInterval(() => this.#closeIdle(), SWEEP_MS);
    const deadline = setTimeout(() => this.#accepted.forEach((socket) => socket.destroy()), STOP_TIMEOUT_MS);
    // The HTTP server's close() would cut connections that only look idle (see #closeIdle), so close the TCP listener
    // first. Once all connections have ended, the HTTP close() just stops its timer.
    await Promise.all(
      this.#listeners.map((listener) => new Promise((resolve) => TcpServer.prototype.close.call(listener, resolve))),
    );
    this.#server.close();
    clearInterval(sweeper);
    clearTimeout(deadline);
  }

  #closeIdle(): void {
    const sockets = [...this.#securedAt.keys()];
    // Node counts a connection as idle once its reply is queued, even if unsent, so wait until all replies are sent.
    // It never counts one that has had no request, so those are closed here.
    if (sockets.every((socket) => socket.writableLength === 0)) this.#server.closeIdleConnections();
    for (const [socket, since] of this.#securedAt) {
      if (socket.bytesRead === 0 && performance.now() - since > FIRST_REQUEST_MS) socket.destroy();
    }
  }
}

/** Has the server close any connection beyond `limit`, and report it. */
export function limitConnections(server: TcpServer, limit: number, reporter: Reporter): void {
  server.maxConnections = limit;
  server.on('drop', (dropped) => {
    const message = `port ${dropped?.localPort} has its limit of ${limit} connections open`;
    reporter.rejected(new CrdshiftError('overloaded', message, { help: 'find out who holds them, or add replicas' }));
  });
}
