import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, folder } from '../support/server.js';
import { describeCluster, freePort, until, useCluster } from './support.js';
import { widget, widgetCrd, widgetsPath } from './widgets.js';

const GROUP = 'reload.example.com';
const config = (factor: number, field = 'size') => `name: widgets.${GROUP}
between:
  - from: v1
    to: v2
    steps:
      - move: [spec.${field}, spec.replicas, cel: [{ forward: self * ${factor}, backward: self / ${factor} }]]`;

describeCluster('serve --attach --url', () => {
  const cluster = useCluster();

  test("reloads a changed config, refills the apiserver's cache, and keeps the last good config", async () => {
    await cluster.installCrd(widgetCrd(GROUP));
    await cluster.request('POST', widgetsPath(GROUP, 'v1'), widget(GROUP, 'v1', 'a', 3));
    const cwd = folder({ 'crdshift.config.yaml': config(1) });
    const port = await freePort();
    const flags = [`--url=https://127.0.0.1:${port}`, `--port=${port}`, '--host=127.0.0.1', '--metrics-port=0'];
    const child = spawn(
      process.execPath,
      [CLI, 'serve', '--attach', ...flags, `--kubeconfig=${cluster.plane.kubeconfig}`],
      { cwd },
    );
    onTestFinished(() => void child.kill('SIGKILL'));
    let log = '';
    child.stderr.on('data', (chunk) => (log += chunk));
    const cached = async () =>
      (await cluster.request('GET', `${widgetsPath(GROUP, 'v2')}?resourceVersion=0`)).body?.items?.[0]?.spec.replicas;
    await until(async () => (await cached()) === 3);

    writeFileSync(join(cwd, 'crdshift.config.yaml'), config(5, 'sise'));
    await until(() => /keeping the last good config.*v1 has no field spec.sise/.test(log));
    expect((await cluster.request('GET', `${widgetsPath(GROUP, 'v2')}/a`)).body.spec).toEqual({ replicas: 3 });

    writeFileSync(join(cwd, 'crdshift.config.yaml'), config(2));
    await until(async () => (await cached()) === 6);
    expect(log).toContain('reloaded the config');
  });
});
