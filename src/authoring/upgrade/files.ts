// One run of `convert`: kustomizations first, since they say which files are patches, and then every other file.
import { basename, dirname, sep } from 'node:path';
import type { CompiledConversion } from '../../convert/compiled.js';
import { CrdshiftError, throwIfAny } from '../../errors.js';
import { MANIFEST_NAME, STDIN } from '../../files/manifests.js';
import { TextFile } from '../../files/text-file.js';
import { fieldsOf, valueAt } from '../../json/field.js';
import { equal, type Json, type JsonObject } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { ManifestConverter, type ConverterOptions } from './converter.js';
import { convertDocuments, whyUnreadable, type DocumentOptions } from './documents.js';
import { differingLeaves } from './fields/paths.js';
import { cannotRewrite } from './kustomize/change.js';
import { KustomizationReader, type Kustomization } from './kustomize/kustomization.js';
import { Rewriter } from './kustomize/rewrite.js';
import { StrayPatches } from './kustomize/stray-patches.js';
import { affectedBy, verify } from './kustomize/verify.js';
import { leftoverObject } from './leftovers.js';
import { convertMarkdown } from './markdown.js';
import { findMentions } from './mentions.js';
import { Report } from './report.js';
import type { Draft } from './repository/draft.js';
import { Edits } from './repository/edits.js';
import { KUSTOMIZATION_NAMES, PAGE_NAME, Repository, type GivenFile } from './repository/repository.js';
import type { SourceFile } from './repository/source-file.js';

export interface ConvertOptions extends ConverterOptions {
  /** What the caller does with the result. `print` parses every manifest, and `write` verifies kustomizations. */
  readonly mode: 'print' | 'check' | 'write';
  readonly stdin?: Buffer | undefined;
  readonly onProgress?: (done: number, total: number) => void;
}

export interface ConvertedFile {
  readonly file: TextFile;
  /** Its documents. A page has none. */
  readonly values: readonly Json[] | undefined;
  readonly text: string;
  /** How many of its objects, patches and paths changed. */
  readonly converted: number;
}

export interface ConvertResult extends Pick<Report, 'leftovers'> {
  readonly files: readonly ConvertedFile[];
  readonly notes: readonly string[];
}

interface Run {
  readonly converter: ManifestConverter;
  readonly report: Report;
  readonly mode: ConvertOptions['mode'];
}

/** Converts what lies under the paths, or throws every reason why not. It writes nothing. */
export async function convertPaths(
  paths: readonly string[],
  conversions: readonly CompiledConversion[],
  options: ConvertOptions,
): Promise<ConvertResult> {
  const { mode, stdin, onProgress } = options;
  const converter = new ManifestConverter(conversions, options);
  const report = new Report();
  const run = { converter, report, mode };
  const isWanted = (text: string): boolean => converter.namesGroup(text);
  const repository = new Repository(paths, { stdin, isWriting: mode === 'write', isWanted });
  const kustomizations = readKustomizations(repository, run);
  const rewriter = new Rewriter(converter, report);
  rewriter.rewrite(kustomizations);

  const strays = new StrayPatches(kustomizations, converter, (each) => rewriter.patchableBy(each));
  const given = new Set(repository.given.map(({ source }) => source));
  const used = new Set(kustomizations.flatMap(({ files }) => [...files]));
  const reached = repository.files.filter((source) => !given.has(source)).map((source) => ({ source, isNamed: false }));
  const results = new Map<SourceFile, ConvertedFile>();
  for (const file of [...repository.given, ...(mode === 'print' ? [] : reached)]) {
    const { source } = file;
    const isInScope = given.has(source) || repository.contains(source.real);
    const result = isInScope ? convertFile(file, used.has(source), strays, run) : refuseEdits(source, run);
    if (result) results.set(source, result);
  }
  // Of a file that was not given, only an edit matters, and printing makes none.
  const shown = new Set([...given, ...results.keys()].map(({ path }) => path));
  const throwProblems = (): void =>
    throwIfAny(report.problems.filter(({ file }) => mode === 'write' || shown.has(file)).map(({ error }) => error));
  throwProblems();

  if (mode === 'write') {
    const changed = [...results].filter(([, { converted }]) => converted);
    const contents = new Map(changed.map(([source, { file, text }]) => [source, file.encode(text)]));
    const affected = affectedBy(kustomizations, contents);
    const leavesObjects = (each: Kustomization): boolean => rewriter.leavesObjects(each);
    await verify(affected, { converter, report, contents, leavesObjects, onProgress });
    throwProblems();
    if (affected.length) {
      report.notes.add(
        `Overlays outside ${firstFew(paths)} were not seen. Any that patch these objects need converting too.`,
      );
    }
  }
  const leftovers = report.leftovers.filter(({ file }) => shown.has(file));
  return { files: [...results.values()], notes: [...repository.notes, ...report.notes], leftovers };
}

