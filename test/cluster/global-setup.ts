import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { findBinary, HOW_TO_GET_BINARIES } from '../../src/testing/binaries.js';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kubectl', 'helm'];
const PACKAGES = ['etcd', 'kubernetes-server=1.34', 'kubernetes-client=1.34', 'kubernetes-helm', 'kustomize'];
const cache = fileURLToPath(new URL('../../.cache/kubernetes', import.meta.url));

const missing = () => PROGRAMS.filter((program) => !findBinary(program));
const cached = () => PROGRAMS.every((program) => existsSync(`${cache}/bin/${program}`));

/** Runs once, before the workers start. They inherit the environment. */
export default function findPrograms() {
  if (missing().length === 0) return;
  if (!cached() && findBinary('micromamba')) install();
  if (cached()) {
    // First on PATH, so that the programs are of one release. KUBEBUILDER_ASSETS still comes before it.
    process.env.PATH = `${cache}/bin:${process.env.PATH}`;
    return;
  }
  const reason = `Cannot find ${missing().join(', ')}. Install micromamba, or put kubectl and helm on PATH and ${HOW_TO_GET_BINARIES}.`;
  if (process.env.CI === 'true') throw new Error(`The cluster tests must run in CI. ${reason}`);
  console.warn(`Skipping the cluster tests that need them. ${reason}`);
}

function install() {
  console.warn(`Installing ${PACKAGES.join(', ')} from conda-forge into ${cache}`);
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    cache,
    '--override-channels',
    '-c',
    'conda-forge',
    ...PACKAGES,
  ];
  if (spawnSync('micromamba', args, { stdio: ['ignore', 2, 2] }).status !== 0)
    rmSync(cache, { recursive: true, force: true });
}
