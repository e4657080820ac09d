import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (file: string): string => fileURLToPath(new URL(`src/${file}`, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^crdshift$/, replacement: source('index.ts') },
      { find: /^crdshift\/(server|testing)$/, replacement: source('$1/index.ts') },
    ],
  },
  // Time-outs only catch hangs: speed is measured in bench/.
  test: {
    globalSetup: ['test/support/global-setup.ts', 'test/cluster/global-setup.ts'],
    setupFiles: 'test/support/setup.ts',
    // The apiserver and Helm take about an eighth less CPU if they collect garbage less often.
    env: { GOGC: '400', GOMEMLIMIT: '1GiB' },
    include: ['test/**/*.test.ts'],
    // test/pods/run starts the cluster that its tests need.
    exclude: ['**/fixtures/**', ...(process.env.REAL_PODS ? [] : ['test/pods/**'])],
    // On two cores the default is one worker, which would sit through every wait of the cluster tests.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
