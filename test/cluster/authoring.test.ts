import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseYaml } from '../../src/yaml/text.js';
import { CLI, crdshift, folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';
import { describeCluster, freePort, useCluster } from './support.js';

describeCluster('the tutorial', () => {
  test('runs, and prints what it says', { timeout: 300_000 }, async () => {
    const blocks = [...readFileSync(fromRoot('docs/tutorial.md'), 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms)];
    const port = String(await freePort());
    const script = blocks
      .flatMap(([, language, text]) => (language === 'sh' ? text! : []))
      .join('')
      .replace(/^(.*) # fails$/m, 'if $1; then exit 9; fi')
      .replace('9443', port);

    // As npm installs the command.
    const bin = folder();
    symlinkSync(CLI, join(bin, 'crdshift'));
    chmodSync(CLI, 0o755);
    const [cwd, PATH] = [folder(), [bin, process.env.KUBEBUILDER_ASSETS, process.env.PATH].filter(Boolean).join(':')];
    const settings = {
      CRDSHIFT_PORT: port,
      CRDSHIFT_METRICS_PORT: '0',
      CRDSHIFT_DRAIN_SECONDS: '0',
      KUBECACHEDIR: folder(),
    };
    const shell = spawn('bash', ['-ec', script], {
      cwd,
      env: { ...process.env, ...settings, PATH, NO_COLOR: '1' },
      detached: true,
    });
    onTestFinished(() => {
      try {
        process.kill(-shell.pid!);
      } catch {
        // The shell and its jobs have all ended.
      }
    });
    let output = '';
    for (const stream of [shell.stdout, shell.stderr]) stream.on('data', (chunk) => (output += chunk));
    const [code] = await once(shell, 'exit');
    expect(code, output).toBe(0);
    const unindented = (text: string) => text.replace(/^ +/gm, '');
    for (const [, language, text] of blocks)
      if (language !== 'sh') expect(unindented(output)).toContain(unindented(text!));
  });
});

describeCluster('check --cluster', () => {
  const cluster = useCluster();

  test('names the stored object that would stall every list, before any webhook runs', async () => {
    await cluster.installCrd(parseYaml(readFileSync(fromRoot('examples/cronjob/crd.yaml'), 'utf8')));
    for (const [name, schedule] of [
      ['good', '0 * * * *'],
      ['bad', '@hourly'],
    ]) {
      const job = {
        apiVersion: 'batch.example.com/v1',
        kind: 'CronJob',
        metadata: { name },
        spec: { schedule, image: 'private' },
      };
      await cluster.request('POST', '/apis/batch.example.com/v1/namespaces/default/cronjobs', job);
    }
    const args = ['check', '--cluster', '--kubeconfig', cluster.kubeconfig, '--runs=40', '--seed=1'];
    const { code, stdout } = await crdshift(args, { cwd: fromRoot('examples/cronjob') });
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/error\[refused\].*\n.*\n {2}in default\/bad\n.*Correct those objects[^]*2 of yours/),
    ]);
    expect(stdout).not.toMatch(/default\/good|private/);
  });
});
