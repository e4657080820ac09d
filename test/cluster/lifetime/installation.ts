// What an administrator does: applies the CRD, runs the webhook, and runs commands. It uses only the built command.
import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { crdPath } from '../../../src/kube/names.js';
import { CLI, folder } from '../../support/server.js';
import { ok } from '../lifecycle.js';
import { freePort, until, type Cluster } from '../support.js';
import { NEWEST, type Api } from './api.js';

/** Another build's dist/cli/main.js may take the place of this one's. */
const COMMAND = resolve(process.env.CRDSHIFT_TEST_COMMAND ?? CLI);

export class Installation {
  readonly #cwd = folder();
  #port = 0;
  #webhook: ChildProcess | undefined;
  #revision = 0;

  constructor(
    readonly cluster: Cluster,
    readonly api: Api,
  ) {}

  async install() {
    await this.cluster.installCrd(this.api.crd('probe0'));
    this.#port = await freePort();
    await this.serve();
    await this.applyCrd();
  }

  /** Replaces the webhook with one that has today's config. */
  async serve() {
    await this.stop();
    writeFileSync(join(this.#cwd, 'crdshift.config.mjs'), this.api.config());
    const metricsPort = await freePort();
    const flags = [
      '--attach',
      `--kubeconfig=${this.cluster.kubeconfig}`,
      `--url=https://127.0.0.1:${this.#port}`,
      `--secret=${this.api.group}`,
      '--host=127.0.0.1',
      `--port=${this.#port}`,
      `--metrics-port=${metricsPort}`,
      '--drain-seconds=0',
    ];
    const webhook = (this.#webhook = spawn(process.execPath, [COMMAND, 'serve', ...flags], { cwd: this.#cwd }));
    let log = '';
    webhook.stderr.on('data', (chunk) => (log = (log + chunk).slice(-4000)));
    const isReady = async () => (await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).ok;
    await until(isReady).catch(() => Promise.reject(new Error(`The webhook did not become ready:\n${log}`)));
  }

  async stop() {
    const webhook = this.#webhook;
    if (webhook?.kill('SIGTERM')) await once(webhook, 'exit');
  }

  /** Returns when a field that only this definition has gets through both the apiserver and the webhook. */
  async applyCrd() {
    const { api } = this;
    const { request } = this.cluster;
    const probe = `probe${++this.#revision}`;
    await ok(request('PATCH', crdPath(api.name), { spec: { versions: api.crd(probe).spec.versions } }));
    const arrives = async (version: string) => {
      const object = { apiVersion: `${api.group}/${version}`, kind: 'Widget', metadata: { name: 'probe' } };
      await request('POST', api.path(version), { ...object, [probe]: 'here' });
      const { body } = await request('GET', `${api.path(NEWEST)}/probe`);
      await request('DELETE', `${api.path(api.storage)}/probe`);
      return body[probe] === 'here';
    };
    for (const version of api.versions) await until(() => arrives(version));
  }

  /** Runs `migrate` or `retire`, and returns its JSON report. */
  run([command, ...args]: string[]) {
    const flags = [`--kubeconfig=${this.cluster.kubeconfig}`, '--yes', '--json', '--settle=200ms', '--rate=100000'];
    const words = [COMMAND, command!, this.api.name, ...args, ...flags];
    return new Promise<any>((done, fail) => {
      execFile(process.execPath, words, { cwd: this.#cwd }, (error, stdout) =>
        stdout ? done(JSON.parse(stdout)) : fail(error),
      );
    });
  }
}
