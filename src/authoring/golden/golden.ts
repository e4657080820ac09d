// Holds a conversion to results that a person has read. No law can tell whether a rule means the right thing.
import { basename } from 'node:path';
import type { CompiledConversion } from '../../convert/compiled.js';
import { versionNameOf } from '../../convert/error.js';
import type { CrdshiftError } from '../../errors.js';
import type { ManifestFile } from '../../files/manifest.js';
import { objectsIn } from '../../files/manifests.js';
import type { FieldPath } from '../../json/field.js';
import type { JsonObject } from '../../json/value.js';
import { conform } from '../../schema/conform.js';
import { bodyOf } from '../../steps/body.js';
import { counted } from '../../text/wording.js';
import { stringifyYaml } from '../../yaml/text.js';
import { locationOf } from '../annotations.js';
import type { Finding } from '../check/finding.js';
import { spellField } from '../field-diff.js';
import { isOfKind, nearMiss } from '../recognition.js';
import { ManifestConverter } from '../upgrade/converter.js';
import { changesBetween } from './changes.js';
import { readGoldenFolder, writeResults, type GoldenCase, type GoldenResult } from './folder.js';

export interface GoldenSummary {
  /** How many results and refusals were checked. */
  readonly checked: number;
  /** The files that `update` wrote, because they were missing or differed. */
  readonly written: readonly string[];
}

export interface GoldenReport extends GoldenSummary {
  readonly findings: ReadonlyMap<CompiledConversion, readonly Finding[]>;
}

/** An object of one of the config's kinds. Those of other kinds are passed over. */
interface Item {
  readonly object: JsonObject;
  readonly compiled: CompiledConversion;
  /** Where it lies in its file. */
  readonly path: FieldPath;
}

interface Fault extends Pick<Finding, 'message' | 'help' | 'diff'> {
  readonly file: string;
  readonly line?: number;
  /** The first object of the case. */
  readonly item?: Item | undefined;
  readonly to?: string;
  readonly isWarning?: boolean;
}

export async function checkGolden(
  conversions: readonly CompiledConversion[],
  dir: string,
  updates: boolean,
): Promise<GoldenReport> {
  const { cases, refused, strays } = await readGoldenFolder(dir);
  const run = new GoldenRun(conversions, updates);
  for (const each of cases) run.checkCase(each);
  for (const file of refused) run.checkRefusal(file);
  for (const file of strays) {
    const help =
      'name it CASE.in.yaml or CASE.refused.yaml, or CASE.VERSION.out.yaml beside its CASE.in.yaml; or remove it';
    run.note({ file, message: 'belongs to no case, so nothing checks it', help });
  }
  await writeResults(run.results);
  return { checked: run.checked, written: run.results.map(({ path }) => path), findings: run.findings };
}

class GoldenRun {
  checked = 0;
  readonly results: GoldenResult[] = [];
  readonly findings = new Map<CompiledConversion, Finding[]>();
  readonly #conversions: readonly CompiledConversion[];
  readonly #updates: boolean;
  readonly #converters = new Map<string, ManifestConverter>();

  constructor(conversions: readonly CompiledConversion[], updates: boolean) {
    this.#conversions = conversions;
    this.#updates = updates;
  }

