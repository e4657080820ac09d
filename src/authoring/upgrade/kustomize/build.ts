// Follows the objects of the config's groups through each build, to learn what every patch and path is used on.
import { CrdshiftError } from '../../../errors.js';
import { objectsIn } from '../../../files/manifests.js';
import { valueAt } from '../../../json/field.js';
import { isList, isObject, type Json, type JsonObject } from '../../../json/value.js';
import type { ManifestConverter } from '../converter.js';
import { convertDocuments, type PlacedFinding } from '../documents.js';
import { withField } from '../fields/paths.js';
import type { Report } from '../report.js';
import type { Entry } from '../repository/draft.js';
import { Edits } from '../repository/edits.js';
import type { SourceFile } from '../repository/source-file.js';
import { cannotRewrite, type Change } from './change.js';
import { withReplaced, type PathUse } from './field-paths.js';
import { applyOperation } from './json-patch.js';
import { closureOf, type FieldStep, type Kustomization, type PatchStep, type Step } from './kustomization.js';
import { applyMergePatch } from './merge-patch.js';
import {
  groupAndVersionOf,
  idOf,
  isNamedBy,
  matcherOf,
  selectorOf,
  versionIn,
  withSettings,
  withObject,
  type Resource,
} from './resource.js';

/** For a selector: the versions of the objects that it could pick, each with what they become. */
export type VersionChanges = Map<string, Set<string>>;

/** A selector or a patch that may meet objects which are not in sight, and why they are not. */
export interface UnseenUse {
  readonly selector: Entry;
  readonly obstacle: string;
}

export class Builder {
  /** By merge patch, and by JSON patch operation. */
  readonly changes = new Map<Entry, Change[]>();
  readonly pathUses = new Map<Entry, PathUse[]>();
  /** By selector, and by merge patch that has none. */
  readonly versions = new Map<Entry, VersionChanges>();
  /** The patches that are applied to an object that changes. */
  readonly affected = new Set<Entry>();
  /** By patch, selector and path. */
  readonly unseenUses = new Map<Entry, UnseenUse>();
  /** The parts of each build that has objects which are not in sight, with the reason. */
  readonly obstacles = new Map<Kustomization, string>();
  /** The objects as their files have them. */
  readonly loaded = new Map<SourceFile, Resource[]>();
  readonly #converter: ManifestConverter;
  readonly #report: Report;
  readonly #outputs = new Map<Kustomization, Resource[]>();
  readonly #conversions = new WeakMap<JsonObject, { object: JsonObject; findings: PlacedFinding[] }>();

  constructor(converter: ManifestConverter, report: Report) {
    this.#converter = converter;
    this.#report = report;
  }

  build(kustomization: Kustomization): Resource[] {
    const output = this.#outputs.get(kustomization) ?? this.#buildWhole(kustomization);
    this.#outputs.set(kustomization, output);
    return output;
  }

