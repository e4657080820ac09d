import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { CrdshiftError } from '../errors.js';

export const HOW_TO_GET_BINARIES =
  'set KUBEBUILDER_ASSETS to a folder that has etcd and kube-apiserver: `setup-envtest use -p path` prints one, ' +
  'and conda-forge has the packages etcd and kubernetes-server';

/** A program's path, looked for in KUBEBUILDER_ASSETS and then on PATH. */
export function findBinary(name: string): string | undefined {
  const folders = [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? '').split(delimiter)];
  return folders.flatMap((folder) => (folder ? [resolve(folder, name)] : [])).find(isExecutable);
}

export function requireBinary(name: string): string {
  const path = findBinary(name);
  if (!path) throw new CrdshiftError('missing-tool', `cannot find ${name}`, { help: HOW_TO_GET_BINARIES });
  return path;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
