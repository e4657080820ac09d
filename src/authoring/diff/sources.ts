// Reads the CRDs, and the config if there is one, as they are now and as they were.
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { fingerprintOf } from '../../config/fingerprint.js';
import { configsIn, loadConfig } from '../../config/load.js';
import { readCrdOf } from '../../config/prepare.js';
import { findWiringMistakes } from '../../convert/wiring.js';
import { CrdshiftError, throwIfAny } from '../../errors.js';
import { readCrds } from '../../files/crds.js';
import { unreadable } from '../../files/text.js';
import type { KubeClient } from '../../kube/client.js';
import { crdPath } from '../../kube/names.js';
import type { Crd } from '../../schema/crd.js';
import { Commit } from './git.js';
import { Side, type ConfiguredConversion } from './side.js';

export interface Files {
  /** The CRDs' file or folder. Without one, they are the config's. */
  readonly crds?: string | undefined;
  readonly config?: string | undefined;
}

/** By the name of the CRD. */
export type Sides = Map<string, Side>;

export async function readSides({ crds: crdFile, config: configFile }: Files): Promise<Sides> {
  const crds = crdFile === undefined ? [] : await readCrds(crdFile);
  const configs = new Map<string, ConfiguredConversion>();
  const files = new Map<string, Crd[]>();
  for (const conversion of configFile === undefined ? [] : await loadConfig(configFile)) {
    throwIfAny(findWiringMistakes(conversion).map((mistake) => mistake.within(configFile!)));
    let name = crdFile === undefined ? undefined : conversion.options.name;
    if (name === undefined) {
      const crd = await readCrdOf(conversion, files);
      name = crd.metadata.name;
      if (crdFile === undefined) crds.push(crd);
    }
    configs.set(name, { conversion, fingerprint: fingerprintOf(conversion, configFile!) });
  }
  return new Map(crds.map((crd) => [crd.metadata.name, new Side(crd, configs.get(crd.metadata.name))]));
}

export async function readFromCluster(client: KubeClient, names: Iterable<string>): Promise<Sides> {
  const sides: Sides = new Map();
  for (const name of names) {
    const crd = await client.find<Crd>(crdPath(name));
    if (crd) sides.set(name, new Side(crd));
  }
  return sides;
}

/** `path` is a config, a folder that has one, or else CRDs. A config counts only if the new side's does. */
export async function readFromPath(path: string, wantsConfig: boolean): Promise<Sides> {
  const stats = await stat(path).catch((error: unknown) => {
    const { message, where } = unreadable(path, error);
    throw new CrdshiftError('unreadable-file', message, {
      where,
      help: '--against takes git:REF, cluster, or the path of the old CRD or config',
    });
  });
  const isConfig = /\.[cm]?[jt]s$|\.config\.ya?ml$/.test(basename(path));
  const config = stats.isDirectory() ? (wantsConfig ? configsIn(path)[0] : undefined) : isConfig ? path : undefined;
  return readSides(config === undefined ? { crds: path } : { config });
}

/** The config has been loaded when this returns, so the copies are gone by then. */
export async function readFromGit(
  ref: string,
  files: Files,
  names: readonly string[],
  say: (note: string) => void,
): Promise<Sides> {
  const commit = await Commit.open(ref, (files.crds ?? files.config)!);
  try {
    const config = files.config === undefined ? undefined : await commit.copyOfConfig(files.config);
    const crds = files.crds === undefined ? undefined : await commit.copyOf(files.crds);
    if (config) say(`Running the config of ${ref}. Like any config, it can do whatever this process may.`);
    const isThere = files.crds === undefined ? config !== undefined : crds !== undefined;
    const sides = isThere ? await readSides({ crds, config }) : new Map<string, Side>();
    for (const name of names.filter((each) => !sides.has(each))) {
      const crd = await findMoved(commit, name, say);
      if (crd) sides.set(name, new Side(crd));
    }
    return sides;
  } catch (error) {
    if (!(error instanceof CrdshiftError)) throw error;
    const { code, message, where, help } = error;
    throw new CrdshiftError(code, commit.rename(message), { where: where && commit.rename(where), help, cause: error });
  } finally {
    await commit.close();
  }
}

async function findMoved(commit: Commit, name: string, say: (note: string) => void): Promise<Crd | undefined> {
  for (const copy of await commit.copiesOfMoved(name)) {
    // A patch or a template may mention the name too.
    const crd = (await readCrds(copy).catch(() => [])).find(({ metadata }) => metadata.name === name);
    if (!crd) continue;
    say(`Comparing ${name} with ${commit.rename(copy)}, which has been moved.`);
    return crd;
  }
  return undefined;
}
