import { afterAll, beforeAll, describe } from 'vitest';
import { findBinary } from '../../src/testing/binaries.js';
import { startControlPlane } from '../../src/testing/control-plane.js';
import { Cluster } from './client.js';

export { freePort } from '../../src/testing/daemon.js';
export * from './client.js';

/** global-setup.ts has said why not, or has failed the run in CI. */
export const hasCluster = ['etcd', 'kube-apiserver', 'kubectl'].every(findBinary);

/** `describe`, for tests that need an apiserver. */
export const describeCluster = describe.skipIf(!hasCluster);

/** A control plane for the tests of the enclosing `describeCluster`. Use it only inside tests and hooks. */
export function useCluster(options?: { flags?: string[] }) {
  const cluster = new Cluster();
  beforeAll(async () => {
    cluster.plane = await startControlPlane(options);
  });
  afterAll(() => cluster.plane?.stop());
  return cluster;
}