  checkCase({ stem, input, outputs }: GoldenCase): void {
    const items = this.#inputsIn(input);
    const [item] = items;
    if (!item) return;
    const versions = new Set([...outputs.keys(), ...(this.#updates ? otherServedVersions(items) : [])]);
    if (!versions.size) {
      this.note({
        file: input.path,
        item,
        message: 'has no result to compare with',
        help: 'run with --update, and read what it writes',
      });
    }
    const hasResult = (): boolean =>
      outputs.size > 0 || [...versions].some((to) => !this.#convert(items, to, 'keep').problem);
    for (const to of versions) {
      const old = outputs.get(to);
      const path = `${stem}.${to}.out.yaml`;
      if (!items.some(({ compiled }) => compiled.shapes.has(to))) {
        const help = `remove it, or name it after one of ${[...item.compiled.shapes.keys()].join(', ')}`;
        this.note({ file: path, item, to, message: 'is for a version that the CRD lacks', help });
        continue;
      }
      const { objects, problem } = this.#convert(items, to, 'keep');
      if (problem) {
        // A case may well use a value that only some of the versions allow.
        const isWarning = !old && hasResult();
        const help = `correct the steps or the case; if this is meant, name it ${basename(stem)}.refused.yaml`;
        this.note({ file: input.path, item, to, isWarning, message: `does not convert: ${problem.message}`, help });
        continue;
      }
      this.checked++;
      const mismatch = old && this.#compare(old, objects);
      if (old && !mismatch) continue;
      if (this.#updates)
        this.results.push({ path, old, text: objects.map((each) => stringifyYaml(each)).join('---\n') });
      else this.note({ ...mismatch!, item, to });
    }
  }

  checkRefusal(file: ManifestFile): void {
    const items = this.#inputsIn(file);
    if (!items.length) return;
    for (const item of items) {
      const unknown = findUnknownField(item);
      if (!unknown) continue;
      const message = `has ${spellField(unknown)}, which ${versionNameOf(item.object)} lacks, so a refusal proves nothing`;
      const line = file.lineOf([...item.path, ...unknown]);
      return this.note({ file: file.path, line, item, message, help: 'correct its spelling, or remove it' });
    }
    this.checked++;
    if (otherServedVersions(items).some((to) => this.#convert(items, to, undefined).problem)) return;
    const help = 'correct the steps; or name it CASE.in.yaml, and run with --update';
    this.note({
      file: file.path,
      item: items[0],
      message: 'should be refused, but converts to every other version',
      help,
    });
  }

  note({ file, line = 1, item, to = 'any', isWarning, message, ...details }: Fault): void {
    const compiled = item?.compiled ?? this.#conversions[0]!;
    const finding: Finding = {
      severity: isWarning ? 'warning' : 'error',
      code: 'golden',
      id: 'golden',
      field: '',
      message: `${basename(file)} ${message}`,
      ...details,
      from: item ? versionNameOf(item.object) : 'any',
      to,
      location: locationOf({ file, line })!,
    };
    this.findings.set(compiled, [...(this.findings.get(compiled) ?? []), finding]);
  }

  #itemsIn(file: ManifestFile): Item[] {
    return objectsIn(file.values).flatMap(([path, object]) => {
      const compiled = this.#conversions.find((each) => isOfKind(object, each));
      return compiled ? { object, compiled, path } : [];
    });
  }

  /** None if the file is at fault. A refusal that comes from a typo would prove nothing. */
  #inputsIn(file: ManifestFile): Item[] {
    const items = this.#itemsIn(file);
    const [typo] = objectsIn(file.values).flatMap(([, object]) => nearMiss(object, this.#conversions) ?? []);
    const unknown = items.find(({ object, compiled }) => !compiled.knows(versionNameOf(object)));
    if (items.length && !typo && !unknown) return items;
    const message = unknown
      ? 'has an object of an unknown version'
      : `has ${typo ? 'an object of another kind' : 'no object that the config converts'}`;
    this.note({ file: file.path, item: unknown, message, help: typo ?? 'correct its apiVersion and kind' });
    return [];
  }

  #convert(
    items: readonly Item[],
    to: string,
    remainder: 'keep' | undefined,
  ): { objects: JsonObject[]; problem: CrdshiftError | undefined } {
    const key = `${to} ${remainder}`;
    const converter = this.#converters.get(key) ?? new ManifestConverter(this.#conversions, { to, remainder });
    this.#converters.set(key, converter);
    const verdicts = items.map(({ object }) =>
      converter.isOld(object) ? converter.convert(object) : { object, problems: [] },
    );
    return {
      objects: verdicts.flatMap(({ object }) => (object ? [object] : [])),
      problem: verdicts.flatMap(({ problems }) => problems)[0],
    };
  }

  #compare(file: ManifestFile, objects: readonly JsonObject[]): Fault | undefined {
    const expected = this.#itemsIn(file);
    const help = 'correct the steps or, if the result is right, run with --update';
    if (expected.length !== objects.length) {
      return {
        file: file.path,
        message: `has ${counted(expected.length, 'object')} of the config's kinds, and the result has ${objects.length}`,
        help,
      };
    }
    const changed = expected
      .map(({ object, path, compiled }, index) => ({
        path,
        index,
        changes: changesBetween(object, objects[index]!, compiled.annotations),
      }))
      .filter(({ changes }) => changes.length);
    const [first] = changed;
    if (!first) return undefined;
    const lines = changed.flatMap(({ index, changes }) => [
      ...(objects.length > 1 ? [`object ${index + 1}:`] : []),
      ...changes.map(({ line }) => line),
    ]);
    const line = file.lineOf([...first.path, ...first.changes[0]!.path]);
    return { file: file.path, line, message: '(-) differs from the result (+)', help, diff: lines.join('\n') };
  }
}

/** `convert` refuses such a field as a loss, whatever the steps do. */
function findUnknownField({ object, compiled }: Item): FieldPath | undefined {
  let found: FieldPath | undefined;
  const keepUnknown = (path: FieldPath): boolean => {
    found ??= [...path];
    return true;
  };
  conform(bodyOf(object), compiled.shapeOf(versionNameOf(object)), { keepUnknown, keepMistyped: () => true });
  return found;
}

function otherServedVersions(items: readonly Item[]): string[] {
  const names = items.flatMap(({ object, compiled }) =>
    compiled.crd.spec.versions
      .filter(({ name, served }) => served && name !== versionNameOf(object))
      .map(({ name }) => name),
  );
  return [...new Set(names)];
}
