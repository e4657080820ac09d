// An object on its way through a build, and how kustomize selects and renames it.
import { splitApiVersion } from '../../../convert/error.js';
import { childrenOf, valueAt } from '../../../json/field.js';
import { get, type Json, type JsonObject } from '../../../json/value.js';
import { identityOf } from '../../../steps/body.js';
import { withField } from '../fields/paths.js';
import type { Entry } from '../repository/draft.js';

interface ResourceId {
  readonly name: string;
  readonly namespace: string;
}

export interface Resource {
  readonly object: JsonObject;
  /** Every name that it has had, oldest first. */
  readonly ids: readonly ResourceId[];
  /** It stays in its version, because its file may not be changed or it does not convert. */
  readonly isFrozen: boolean;
}

export function idOf(object: Json): ResourceId {
  const { name = '', namespace } = identityOf(object);
  return { name, namespace: namespace || 'default' };
}

export function withObject(resource: Resource, object: JsonObject): Resource {
  const id = idOf(object);
  const last = resource.ids.at(-1);
  const isRenamed = id.name !== last?.name || id.namespace !== last.namespace;
  return { ...resource, object, ids: isRenamed ? [...resource.ids, id] : resource.ids };
}

export function groupAndVersionOf(object: Json | undefined): [group: string, version: string] {
  const apiVersion = get(object, 'apiVersion');
  return splitApiVersion(typeof apiVersion === 'string' ? apiVersion : '');
}

/** Whether a patch with no target names this resource. The version is not compared. */
export function isNamedBy({ object, ids }: Resource, patch: Json): boolean {
  if (object.kind !== get(patch, 'kind') || groupAndVersionOf(object)[0] !== groupAndVersionOf(patch)[0]) return false;
  const { name, namespace } = idOf(patch);
  return ids.some((id) => id.name === name && id.namespace === namespace);
}

/** The version that a selector asks for, if any. A var gives it in `apiVersion`. */
export function versionIn(selector: Entry): string | undefined {
  return selector.get('version').text ?? (groupAndVersionOf(selector.value)[1] || undefined);
}

/** A test for the resources that a selector picks. The version is not compared. */
export function selectorOf(selector: Entry): (resource: Resource) => boolean {
  const text = (key: string): string | undefined => selector.get(key).text;
  const isGroup = matcherOf(text('group') ?? groupAndVersionOf(selector.value)[0]);
  const isKind = matcherOf(text('kind'));
  const isName = matcherOf(text('name'));
  const isNamespace = matcherOf(text('namespace'));
  const labels = text('labelSelector');
  const annotations = text('annotationSelector');
  return ({ object, ids }) =>
    isKind(identityOf(object).kind) &&
    ids.some(({ name }) => isName(name)) &&
    ids.some(({ namespace }) => isNamespace(namespace)) &&
    isGroup(groupAndVersionOf(object)[0]) &&
    hasLabels(valueAt(object, ['metadata', 'labels']), labels) &&
    hasLabels(valueAt(object, ['metadata', 'annotations']), annotations);
}

/** The fields of a selector are regular expressions for the whole text. An empty one matches any. */
export function matcherOf(pattern: string | undefined): (text: string) => boolean {
  if (!pattern) return () => true;
  try {
    const expression = new RegExp(`^(?:${pattern})$`);
    return (text) => expression.test(text);
  } catch {
    return () => false;
  }
}

function hasLabels(labels: Json | undefined, selector: string = ''): boolean {
  return (selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? []).every((requirement) => {
    const [, not, key = '', operator, list = ''] =
      /^\s*(!?)\s*([^\s!=]+)\s*(!=|==?|notin|in)?(.*)/.exec(requirement) ?? [];
    const value = get(labels, key);
    if (!operator) return (value === undefined) === (not === '!');
    const values = list.split(',').map((each) => each.replace(/[\s()]/g, ''));
    return values.includes(value as string) !== (operator === '!=' || operator === 'notin');
  });
}

/** Applies what later selectors can see of a kustomization's own settings. */
export function withSettings(resource: Resource, settings: Entry): Resource {
  let result = resource;
  const set = (path: readonly string[], value: Json): void => {
    result = withObject(result, withField(result.object, ['metadata', ...path], value));
  };
  const [namespace, prefix, suffix] = ['namespace', 'namePrefix', 'nameSuffix'].map((key) => settings.get(key).text);
  if (namespace) set(['namespace'], namespace);
  if (prefix) set(['name'], prefix + idOf(result.object).name);
  if (suffix) set(['name'], idOf(result.object).name + suffix);
  const labels = [...settings.get('labels').items.map((each) => each.get('pairs')), settings.get('commonLabels')];
  for (const [key, value] of labels.flatMap((each) => childrenOf(each.value))) set(['labels', `${key}`], value);
  for (const [key, value] of childrenOf(settings.get('commonAnnotations').value)) set(['annotations', `${key}`], value);
  return result;
}
