// Rewrites patches, selectors and paths, so that each does to the converted objects what it did to the old ones.
import { CrdshiftError } from '../../../errors.js';
import { fieldsOf, valueAt } from '../../../json/field.js';
import { equal, get, isList, isObject, type Json, type JsonObject } from '../../../json/value.js';
import { firstFew } from '../../../text/wording.js';
import type { ManifestConverter } from '../converter.js';
import { convertDocuments } from '../documents.js';
import { leftoverPatch } from '../leftovers.js';
import type { Report } from '../report.js';
import type { Entry } from '../repository/draft.js';
import { Builder, titleOf } from './build.js';
import { cannotRewrite, type Change } from './change.js';
import { rewriteFieldSpec, rewritePath } from './field-paths.js';
import { rewriteOperation } from './json-patch.js';
import type { FieldStep, Kustomization, PatchStep } from './kustomization.js';
import { headOf, rewriteMergePatch } from './merge-patch.js';
import { groupAndVersionOf, matcherOf, selectorOf, versionIn, type Resource } from './resource.js';

export class Rewriter {
  readonly #converter: ManifestConverter;
  readonly #report: Report;
  readonly #builder: Builder;
  /** A patch file may be named by many kustomizations. */
  readonly #done = new Set<Entry>();

  constructor(converter: ManifestConverter, report: Report) {
    this.#converter = converter;
    this.#report = report;
    this.#builder = new Builder(converter, report);
  }

  /** Edits the drafts of these kustomizations, and of the patches and settings that they name. */
  rewrite(kustomizations: readonly Kustomization[]): void {
    for (const each of kustomizations) if (!each.isComponent) this.#builder.build(each);
    for (const kustomization of kustomizations) {
      const steps = kustomization.steps.filter((step) => step.type !== 'metadata');
      for (const [index, step] of steps.entries()) {
        if (step.type === 'patch') this.#rewritePatch(step);
        else this.#rewritePaths(step, copiesWithinField(steps, index));
      }
      const obstacle = this.#builder.obstacles.get(kustomization);
      for (const configuration of kustomization.configurations) this.#rewriteFieldSpecs(configuration, obstacle);
    }
  }

  /** Whether a build has objects that stay in an old version. */
  leavesObjects(kustomization: Kustomization): boolean {
    return this.#builder.build(kustomization).some(({ isFrozen }) => isFrozen);
  }

  /** The objects that a patch in this kustomization could meet. For a component, that is any in sight. */
  patchableBy(kustomization: Kustomization): Resource[] {
    return kustomization.isComponent ? [...this.#builder.loaded.values()].flat() : this.#builder.build(kustomization);
  }

  #rewritePatch({ patch, target }: PatchStep): void {
    if (target) this.#rewriteSelector(target);
    const entries = isList(patch.value) ? patch.items : [patch];
    const changes = entries.flatMap((each) => this.#builder.changes.get(each) ?? []);
    if (!this.#builder.affected.has(patch) && changes.every(({ after, newAfter }) => after === newAfter)) {
      return this.#leavePatch(patch, target, changes);
    }
    patch.markHandled();
    target?.markHandled();
    this.#attempt(patch, () => {
      if (isObject(patch.value)) this.#rewriteMergePatch(patch, patch.value);
      else patch.set(patch.items.flatMap((operation) => this.#rewriteOperation(operation)));
    });
  }

  /** A patch that meets no converted object stays, apart from whole objects that are embedded in it. */
  #leavePatch(patch: Entry, target: Entry | undefined, changes: readonly Change[]): void {
    const { draft } = patch;
    const reason = 'it is a patch for an object that is not converted, or not in sight';
    const leftover = leftoverPatch(patch.value, target?.value, reason, this.#converter);
    const isForOthers = changes.length > 0 && changes.every(({ before }) => !this.#converter.isOld(before));
    if (leftover && !isForOthers) this.#report.add(patch.place, { leftover });
    if (!leftover && draft.isInline) {
      const findings = convertDocuments(draft.edits, this.#converter, {
        isHandled: ([index]) => index !== patch.path[0],
      });
      for (const finding of findings) this.#report.add(draft.placeOf(finding.path, finding.innerLine), finding);
    }
    if (leftover || draft.isInline) for (const entry of [patch, target]) entry?.markHandled();
  }

  #rewriteMergePatch(entry: Entry, patch: JsonObject): void {
    const changes = this.#builder.changes.get(entry) ?? [];
    const versions = new Set([...(this.#builder.versions.get(entry)?.values() ?? [])].flatMap((each) => [...each]));
    if (versions.size > 1) throw cannotRewrite('this patch is also used on an object that keeps its version', SPLIT);
    const result =
      patch.$patch === 'delete' ? { patch: headOf(patch), origins: undefined } : rewriteMergePatch(patch, changes);
    if (!result) throw this.#noCommonRewrite('patch', changes);
    const [group] = groupAndVersionOf(patch);
    const apiVersion = this.#converter.isOld(patch) ? { apiVersion: `${group}/${this.#converter.version}` } : {};
    entry.set({ ...result.patch, ...apiVersion }, result.origins);
  }

  #rewriteOperation(entry: Entry): readonly Json[] {
    const changes = this.#builder.changes.get(entry) ?? [];
    const operations = isObject(entry.value) ? rewriteOperation(entry.value, changes) : [];
    if (!operations) this.#report.add(entry.place, { problem: this.#noCommonRewrite('operation', changes) });
    return operations ?? [];
  }

  #noCommonRewrite(what: string, changes: readonly Change[]): CrdshiftError {
    const objects = firstFew([...new Set(changes.map(({ before }) => titleOf(before)))]);
    const uses = changes.length > 1 ? ` in all its ${changes.length} uses` : '';
    return cannotRewrite(`no one ${what} for ${this.#converter.version} does the same to ${objects}${uses}`, SPLIT);
  }

  #rewritePaths({ target, rejects, paths }: FieldStep, mayChangeValue: boolean): void {
    for (const selector of [target, ...rejects]) this.#rewriteSelector(selector);
    for (const path of paths) {
      const { text } = path;
      const uses = this.#builder.pathUses.get(path) ?? [];
      if (!text || uses.every(({ object, converted }) => object === converted)) continue;
      this.#attempt(path, () => path.set(rewritePath(text, uses, mayChangeValue)));
    }
  }

