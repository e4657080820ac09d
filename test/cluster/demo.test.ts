import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { fromRoot } from '../support/shared.js';
import { describeCluster, until } from './support.js';

describeCluster('npm run demo', () => {
  test('shows that nothing was lost, and leaves a kubeconfig until Ctrl-C', async () => {
    const demo = spawn(fromRoot('node_modules/.bin/jiti'), [fromRoot('examples/demo.ts')], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void demo.kill());
    let output = '';
    demo.stdout.on('data', (chunk) => (output += chunk));
    await until(() => demo.exitCode !== null || /KUBECONFIG=.*\n/.test(output), { timeout: 110_000 });
    expect(output).toMatch(/crdshift1\/spec.timeZone[^]*image: alpine[^]*timeZone: Europe[^]*Nothing was lost/);

    const kubeconfig = /KUBECONFIG=(.*)/.exec(output)![1]!;
    expect(existsSync(kubeconfig)).toBe(true);
    demo.kill('SIGINT');
    expect([await once(demo, 'exit'), existsSync(kubeconfig)]).toEqual([[0, null], false]);
  });
});
