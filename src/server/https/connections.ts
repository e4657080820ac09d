import type { Server } from 'node:https';
import { Server as TcpServer, type Socket } from 'node:net';
import { CrdshiftError } from '../../errors.js';
import type { Reporter } from '../telemetry/reporter.js';

/** A Service spreads connections, not calls, so a new replica gets work only as old connections end. */
const CONNECTION_AGE = 60_000;
/** Each takes up to 200 kB. An apiserver's pool keeps only 25 idle ones. */
const MAX_KEPT = 256;
/** The apiserver has given up on any call by then. */
const LAST_CALLS = 30_000;
/** A new connection's first request may still be on its way. */
const FIRST_CALL = 1000;
const SWEEP = 50;

/** The open connections of a server, and how to end them without harm to a call. */
export class Connections {
  readonly #server: Server;
  /** Also those that are still in their handshake. */
  readonly #accepted = new Set<Socket>();
  readonly #securedAt = new Map<Socket, number>();

  constructor(server: Server) {
    this.#server = server;
    server.on('connection', (socket: Socket) => {
      this.#accepted.add(socket);
      socket.once('close', () => this.#accepted.delete(socket));
    });
    server.on('secureConnection', (socket) => {
      this.#securedAt.set(socket, performance.now());
      socket.once('close', () => this.#securedAt.delete(socket));
    });
  }

  /** Whether a connection is to end after its next reply. */
  isUnwanted(socket: Socket): boolean {
    return this.#securedAt.size > MAX_KEPT || performance.now() - this.#securedAt.get(socket)! > CONNECTION_AGE;
  }

  /** Takes no more, and lets the calls in progress finish. */
  async close(): Promise<void> {
    const sweeper = setInterval(() => this.#closeIdle(), SWEEP);
    const deadline = setTimeout(() => this.#accepted.forEach((socket) => socket.destroy()), LAST_CALLS);
    // The HTTP server's own close() would at once end all that it takes for idle. Afterwards, it only stops a timer.
    await new Promise((resolve) => TcpServer.prototype.close.call(this.#server, resolve));
    this.#server.close();
    clearInterval(sweeper);
    clearTimeout(deadline);
  }

  #closeIdle(): void {
    const sockets = [...this.#securedAt.keys()];
    // To Node, a connection is idle once its reply is queued, sent or not, and never before its first request.
    if (sockets.every((socket) => socket.writableLength === 0)) this.#server.closeIdleConnections();
    for (const [socket, since] of this.#securedAt) {
      if (socket.bytesRead === 0 && performance.now() - since > FIRST_CALL) socket.destroy();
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
