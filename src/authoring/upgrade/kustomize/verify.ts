// Has the real kustomize build each overlay before and after the change, and compares the results.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { dirname, join, parse, relative } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../../errors.js';
import { formatField } from '../../../json/field.js';
import { get, isObject, mapMembers, type JsonObject } from '../../../json/value.js';
import { counted, firstFew, printable } from '../../../text/wording.js';
import { parseYamlDocuments } from '../../../yaml/text.js';
import type { ManifestConverter } from '../converter.js';
import { convertDocuments } from '../documents.js';
import { differingLeaves, withoutNulls } from '../fields/paths.js';
import type { Report } from '../report.js';
import { Edits } from '../repository/edits.js';
import type { SourceFile } from '../repository/source-file.js';
import { titleOf } from './build.js';
import { cannotRewrite } from './change.js';
import { closureOf, transforms, type Kustomization } from './kustomization.js';
import { groupAndVersionOf, idOf } from './resource.js';

export interface Verification {
  readonly converter: ManifestConverter;
  readonly report: Report;
  /** The new content of each file that changes. */
  readonly contents: ReadonlyMap<SourceFile, Buffer>;
  readonly leavesObjects: (kustomization: Kustomization) => boolean;
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
}

type Command = readonly [program: string, verb: string];

const COMMANDS: readonly Command[] = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
];
/** What a generator appends to a name. It changes with an object that is embedded in the data. */
const CONTENT_HASH = /-[2456789bcdfghkmt]{10}\b/g;

/** The kustomizations that read one of these files, themselves or through what they include. */
export function affectedBy(all: readonly Kustomization[], contents: Verification['contents']): Kustomization[] {
  const readsOne = ({ files }: Kustomization): boolean => [...files].some((file) => contents.has(file));
  return all.filter((each) => !each.isComponent && closureOf(each).some(readsOne));
}

