import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { basename } from 'node:path';
import { CrdshiftError } from '../errors.js';

// Starts a background shell that waits for our end of the stdin pipe to close and then kills the program, and execs the
// program. The kernel closes the pipe however this process ends, even by SIGKILL.
const KILL_WHEN_STDIN_CLOSES = 'exec 3<&0; (read _ <&3; kill -9 $$) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

/** A server process that cannot outlive this one. */
export class Daemon {
  readonly #name: string;
  readonly #logFile: string;
  readonly #child: ChildProcess;
  readonly #exit: Promise<unknown>;

  constructor(program: string, args: readonly string[], logFile: string) {
    this.#name = basename(program);
    this.#logFile = logFile;
    const log = openSync(logFile, 'w');
    this.#child = spawn('/bin/sh', ['-c', KILL_WHEN_STDIN_CLOSES, 'sh', program, ...args], {
      stdio: ['pipe', log, log],
    });
    closeSync(log);
    this.#exit = once(this.#child, 'exit');
    this.#child.unref();
  }

  get running(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** An error that quotes the end of the log. */
  failure(what: string): CrdshiftError {
    const log = readFileSync(this.#logFile, 'utf8');
    const code = log.includes('address already in use') ? 'listen-failed' : 'cluster-unreachable';
    return new CrdshiftError(code, `${this.#name} ${what}:\n${log.trim().split('\n').slice(-8).join('\n')}`);
  }

  async kill(): Promise<void> {
    this.#child.ref();
    this.#child.kill('SIGKILL');
    await this.#exit;
  }
}

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts again if another process took a port between `freePort` and its use. */
export async function retryingPortRaces<T>(start: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (attempt === 5 || !(error instanceof CrdshiftError) || error.code !== 'listen-failed') throw error;
    }
  }
}
