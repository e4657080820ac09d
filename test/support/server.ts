import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request, type RequestOptions } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { writeDevelopmentCertificate } from '../../src/pki/development.js';
import { serve, type ServeOptions } from '../../src/server/index.js';
import { parseJson, stringifyJson } from '../../src/json/text.js';
import { fromRoot } from './shared.js';

export const CLI = fromRoot('dist/cli/main.js');

const scratch = mkdtempSync(join(tmpdir(), 'crdshift-test-'));
process.once('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder with these files, outside the checkout. */
export function folder(files: Record<string, string> = {}) {
  const dir = mkdtempSync(join(scratch, 'x'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

export async function certificateFolder() {
  const certDir = folder();
  await writeDevelopmentCertificate(certDir);
  return { certDir, ca: readFileSync(join(certDir, 'ca.crt'), 'utf8') };
}

export type Webhook = Awaited<ReturnType<typeof startWebhook>>;

/** The webhook, in this process. It has the `url` and `ca` that `installCrd` takes. */
export async function startWebhook(conversions: ServeOptions['conversions'], options: Partial<ServeOptions> = {}) {
  const { certDir, ca } = await certificateFolder();
  const logs: Record<string, any>[] = [];
  const write = (level: string) => (fields: object, msg: string) => void logs.push({ level, msg, ...fields });
  const log = { debug() {}, info: write('info'), warn: write('warn'), error: write('error') };
  const local = { host: '127.0.0.1', port: 0, metricsPort: 0, drainSeconds: 0 };
  const server = await serve({ conversions, certDir, log, ...local, ...options });
  return { ...clientOf(server, ca), certDir, logs, close: () => server.close() };
}

/** `crdshift serve` from dist/, as a process. */
export async function spawnWebhook(args: string[], options: { cwd?: string; env?: object; execArgv?: string[] } = {}) {
  const { certDir, ca } = await certificateFolder();
  const local = ['--host=127.0.0.1', '--port=0', '--metrics-port=0', `--cert-dir=${certDir}`];
  const env = { ...process.env, ...options.env };
  const command = [...(options.execArgv ?? []), CLI, 'serve', ...local, ...args];
  const child = spawn(process.execPath, command, { cwd: options.cwd, env });
  const exit = once(child, 'close').then(([code]) => code as number | null);
  const output = { stdout: '', stderr: '' };
  const logs = () => output.stderr.match(/^\{.*\n/gm)?.map((line) => JSON.parse(line)) ?? [];
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  const ports = await new Promise<{ port: number; metricsPort: number }>((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      output.stderr += chunk;
      const line = output.stderr.includes('"listening"') && logs().find(({ msg }) => msg === 'listening');
      if (line) resolve(line);
    });
    void exit.then(() => reject(new Error(`serve exited: ${output.stderr}`)));
  });
  const stop = (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), exit);
  return { ...clientOf(ports, ca), certDir, pid: child.pid!, output, logs, exit, stop };
}

/** Runs the command from dist/ to its end. */
export function crdshift(args: string[], { input, ...options }: { cwd?: string; env?: object; input?: string } = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const settings = { cwd: options.cwd, env: { ...process.env, ...options.env }, maxBuffer: 256 << 20 };
    const child = execFile(process.execPath, [CLI, ...args], settings, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode ?? -1, stdout, stderr }),
    );
    child.stdin?.on('error', () => {}).end(input);
  });
}

export function reviewOf(objects: unknown[], desiredAPIVersion: string, version = 'v1') {
  const request = { uid: 'the-uid', desiredAPIVersion, objects };
  return { apiVersion: `apiextensions.k8s.io/${version}`, kind: 'ConversionReview', request };
}

export function admissionOf(request: object) {
  return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: { uid: 'the-uid', ...request } };
}

function clientOf({ port, metricsPort }: { port: number; metricsPort: number }, ca: string) {
  const url = `https://127.0.0.1:${port}/convert`;
  const probe = (path: string) => fetch(`http://127.0.0.1:${metricsPort}${path}`);

  /** Text and bytes are sent as they are. */
  async function post(body: unknown, options: RequestOptions = {}) {
    const payload = typeof body === 'string' || body instanceof Uint8Array ? body : stringifyJson(body);
    const headers = { 'content-type': 'application/json', ...(options.headers as object) };
    const call = request(url, { method: 'POST', ca, ...options, headers }).end(payload);
    const [response] = await once(call, 'response');
    const bytes = await buffer(response);
    const isJson = response.headers['content-type']?.includes('json') && bytes.length > 0;
    const parsed: any = isJson ? parseJson(bytes.toString()) : undefined;
    return { code: response.statusCode as number, headers: response.headers, bytes, body: parsed };
  }

  const review = async (objects: unknown[], version: string) => (await post(reviewOf(objects, version))).body.response;
  return { url, ca, port, metricsPort, post, review, probe, metrics: async () => (await probe('/metrics')).text() };
}
