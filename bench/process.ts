import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { writeDevelopmentCertificate } from '../src/pki/development.js';
import { freePort } from '../src/testing/daemon.js';

export const fromRoot = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const WORK_DIR = fromRoot('.cache/bench');
export const CERT_DIR = join(WORK_DIR, 'certs');
mkdirSync(WORK_DIR, { recursive: true });
await writeDevelopmentCertificate(CERT_DIR);
export const CA = readFileSync(join(CERT_DIR, 'ca.crt'), 'utf8');

export function writeWorkFile(name: string, text: string): string {
  writeFileSync(join(WORK_DIR, name), text);
  return join(WORK_DIR, name);
}

/** The command line of a server that is to listen on this port. */
export type Launch = (port: number) => { command: string[]; env?: Record<string, string> };

export interface Reply {
  readonly code: number;
  readonly retryAfter: number;
  readonly milliseconds: number;
  readonly chunks: Buffer[];
}

const PIECE = 256 << 10;

/** Encrypting a large body at once would block this process, and so delay the small calls that it is timing. */
function* piecesOf(body: Buffer): Generator<Buffer> {
  for (let at = 0; at < body.length; at += PIECE) yield body.subarray(at, at + PIECE);
}

/** A server under measurement. Its costs are read from /proc, so this needs Linux. */
export class Subject {
  readonly agent = new Agent({ keepAlive: true, ca: CA });
  /** From its start to its first answer. */
  readyMilliseconds = 0;

  private constructor(
    readonly child: ChildProcess,
    readonly port: number,
  ) {}

  static async start(
    launch: Launch,
    isReady = (subject: Subject): Promise<unknown> => subject.post(Buffer.from('{}')),
  ): Promise<Subject> {
    const port = await freePort();
    const { command, env } = launch(port);
    const started = performance.now();
    const child = spawn(command[0]!, command.slice(1), {
      env: { ...process.env, ...env },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    const kill = (): boolean => child.kill('SIGKILL');
    process.once('exit', kill);
    child.once('exit', () => process.off('exit', kill));
    const subject = new Subject(child, port);
    while (!(await isReady(subject).catch(() => false))) {
      await sleep(10);
      if (child.exitCode !== null) throw new Error(`${command.join(' ')} exited with ${child.exitCode}`);
    }
    subject.readyMilliseconds = performance.now() - started;
    return subject;
  }

  get isNode(): boolean {
    return this.child.spawnfile === process.execPath;
  }

  get url(): string {
    return `https://127.0.0.1:${this.port}/convert`;
  }

  post(body: Buffer, { type = 'application/json', agent = this.agent, phase = '' } = {}): Promise<Reply> {
    const options = { method: 'POST', agent, headers: { 'content-type': type, accept: `${type}, */*` } };
    const started = performance.now();
    return new Promise((resolve, reject) => {
      const call = request(`${this.url}${phase && `/${phase}`}?timeout=30s`, options, (response) => {
        const chunks: Buffer[] = [];
        response.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
        response.on('end', () =>
          resolve({
            code: response.statusCode!,
            retryAfter: Number(response.headers['retry-after'] ?? 0),
            milliseconds: performance.now() - started,
            chunks,
          }),
        );
      });
      call.on('error', reject);
      if (body.length <= PIECE) call.end(body);
      else Readable.from(piecesOf(body)).pipe(call.setHeader('content-length', body.length));
    });
  }

  /** User and system time of all threads, in ticks of 10 ms. */
  get cpuMilliseconds(): number {
    const fields = readFileSync(`/proc/${this.child.pid}/stat`, 'utf8')
      .replace(/^.*\) /, '')
      .split(' ');
    return (Number(fields[11]) + Number(fields[12])) * 10;
  }

  mebibytes(field: 'VmRSS' | 'VmHWM' | 'RssFile'): number {
    const status = readFileSync(`/proc/${this.child.pid}/status`, 'utf8');
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)![1]) / 1024;
  }

  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    this.agent.destroy();
    if (this.child.kill(signal)) await once(this.child, 'exit');
  }
}

/** The same server from another build, whose `dist/cli/main.js` is at this path. */
export function fromBuild(main: string, launch: Launch): Launch {
  return (port) => {
    const { command, env } = launch(port);
    return { command: [process.execPath, main, ...command.slice(2)], env };
  };
}

/** `crdshift serve` with its defaults, on the Node that runs the benchmark. */
export function crdshift(config: string, env: Record<string, string> = {}, ...flags: string[]): Launch {
  const serve = [
    process.execPath,
    fromRoot('dist/cli/main.js'),
    'serve',
    `--config=${config}`,
    `--cert-dir=${CERT_DIR}`,
  ];
  return (port) => ({
    command: [...serve, '--host=127.0.0.1', `--port=${port}`, '--metrics-port=0', '--log-level=error', ...flags],
    env,
  });
}

export async function using<T>(launch: Launch, measure: (subject: Subject) => Promise<T>): Promise<T> {
  const subject = await Subject.start(launch);
  try {
    return await measure(subject);
  } finally {
    await subject.stop();
  }
}
