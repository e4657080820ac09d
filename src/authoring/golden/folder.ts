// Reads a folder of golden files, and writes its results.
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { CrdshiftError, messageOf } from '../../errors.js';
import { withCleanup } from '../../files/cleanup.js';
import { GOLDEN_INPUT, GOLDEN_OUTPUT, GOLDEN_REFUSAL } from '../../files/golden-names.js';
import { ManifestFile } from '../../files/manifest.js';
import { findFiles, MANIFEST_NAME, replaceFiles } from '../../files/manifests.js';
import { readBytes } from '../../files/text.js';

export interface GoldenCase {
  /** The path of its files, up to the endings. */
  readonly stem: string;
  readonly input: ManifestFile;
  /** By version. */
  readonly outputs: Map<string, ManifestFile>;
}

export interface GoldenFolder {
  readonly cases: readonly GoldenCase[];
  readonly refused: readonly ManifestFile[];
  /** The files that belong to no case. */
  readonly strays: readonly string[];
}

export async function readGoldenFolder(dir: string): Promise<GoldenFolder> {
  const paths = await findFiles(dir, MANIFEST_NAME, { recursive: true });
  if (paths.includes(dir)) {
    const help = 'name the folder that holds it';
    throw new CrdshiftError('bad-usage', 'golden files are read by the folder, and this is a file', {
      where: dir,
      help,
    });
  }
  const read = async (path: string): Promise<ManifestFile> => new ManifestFile(path, await readBytes(path));
  const cases = new Map<string, GoldenCase>();
  const refused: ManifestFile[] = [];
  const strays: string[] = [];
  for (const path of paths) {
    const stem = GOLDEN_INPUT.exec(path)?.groups?.stem;
    if (stem !== undefined) cases.set(stem, { stem, input: await read(path), outputs: new Map() });
  }
  for (const path of paths.filter((each) => !GOLDEN_INPUT.test(each))) {
    const { stem = '', version = '' } = GOLDEN_OUTPUT.exec(path)?.groups ?? {};
    if (cases.has(stem)) cases.get(stem)!.outputs.set(version, await read(path));
    else if (GOLDEN_REFUSAL.test(path)) refused.push(await read(path));
    else strays.push(path);
  }
  if (cases.size || refused.length) return { cases: [...cases.values()], refused, strays };
  const help = 'save a manifest there as NAME.in.yaml, and run `crdshift check --golden DIR --update`';
  throw new CrdshiftError('bad-usage', 'the folder has no golden case', { where: dir, help });
}

export interface GoldenResult {
  readonly path: string;
  readonly text: string;
  /** The file that it replaces. */
  readonly old: ManifestFile | undefined;
}

/** Writes all of them or none. The new files come first, since they are the easier to take back. */
export async function writeResults(results: readonly GoldenResult[]): Promise<void> {
  const created = new Set<string>();

  function create({ path, text }: GoldenResult): void {
    try {
      closeSync(openSync(path, 'wx'));
      created.add(path);
      writeFileSync(path, text);
    } catch (cause) {
      const help = "check the folder's permissions and the free space, and run it again";
      throw new CrdshiftError('unwritable-file', `cannot write the file: ${messageOf(cause)}`, {
        where: path,
        help,
        cause,
      });
    }
  }

  async function writeAll(): Promise<void> {
    results.filter(({ old }) => !old).forEach(create);
    await replaceFiles(
      new Map(results.flatMap(({ path, text, old }) => (old ? [[path, old.encode(text)] as const] : []))),
    );
    created.clear();
  }

  await withCleanup(writeAll, () => created.forEach((path) => rmSync(path, { force: true })));
}
