import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, describe } from 'vitest';
import { findBinary, requireBinary } from '../../src/testing/binaries.js';
import { startControlPlane } from '../../src/testing/control-plane.js';
import { Cluster } from './client.js';

export { freePort } from '../../src/testing/daemon.js';
export * from './client.js';

/** global-setup.ts has said why not, or has failed the run in CI. */
export const hasCluster = ['etcd', 'kube-apiserver', 'kubectl'].every(findBinary);

/** The apiserver's minor version. A test that is skipped before some release names that release in its title. */
export const RELEASE = hasCluster
  ? Number(/v1\.(\d+)/.exec(execFileSync(requireBinary('kube-apiserver'), ['--version'], { encoding: 'utf8' }))![1])
  : 0;

/** `describe`, for tests that need an apiserver. */
export const describeCluster = describe.skipIf(!hasCluster);

/** `describe`, for tests that compare validation with the release whose formats and CEL libraries crdshift follows. */
export function describeValidation(title: string, body: () => void) {
  describe.skipIf(RELEASE < 34)(`${title} (from 1.34)`, body);
}

/** A control plane for the tests of the enclosing `describeCluster`. Use it only inside tests and hooks. */
export function useCluster(options?: { flags?: string[] }) {
  const cluster = new Cluster();
  beforeAll(async () => {
    cluster.plane = await startControlPlane(options);
  });
  afterAll(() => cluster.plane?.stop());
  return cluster;
}
