// Tells when a config, or a file that goes with it, has changed.
import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Conversion } from '../convert/define.js';
import { findFiles } from '../files/manifests.js';
import { loadConfig, reloadConfig } from './load.js';
import { filesOfConfig, isFile, missingFilesOfConfig } from './sources.js';

/** Files are polled, because file events are lost when an editor replaces a file, and on some file systems. */
const POLL_MILLISECONDS = 250;

export class ConfigWatcher {
  readonly #file: string;
  readonly #others: readonly string[];
  #crds: readonly string[] = [];
  #missing: readonly string[] = [];
  /** By path, how it was before it was last read. */
  readonly #seen = new Map<string, string>();

  /** `others` are more files and folders to watch. */
  constructor(configFile: string, others: readonly string[] = []) {
    this.#file = configFile;
    this.#others = others;
  }

  /** Loads the config. A change from this moment on counts, even one that is made while it loads. */
  async load(): Promise<Conversion[]> {
    const load = this.#seen.size ? reloadConfig : loadConfig;
    this.#seen.clear();
    this.#missing = missingFilesOfConfig(this.#file);
    await this.#remember([...filesOfConfig(this.#file), ...this.#others, ...this.#crds]);
    const conversions = await load(this.#file);
    this.#crds = conversions.map(({ options }) => options?.crd).filter((crd) => typeof crd === 'string');
    await this.#remember(this.#crds);
    return conversions;
  }

  /** Resolves once something has changed since `load`, and has then stayed as it is for one poll. */
  async changed(): Promise<void> {
    const loaded = [...this.#seen.values()].join();
    for (let last = loaded; ;) {
      await sleep(POLL_MILLISECONDS);
      const paths = [...this.#seen.keys(), ...this.#missing.filter(isFile)];
      const now = (await Promise.all(paths.map(stateOf))).join();
      if (now !== loaded && now === last) return;
      last = now;
    }
  }

  async #remember(paths: readonly string[]): Promise<void> {
    for (const path of paths) if (!this.#seen.has(path)) this.#seen.set(path, await stateOf(path));
  }
}

async function stateOf(path: string): Promise<string> {
  try {
    const files = await findFiles(path, /\.(ya?ml|json|pb)$/i, { recursive: true });
    const stats = await Promise.all(files.map((file) => stat(file)));
    return stats.map(({ ino, size, mtimeMs }, index) => [files[index], ino, size, mtimeMs].join(' ')).join();
  } catch {
    // Loading says what is wrong with it.
    return 'unreadable';
  }
}
