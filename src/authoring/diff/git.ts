// Copies files of a commit into a temporary folder. It changes neither the working tree nor the repository's index.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, realpath, rm, stat, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { CrdshiftError } from '../../errors.js';

/** What a config can import or read. */
const SOURCE_FILES = ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs', 'json', 'yaml', 'yml', 'pb', 'txt', 'csv'].map(
  (end) => `*.${end}`,
);
const OTHER_PEOPLES_FILES = [':(exclude,glob)**/vendor/**', ':(exclude,glob)**/node_modules/**'];
const USUAL_CONFIG = /(^|\/)crdshift\.config\.(m?[jt]s|ya?ml)$/;

export class Commit {
  readonly #ref: string;
  readonly #id: string;
  /** The working tree's top folder. */
  readonly #top: string;
  readonly #folder: string;

  /** `near` is a path in the repository. */
  static async open(ref: string, near: string): Promise<Commit> {
    const real = await realpath(near);
    const top = (
      await git((await stat(real)).isDirectory() ? real : dirname(real), ['rev-parse', '--show-toplevel'])
    ).trim();
    const id = await git(top, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]).catch(
      async () => {
        throw await noSuchRef(ref, top);
      },
    );
    return new Commit(ref, id.trim(), top, await mkdtemp(join(tmpdir(), 'crdshift-diff-')));
  }

  private constructor(ref: string, id: string, top: string, folder: string) {
    this.#ref = ref;
    this.#id = id;
    this.#top = top;
    this.#folder = folder;
  }

  /** The copy of a file or folder of the working tree, as the commit has it. `undefined` if the commit lacks it. */
  async copyOf(path: string): Promise<string | undefined> {
    const inside = await this.#inRepository(path);
    await this.#extract([`:(literal)${inside}`]);
    return [this.#copyAt(inside)].find(existsSync);
  }

  /**
   * The same for a config, with all the files that it may load, and the working tree's packages. If the commit has none
   * there, these are the configs of the usual name that the working tree no longer has.
   */
  async copiesOfConfig(path: string): Promise<string[]> {
    const inside = await this.#inRepository(path);
    const sources = await this.#extract([...SOURCE_FILES, ...OTHER_PEOPLES_FILES]);
    const configs = sources.includes(inside.replaceAll(sep, '/'))
      ? [inside]
      : sources.filter((each) => USUAL_CONFIG.test(each) && this.#isGone(each));
    for (const folder of new Set(configs.flatMap(foldersAbove))) {
      const packages = join(this.#top, folder, 'node_modules');
      if (existsSync(packages)) await symlink(packages, join(this.#copyAt(folder), 'node_modules'), 'junction');
    }
    return configs.map((config) => this.#copyAt(config));
  }

  /** Copies of the commit's manifests that mention a name. Those that the working tree no longer has come first. */
  async copiesMentioning(name: string): Promise<string[]> {
    const args = ['grep', '-l', '-z', '-F', '-e', name, this.#id, '--', '*.yaml', '*.yml', '*.json'];
    const found = await git(this.#top, [...args, ...OTHER_PEOPLES_FILES]).catch(() => '');
    const paths = found
      .split('\0')
      .filter(Boolean)
      .map((line) => line.slice(this.#id.length + 1))
      .sort((a, b) => Number(this.#isGone(b)) - Number(this.#isGone(a)));
    if (paths.length > 0) await this.#extract(paths.map((path) => `:(literal)${path}`));
    return paths.map((path) => this.#copyAt(path));
  }

  /** Where HEAD branched off, if this commit has changes that HEAD lacks. */
  async branchPoint(): Promise<string | undefined> {
    // A shallow clone may not have it.
    const base = (await git(this.#top, ['merge-base', this.#id, 'HEAD']).catch(() => this.#id)).trim();
    return base === this.#id ? undefined : base.slice(0, 12);
  }

  /** Has a message name the commit's files as git does, and not their copies. */
  rename(text: string): string {
    const copies = this.#copyAt('');
    return [copies, relative('.', copies)].reduce(
      (renamed, prefix) => renamed.replaceAll(`${prefix}/`, () => `${this.#ref}:`),
      text,
    );
  }

  close(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true });
  }

  #isGone(inside: string): boolean {
    return !existsSync(join(this.#top, inside));
  }

  #copyAt(inside: string): string {
    return join(this.#folder, 'files', inside);
  }

  async #inRepository(path: string): Promise<string> {
    const inside = relative(this.#top, await realpath(path)) || '.';
    if (!inside.startsWith('../') && !isAbsolute(inside)) return inside;
    throw new CrdshiftError('bad-usage', `the file is outside the repository ${this.#top}`, {
      where: path,
      help: 'give --against the old file',
    });
  }

  /** Returns the files' paths in the repository. */
  async #extract(pathspecs: readonly string[]): Promise<string[]> {
    const env = { GIT_INDEX_FILE: join(this.#folder, 'index') };
    await git(this.#top, ['read-tree', this.#id], { env });
    const input = await git(this.#top, ['ls-files', '-z', '--', ...pathspecs], { env });
    await git(this.#top, ['checkout-index', '--force', '-z', '--stdin', `--prefix=${this.#copyAt('')}/`], {
      env,
      input,
    });
    return input.split('\0').filter(Boolean);
  }
}

function foldersAbove(path: string): string[] {
  return path === '.' ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

async function noSuchRef(ref: string, top: string): Promise<CrdshiftError> {
  const isShallow = (await git(top, ['rev-parse', '--is-shallow-repository'])).trim() === 'true';
  const help = isShallow
    ? 'this is a shallow clone: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`'
    : 'run `git fetch`, and name a branch of the remote as in git:origin/main';
  return new CrdshiftError('bad-usage', `git has no commit ${JSON.stringify(ref)}`, { where: top, help });
}

function git(cwd: string, args: readonly string[], { env = {}, input = '' } = {}): Promise<string> {
  return new Promise((done, fail) => {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 1 << 28 };
    const child = execFile('git', args, options, (cause, stdout, stderr) => {
      if (!cause) return done(stdout);
      const help = 'run this in a clone, or give --against the old file';
      if (cause.code === 'ENOENT')
        return fail(new CrdshiftError('missing-tool', 'git is not on PATH', { help, cause }));
      fail(new CrdshiftError('bad-usage', `git failed: ${stderr.trim().split('\n')[0]}`, { where: cwd, help, cause }));
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}
