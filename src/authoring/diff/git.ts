// Copies files of a commit into a temporary folder. It changes neither the working tree nor the repository's index.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, readlink, realpath, rm, stat, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { CrdshiftError } from '../../errors.js';

/** What a config can import or read. */
const SOURCE_FILES = ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs', 'json', 'yaml', 'yml', 'pb', 'txt', 'csv'].map(
  (end) => `*.${end}`,
);
const OTHER_PEOPLES_FILES = [':(exclude,glob)**/vendor/**', ':(exclude,glob)**/node_modules/**'];
const MANIFEST = /\.(ya?ml|json|pb)$/i;
const USUAL_CONFIG = /(^|\/)crdshift\.config\.(m?[jt]s|ya?ml)$/;
/** With these, writing an index of our own adds no file to .git, runs no hook, and leaves no file out. */
const PLAIN_INDEX = ['splitIndex=false', 'fsmonitor=', 'hooksPath=/dev/null', 'sparseCheckout=false'].flatMap(
  (setting) => ['-c', `core.${setting}`],
);
const LINK_MODE = '120000';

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
    return new Commit(ref, id.trim(), top, await mkdtemp(join(await realpath(tmpdir()), 'crdshift-diff-')));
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
    const { lostLinks } = await this.#extract([`:(literal)${inside}`]);
    const lost = lostLinks.find((link) => link === inside || (dirname(link) === inside && MANIFEST.test(link)));
    if (lost !== undefined) {
      throw new CrdshiftError('unreadable-file', 'this is a symbolic link to something that the commit does not have', {
        where: `${this.#ref}:${lost}`,
        help: 'give --against the old file',
      });
    }
    const copy = this.#copyAt(inside);
    return existsSync(copy) ? copy : undefined;
  }

  /**
   * The same for a config, with all the files that it may load, and the working tree's packages. If the commit has none
   * there, these are the configs of the usual name that the working tree no longer has.
   */
  async copiesOfConfig(path: string): Promise<string[]> {
    const inside = await this.#inRepository(path);
    const { files: sources } = await this.#extract([...SOURCE_FILES, ...OTHER_PEOPLES_FILES]);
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
    const args = ['grep', '--no-color', '-l', '-z', '-F', '-e', name, this.#id, '--', '*.yaml', '*.yml', '*.json'];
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

  /** A link is not resolved if it is in the repository, since it may have led elsewhere in the commit. */
  async #inRepository(path: string): Promise<string> {
    const itself = join(await realpath(dirname(resolve(path))), basename(resolve(path)));
    const inside = pathWithin(this.#top, itself) ?? pathWithin(this.#top, await realpath(path));
    if (inside !== undefined) return inside;
    throw new CrdshiftError('bad-usage', `the file is outside the repository ${this.#top}`, {
      where: path,
      help: 'give --against the old file',
    });
  }

  /**
   * Copies these files, and what the links among them lead to. A link that leads out of the commit would show today's
   * files as the old ones, so it is left out. All paths are those in the repository.
   */
  async #extract(pathspecs: readonly string[]): Promise<{ files: string[]; lostLinks: string[] }> {
    const { files, links } = await this.#checkOut(pathspecs);
    // The loop also visits the links that it adds.
    const allLinks = new Set(links);
    for (const link of allLinks) {
      const copy = this.#copyAt(link);
      const target = await readlink(copy).catch(() => undefined);
      const inside = target && pathWithin(this.#copyAt(''), resolve(dirname(copy), target));
      if (inside) for (const next of (await this.#checkOut([`:(literal)${inside}`])).links) allLinks.add(next);
    }

    const lostLinks: string[] = [];
    for (const link of allLinks) {
      const real = await realpath(this.#copyAt(link)).catch(() => undefined);
      if (real && pathWithin(this.#copyAt(''), real)) continue;
      await rm(this.#copyAt(link), { force: true });
      lostLinks.push(link);
    }
    return { files: files.filter((file) => !lostLinks.includes(file)), lostLinks };
  }

  async #checkOut(pathspecs: readonly string[]): Promise<{ files: string[]; links: string[] }> {
    const env = { GIT_INDEX_FILE: join(this.#folder, 'index') };
    const run = (args: string[], input = ''): Promise<string> =>
      git(this.#top, [...PLAIN_INDEX, ...args], { env, input });
    if (!existsSync(env.GIT_INDEX_FILE)) await run(['read-tree', this.#id]);
    // Each entry is `MODE HASH STAGE\tPATH`.
    const entries = (await run(['ls-files', '--stage', '-z', '--', ...pathspecs])).split('\0').filter(Boolean);
    const pathOf = (entry: string): string => entry.slice(entry.indexOf('\t') + 1);
    const files = entries.map(pathOf);
    await run(['checkout-index', '--force', '-z', '--stdin', `--prefix=${this.#copyAt('')}/`], files.join('\0'));
    return { files, links: entries.filter((entry) => entry.startsWith(LINK_MODE)).map(pathOf) };
  }
}

/** The path relative to the folder, or `undefined` if it lies outside. */
function pathWithin(folder: string, path: string): string | undefined {
  const inside = relative(folder, path) || '.';
  return inside.split(sep)[0] === '..' || isAbsolute(inside) ? undefined : inside;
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