/** Those under the given paths, those that they include, and those above that name a given file. */
function readKustomizations(repository: Repository, { converter, report }: Run): Kustomization[] {
  const sources = repository.given.map(({ source }) => source).filter(({ real }) => real !== STDIN);
  const concerned = sources.filter(({ text }) => converter.mayConcern(text));
  const own = sources.filter(({ path }) => KUSTOMIZATION_NAMES.includes(basename(path)));
  const reader = new KustomizationReader(repository);
  for (const folder of [...repository.kustomizationFolders, ...repository.foldersAbove()]) reader.read(folder);
  for (const [source, error] of reader.unreadable) {
    const isAboveOurs =
      own.includes(source) && concerned.some(({ real }) => real.startsWith(dirname(source.real) + sep));
    if (!isAboveOurs && !converter.mayConcern(source.text)) continue;
    const line = Number(/(?:line |:)(\d+)(?:, column \d+)?$/.exec(error.where ?? '')?.[1] ?? 1);
    const reason = `kustomize needs this file, and it cannot be rewritten: ${whyUnreadable(source.text, error)}`;
    report.add({ file: source.path, line }, { problem: cannotRewrite(reason, 'fix it, or convert paths without it') });
  }
  return reader.all;
}

function convertFile(
  { source, isNamed }: GivenFile,
  isUsed: boolean,
  strays: StrayPatches,
  run: Run,
): ConvertedFile | undefined {
  const { converter, report, mode } = run;
  const list = (reason: string): number => {
    const mentions = findMentions(source.text, reason, converter);
    for (const { line, leftover } of mentions) report.add({ file: source.path, line }, { leftover });
    return mentions.length;
  };
  const isPage = PAGE_NAME.test(source.path);
  const isPrinted = mode === 'print' && (isNamed || !isPage);
  const mayConcern = converter.mayConcern(source.text) || (!isPage && hasTargetedPatch(source.text));
  if (!isPrinted && !source.isParsed && !mayConcern) return undefined;
  if (!isPage && !isNamed && !isUsed && !MANIFEST_NAME.test(source.path))
    return void list('it is not a YAML or JSON file');
  if (isPage && source.lock) return void list(source.lock);

  const parsed = isPage ? readPage(source) : source.parse();
  if (parsed instanceof CrdshiftError) {
    const listed = source.real === STDIN ? 0 : list(whyUnreadable(source.text, parsed));
    // Printing would leave out a file that was asked for.
    if (!listed && isNamed && mode === 'print') throw parsed;
    return undefined;
  }
  if (parsed instanceof TextFile) {
    const { text, count, findings } = convertMarkdown(parsed.text, converter);
    for (const finding of findings) report.add({ file: source.path, line: finding.line }, finding);
    return { file: parsed, values: undefined, text, converted: count };
  }
  const signOfPatch = isUsed || isNamed ? undefined : (object: JsonObject) => strays.signOf(object, source.real);
  return convertManifests(source, parsed, signOfPatch, run);
}

/** Such a patch may select our objects by name or label, in a file that names neither their kind nor their group. */
function hasTargetedPatch(text: string): boolean {
  return /\btarget["']?\s*:/.test(text) && /\bpatch["']?\s*:/.test(text);
}

function readPage({ path, bytes }: SourceFile): TextFile | CrdshiftError {
  try {
    return new TextFile(path, bytes);
  } catch (error) {
    if (error instanceof CrdshiftError) return error;
    throw error;
  }
}

function convertManifests(
  source: SourceFile,
  draft: Draft,
  signOfPatch: DocumentOptions['signOfPatch'],
  run: Run,
): ConvertedFile {
  const { converter, report } = run;
  const { file } = draft;
  const edits = source.lock ? new Edits(file.values) : draft.edits;
  const findings = convertDocuments(edits, converter, { isHandled: (path) => draft.isHandled(path), signOfPatch });
  for (const finding of findings) {
    if (finding.leftover || !source.lock) report.add(draft.placeOf(finding.path, finding.innerLine), finding);
  }
  if (source.lock) {
    refuseEdits(source, run);
    for (const [path, value] of fieldsOf(file.values)) {
      const isText = typeof value === 'string' && !equal(value, valueAt(edits.documents, path));
      if (!isText || (path.at(-1) !== 'apiVersion' && !converter.namesGroup(value))) continue;
      const leftover = leftoverObject(valueAt(file.values, path.slice(0, -1)) ?? null, source.lock, converter);
      report.add(draft.placeOf(path), { leftover });
    }
    return { file, values: file.values, text: file.text, converted: 0 };
  }
  const { text, warnings } = draft.finish();
  for (const warning of warnings) report.notes.add(`${file.path}: ${warning}`);
  return { file, values: edits.documents, text, converted: edits.count };
}

/** Stops the run if a patch or a kustomization has to change, and may not. */
function refuseEdits(source: SourceFile, { report }: Run): undefined {
  const draft = source.isParsed && source.lock ? source.parse() : undefined;
  if (!draft || draft instanceof CrdshiftError) return;
  draft.finish();
  if (!draft.edits.count) return;
  const [path = []] = differingLeaves(draft.file.values, draft.edits.documents);
  const reason = `this has to change with the objects that it is used on, but ${source.lock}`;
  const help = 'give convert a folder that holds the whole kustomize tree, and make its files writable';
  report.add(draft.placeOf(path), { problem: cannotRewrite(reason, help) });
}