export async function verify(affected: readonly Kustomization[], verification: Verification): Promise<void> {
  const { report, contents, onProgress } = verification;
  // A base that only lists resources is covered by the overlays that include it.
  const included = new Set(affected.flatMap(({ bases }) => bases));
  const queue = affected.filter((each) => {
    const [obstacle] = closureOf(each).flatMap(({ obstacles }) => obstacles);
    if (obstacle) report.notes.add(`${each.source.path}: not verified: ${obstacle}`);
    return !obstacle && (transforms(each) || !included.has(each));
  });
  if (!queue.length) return;
  const command = await findCommand();
  if (!command) {
    report.notes.add(`Not verified: ${counted(queue.length, 'kustomization')}. Neither kustomize nor kubectl is on PATH.`);
    return;
  }

  const stage = mkdtempSync(join(tmpdir(), 'crdshift-'));
  const staged = (path: string): string => join(stage, relative(parse(path).root, path));
  const pending = queue.values();
  const verdicts = new Map<Kustomization, Awaited<ReturnType<typeof compare>>>();
  const work = async (): Promise<void> => {
    for (const each of pending) {
      verdicts.set(each, await compare(command, each, staged(each.folder), verification));
      onProgress?.(verdicts.size, queue.length);
    }
  };
  try {
    copyFiles(new Set(queue.flatMap(closureOf)), contents, staged);
    await Promise.all(Array.from({ length: availableParallelism() }, work));
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
  for (const each of queue) {
    const { fault, unverified } = verdicts.get(each) ?? {};
    const help = 'change what sets these fields so that a patch does it, and convert again';
    if (unverified) report.notes.add(`${each.source.path}: not verified: ${unverified}`);
    if (fault) report.add(each.settings.place, { problem: cannotRewrite(fault.replaceAll(stage, ''), help) });
  }
  const verified = [...verdicts.values()].filter(({ unverified }) => !unverified).length;
  if (verified) report.notes.add(`Verified ${counted(verified, 'kustomization')} with ${command.join(' ')}.`);
}

async function findCommand(): Promise<Command | undefined> {
  for (const command of COMMANDS) if (!((await run(command, ['--help'])) instanceof Error)) return command;
  return undefined;
}

/** Plugins and Helm stay off, as they are by default. Remote parts were ruled out, and Git is barred as well. */
async function run([program, verb]: Command, args: readonly string[]): Promise<string | Error> {
  const options = { env: { ...process.env, GIT_ALLOW_PROTOCOL: 'none' }, maxBuffer: Infinity };
  try {
    return (await promisify(execFile)(program, [verb, ...args], options)).stdout;
  } catch (error) {
    const lines = ((error as { stderr?: string }).stderr || messageOf(error)).split('\n');
    return new Error(printable(lines.find((line) => /^error/i.test(line)) ?? lines[0] ?? '').slice(0, 500));
  }
}

function copyFiles(
  kustomizations: ReadonlySet<Kustomization>,
  contents: Verification['contents'],
  staged: (path: string) => string,
): void {
  const prepared = (path: string): string => {
    mkdirSync(dirname(staged(path)), { recursive: true });
    return staged(path);
  };
  for (const file of new Set([...kustomizations].flatMap(({ files }) => [...files]))) {
    writeFileSync(prepared(file.real), contents.get(file) ?? file.bytes);
  }
  for (const [link, target] of new Map([...kustomizations].flatMap(({ links }) => [...links]))) {
    symlinkSync(staged(target), prepared(link));
  }
}

async function compare(
  command: Command,
  kustomization: Kustomization,
  stagedFolder: string,
  { converter, leavesObjects }: Verification,
): Promise<{ fault?: string; unverified?: string }> {
  const build = (folder: string): Promise<string | Error> => run(command, ['--load-restrictor=LoadRestrictionsNone', folder]);
  const before = await build(kustomization.folder);
  if (before instanceof Error) return { unverified: `it did not build before the change: ${before.message}` };
  const after = await build(stagedFolder);
  if (after instanceof Error) return { fault: `it would no longer build: ${after.message}` };

  // Most documents are of other kinds and come out letter for letter the same, so they are not parsed.
  const [old = [], next = []] = [before, after].map((text) => text.replace(CONTENT_HASH, '').split(/^---\n/m));
  const mayStay = (text: string): boolean => !converter.namesGroup(text) || leavesObjects(kustomization);
  const inNext = new Set(next);
  const same = new Set(old.filter((text) => inNext.has(text) && mayStay(text)));
  const objectsOf = (texts: readonly string[]): JsonObject[] =>
    texts.flatMap((text) => (same.has(text) ? [] : parseYamlDocuments(text).filter(isObject)));
  const wanted = byIdentity(objectsOf(old).map((object) => convert(object, converter)));
  // An embedded object that stays as it is, in a Secret for one, is no difference.
  const got = byIdentity(objectsOf(next).map((each) => (converter.isOld(each) ? each : convert(each, converter))));
  for (const [id, object] of new Map([...wanted, ...got])) {
    if (!wanted.has(id) || !got.has(id)) return { fault: `it would ${got.has(id) ? 'gain' : 'lose'} ${titleOf(object)}` };
    const fields = differingLeaves(wanted.get(id), got.get(id)).map(formatField);
    if (fields.length) return { fault: `it would build ${titleOf(object)} with other values in ${firstFew(fields)}` };
  }
  return {};
}

function convert(object: JsonObject, converter: ManifestConverter): JsonObject {
  const encoded = object.kind === 'Secret' && get(object, 'data');
  const data = isObject(encoded) && mapMembers(encoded, (value) => Buffer.from(`${value as string}`, 'base64').toString());
  const edits = new Edits([data ? { ...object, data } : object]);
  convertDocuments(edits, converter);
  return edits.documents[0] as JsonObject;
}

function byIdentity(objects: readonly JsonObject[]): Map<string, JsonObject> {
  const keyOf = (object: JsonObject): string => JSON.stringify([groupAndVersionOf(object)[0], object.kind, idOf(object)]);
  return new Map(objects.map((object) => [keyOf(object), withoutNulls(object) as JsonObject]));
}