  /** Gives a selector the first of these that picks the same objects: its own version, the new one, or none. */
  #rewriteSelector(selector: Entry): void {
    const own = versionIn(selector);
    const versions = [...(this.#builder.versions.get(selector) ?? [])];
    if (versions.length) selector.markHandled();
    const picksTheSame = (version: string | undefined): boolean =>
      versions.every(([old, next]) => [...next].every((each) => matcherOf(own)(old) === matcherOf(version)(each)));
    if (picksTheSame(own)) return;
    this.#attempt(selector, () => {
      const version = picksTheSame(this.#converter.version) ? this.#converter.version : undefined;
      const [group] = groupAndVersionOf(selector.value);
      if (!picksTheSame(version) || (group && !version)) {
        const reason = 'this selector tells objects apart by their version, and would pick others afterwards';
        throw cannotRewrite(reason, 'select them by kind, name or label, or remove it if it picks nothing');
      }
      if (group) selector.get('apiVersion').set(`${group}/${version}`);
      else selector.get('version').set(version);
    });
  }

  /** A field spec holds for the overlays above its kustomization too, so any object in sight counts. */
  #rewriteFieldSpecs(configuration: Entry, obstacle: string | undefined): void {
    for (const [path, value] of fieldsOf(configuration.value ?? null)) {
      if (!this.#converter.oldVersions.some(({ kind }) => kind === get(value, 'kind'))) continue;
      const spec = configuration.at(path);
      if (obstacle)
        for (const entry of [spec, spec.get('path')]) this.#builder.unseenUses.set(entry, { selector: spec, obstacle });
      const resources = [...this.#builder.loaded.values()].flat().filter(selectorOf(spec));
      for (const resource of resources) this.#builder.noteVersion(spec, resource);
      this.#rewriteSelector(spec);
      const { text } = spec.get('path');
      const isVersion = matcherOf(versionIn(spec));
      const picked = resources.filter(({ object }) => isVersion(groupAndVersionOf(object)[1]));
      const maps = new Set(
        picked.map(({ object, isFrozen }) => (isFrozen ? undefined : this.#converter.mapOf(object))),
      );
      if (!text) continue;
      this.#attempt(spec.get('path'), () => {
        const [only = text, ...others] = new Set([...maps].map((map) => (map ? rewriteFieldSpec(text, map) : text)));
        if (others.length) throw cannotRewrite(`${text} is used on objects of several versions`, SPLIT);
        spec.get('path').set(only);
      });
    }
  }

  #attempt(entry: Entry, rewrite: () => void): void {
    if (this.#done.has(entry)) return;
    this.#done.add(entry);
    try {
      rewrite();
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      this.#report.add(entry.place, { problem: error });
    }
    this.#refuseIfUsedUnseen(entry);
  }

  /** Objects that are not in sight keep their version, so what is used on them may not change. */
  #refuseIfUsedUnseen(entry: Entry): void {
    const use = this.#builder.unseenUses.get(entry);
    if (!use || equal(valueAt(entry.draft.edits.documents, entry.path), entry.value)) return;
    const reason = `this has to change, and may also be used on objects that are not in sight and keep their version, since ${use.obstacle}`;
    const help = 'use a patch that names one object, and give each overlay its own copy';
    this.#report.add(use.selector.place, { problem: cannotRewrite(reason, help) });
  }
}

const SPLIT = 'give each object or overlay its own copy, and convert again';

/** Whether a step is part of a replacement that copies one field between objects of one kind. Both ends change alike. */
function copiesWithinField(steps: readonly (PatchStep | FieldStep)[], index: number): boolean {
  const start = steps.findLastIndex(({ type }, at) => at <= index && type !== 'write');
  const end = steps.findIndex(({ type }, at) => at > index && type !== 'write');
  const ends = steps.slice(start, end < 0 ? undefined : end).flatMap((step) => {
    return step.type === 'patch' ? [] : step.paths.map(({ text }) => `${step.target.get('kind').text} ${text}`);
  });
  return steps[start]?.type === 'read' && ends.length > 1 && new Set(ends).size === 1;
}