  /** Notes the version of a resource that a selector would pick if it named none. */
  noteVersion(selector: Entry, resource: Resource): void {
    const versions = this.versions.get(selector) ?? new Map<string, Set<string>>();
    const [, old] = groupAndVersionOf(resource.object);
    const [, next] = groupAndVersionOf(this.#converted(resource));
    this.versions.set(selector, versions.set(old, (versions.get(old) ?? new Set()).add(next)));
  }

  #buildWhole(kustomization: Kustomization): Resource[] {
    const { bases, resources } = kustomization;
    const inputs = [...bases.flatMap((base) => this.build(base)), ...resources.flatMap((file) => this.#load(file))];
    const parts = closureOf(kustomization);
    const [obstacle] = parts.flatMap(({ obstacles }) => obstacles);
    if (obstacle) for (const part of parts) this.obstacles.set(part, obstacle);
    const output = this.#transform(kustomization, inputs, obstacle);
    // Between two patches an object may be incomplete, so only the result has to be valid.
    const unchanged = new Set(inputs.map(({ object }) => object));
    for (const { object, isFrozen } of output) {
      if (isFrozen || unchanged.has(object)) continue;
      for (const { problem } of this.#convert(object).findings) {
        if (problem?.code === 'broken-constraint') this.#report.add(kustomization.settings.place, { problem });
      }
    }
    return output;
  }

  #transform({ components, steps }: Kustomization, inputs: Resource[], obstacle: string | undefined): Resource[] {
    let resources = inputs;
    for (const component of components) {
      const added = [
        ...component.bases.map((base) => this.build(base)),
        ...component.resources.map((file) => this.#load(file)),
      ];
      resources = this.#transform(component, resources.concat(...added), obstacle);
    }
    for (const step of steps) {
      if (obstacle && step.type !== 'metadata') this.#noteUnseenUse(step, resources, obstacle);
      resources = this.#run(step, resources);
    }
    return resources;
  }

  /** A step keeps clear of the objects that are not in sight only if it can pick just one object, and that is in sight. */
  #noteUnseenUse(step: PatchStep | FieldStep, resources: readonly Resource[], obstacle: string): void {
    const { target } = step;
    const picksOne = !target || step.type === 'read' || /^[\w.:-]+$/.test(target.get('name').text ?? '');
    if (picksOne && resources.some(step.type === 'patch' ? this.#pickerOf(step) : this.#picker(step.target))) return;
    const selector = step.type === 'patch' ? (step.target ?? step.patch) : step.target;
    const entries = step.type === 'patch' ? [step.patch] : [...step.rejects, ...step.paths];
    for (const entry of [selector, ...entries]) this.unseenUses.set(entry, { selector, obstacle });
  }

  #load(file: SourceFile): Resource[] {
    const known = this.loaded.get(file);
    if (known) return known;
    const draft = this.#converter.namesGroup(file.text) ? file.parse() : undefined;
    const objects = !draft || draft instanceof CrdshiftError ? [] : objectsIn(draft.file.values);
    const resources = objects.map(([, object]) => {
      const isLeft = this.#converter.isOld(object) && this.#convert(object).object === object;
      return { object, ids: [idOf(object)], isFrozen: file.lock !== undefined || isLeft };
    });
    this.loaded.set(file, resources);
    return resources;
  }

  #run(step: Step, resources: Resource[]): Resource[] {
    if (step.type === 'metadata') return resources.map((each) => withSettings(each, step.settings));
    if (step.type === 'patch') {
      const isPicked = this.#pickerOf(step);
      return resources.flatMap((each) => (isPicked(each) ? (this.#patch(step, each) ?? []) : each));
    }
    const isSelected = this.#picker(step.target);
    const rejects = step.rejects.map((each) => this.#picker(each));
    const isPicked = (resource: Resource): boolean => isSelected(resource) && !rejects.some((test) => test(resource));
    return resources.map((each) => (isPicked(each) ? this.#usePaths(step, each) : each));
  }

  #pickerOf({ patch, target }: PatchStep): (resource: Resource) => boolean {
    if (target) return this.#picker(target);
    const value = patch.value ?? null;
    return (resource) => {
      const isNamed =
        isNamedBy(resource, value) && groupAndVersionOf(resource.object)[1] === groupAndVersionOf(value)[1];
      if (isNamed) this.noteVersion(patch, resource);
      return isNamed;
    };
  }

  #picker(selector: Entry): (resource: Resource) => boolean {
    const isSelected = selectorOf(selector);
    const isVersion = matcherOf(versionIn(selector));
    return (resource) => {
      if (!isSelected(resource)) return false;
      this.noteVersion(selector, resource);
      return isVersion(groupAndVersionOf(resource.object)[1]);
    };
  }

  /** `undefined` if the patch deletes the resource. */
  #patch({ patch, mayRename }: PatchStep, resource: Resource): Resource | undefined {
    if (this.#converted(resource) !== resource.object) this.affected.add(patch);
    if (isList(patch.value)) return this.#operateAll(patch.items, resource);
    if (!isObject(patch.value)) return resource;
    const after = applyMergePatch(resource.object, patch.value);
    if (!after) return undefined;
    const changed = this.#record(patch, resource, after, after);
    const name: Json | undefined = mayRename ? valueAt(patch.value, ['metadata', 'name']) : undefined;
    return name ? withObject(changed, withField(changed.object, ['metadata', 'name'], name)) : changed;
  }

  #operateAll(operations: readonly Entry[], resource: Resource): Resource {
    const end = operations.reduce((each, { value }) => applyOperation(each, value ?? null) ?? each, resource.object);
    return operations.reduce((each, operation) => this.#operate(operation, each, end), resource);
  }

  #operate(operation: Entry, resource: Resource, end: JsonObject): Resource {
    const after = applyOperation(resource.object, operation.value ?? null);
    if (after) return this.#record(operation, resource, after, end);
    // Other kinds are followed only roughly, so an operation may well apply to them in the real build.
    if (this.#converted(resource) !== resource.object) {
      const reason = `this operation does not apply to ${titleOf(resource.object)}, so it cannot be rewritten`;
      const help = 'check that the overlay builds, and that the field comes from a resource or a patch';
      this.#report.add(operation.place, { problem: cannotRewrite(reason, help) });
    }
    return resource;
  }

  /** `end` is the object after the whole patch, of which the entry may be one operation. */
  #record(entry: Entry, resource: Resource, after: JsonObject, end: JsonObject): Resource {
    const { object: before, isFrozen } = resource;
    const changed = withObject(resource, after);
    if (!isFrozen && !this.#reportNews(entry, before, after, end)) return { ...changed, isFrozen: true };
    const map = isFrozen ? undefined : this.#converter.mapOf(before);
    const change = { before, after, newBefore: this.#converted(resource), newAfter: this.#converted(changed), map };
    append(this.changes, entry, change);
    return changed;
  }

  /** Reports the faults and losses that a patch brings. Returns whether the patched object converts. */
  #reportNews(entry: Entry, before: JsonObject, after: JsonObject, end: JsonObject): boolean {
    // Titles hold the name, which a patch may change.
    const textOf = ({ note, problem, leftover }: PlacedFinding): string | undefined =>
      (note ?? problem?.message ?? leftover?.reason)?.replace(/^.*?: /, '');
    const known = new Set(this.#convert(before).findings.map(textOf));
    const { object, findings } = this.#convert(after);
    const converts = object !== after || !this.#converter.isOld(after);
    for (const finding of findings.filter((each) => !known.has(textOf(each)))) {
      const { leftover, problem } = finding;
      // One operation may add a member of a union, and the next remove the other.
      if (isLoss(finding) && !this.#convert(end).findings.some(isLoss)) continue;
      if (leftover && !converts) {
        const reason = `${titleOf(after)} does not convert with this patch: ${leftover.reason}`;
        const help = 'give the field a real value, convert, and then put the placeholder back';
        this.#report.add(entry.place, { problem: cannotRewrite(reason, help) });
      } else if (problem?.code !== 'broken-constraint') this.#report.add(entry.place, finding);
    }
    return converts;
  }

  #usePaths({ type, paths }: FieldStep, resource: Resource): Resource {
    const map = resource.isFrozen ? undefined : this.#converter.mapOf(resource.object);
    let result = resource;
    for (const path of paths) {
      if (!path.text) continue;
      if (type === 'write' && map) result = withObject(result, withReplaced(result.object, path.text, map));
      append(this.pathUses, path, {
        object: result.object,
        converted: this.#converted(result),
        map,
        isSource: type === 'read',
      });
    }
    return result;
  }

  #converted({ object, isFrozen }: Resource): JsonObject {
    return isFrozen ? object : this.#convert(object).object;
  }

  #convert(object: JsonObject): { object: JsonObject; findings: PlacedFinding[] } {
    let result = this.#conversions.get(object);
    if (!result) {
      const edits = new Edits([object]);
      const findings = convertDocuments(edits, this.#converter);
      result = { object: edits.documents[0] as JsonObject, findings };
      this.#conversions.set(object, result);
    }
    return result;
  }
}

export function titleOf(object: JsonObject): string {
  return `${object.kind as string} ${idOf(object).name}`;
}

function isLoss({ problem }: PlacedFinding): boolean {
  return problem?.code === 'data-loss';
}

function append<T>(lists: Map<Entry, T[]>, key: Entry, item: T): void {
  const list = lists.get(key) ?? [];
  list.push(item);
  lists.set(key, list);
}
