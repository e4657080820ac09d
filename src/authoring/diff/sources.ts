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

export async function readSides({ crds, config }: Files): Promise<Sides> {
  return sidesOf(crds === undefined ? undefined : await readCrds(crds), config);
}

/** With no CRDs given, they are the config's. */
async function sidesOf(given: readonly Crd[] | undefined, configFile: string | undefined): Promise<Sides> {
  const crds = [...(given ?? [])];
  const configs = new Map<string, ConfiguredConversion>();
  const files = new Map<string, Crd[]>();
  for (const conversion of configFile === undefined ? [] : await loadConfig(configFile)) {
    throwIfAny(findWiringMistakes(conversion).map((mistake) => mistake.within(configFile!)));
    let name = given && conversion.options.name;
    if (name === undefined) {
      const crd = await readCrdOf(conversion, files);
      name = crd.metadata.name;
      if (!given) crds.push(crd);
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
export async function readFromGit(ref: string, files: Files, now: Sides, say: (note: string) => void): Promise<Sides> {
  const commit = await Commit.open(ref, (files.crds ?? files.config)!);
  try {
    const base = await commit.branchPoint();
    if (base) {
      say(
        `${ref} has commits that HEAD lacks, and what they added counts as removed. To see this branch's changes alone, use --against git:${base}.`,
      );
    }
    const configs = files.config === undefined ? [] : await commit.copiesOfConfig(files.config);
    const crds = files.crds === undefined ? undefined : await readOldCrds(commit, files.crds, now, say);
    const sides = await sidesOf(crds, undefined);
    for (const config of configs) {
      say(`Running the config ${commit.rename(config)}. Like any config, it can do whatever this process may.`);
      for (const [name, side] of await sidesOf(crds, config)) if (side.config) sides.set(name, side);
    }
    for (const [name, side] of now) {
      const crd = crds || sides.has(name) ? undefined : await findElsewhere(commit, side, say);
      if (crd) sides.set(name, new Side(crd));
      if (files.config !== undefined && side.config && sides.has(name) && !sides.get(name)!.config)
        say(`No config for ${name} was found in ${ref}, so the results of conversion are not compared.`);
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

/** The commit's CRDs at this path, and those that have come there from another. */
async function readOldCrds(commit: Commit, path: string, now: Sides, say: (note: string) => void): Promise<Crd[]> {
  const copy = await commit.copyOf(path);
  const crds = copy === undefined ? [] : await readCrds(copy);
  for (const [name, side] of now) {
    const crd = crds.some(({ metadata }) => metadata.name === name)
      ? undefined
      : await findElsewhere(commit, side, say);
    if (crd) crds.push(crd);
  }
  return crds;
}

async function findElsewhere(commit: Commit, now: Side, say: (note: string) => void): Promise<Crd | undefined> {
  const { name } = now.crd.metadata;
  const path = now.config?.conversion.options.crd;
  // The config's CRD may lie outside the repository.
  const ofConfig = typeof path === 'string' ? await commit.copyOf(path).catch(() => undefined) : undefined;
  for (const copy of [...(ofConfig ? [ofConfig] : []), ...(await commit.copiesMentioning(name))]) {
    // A patch or a template may mention the name too.
    const crd = (await readCrds(copy).catch(() => [])).find(({ metadata }) => metadata.name === name);
    if (!crd) continue;
    say(`Comparing ${name} with ${commit.rename(copy)}.`);
    return crd;
  }
  return undefined;
}
