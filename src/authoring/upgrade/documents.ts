// Converts the objects in YAML documents: those at the top, and those embedded in another as a value or as text.
import { CrdshiftError } from '../../errors.js';
import { ManifestFile } from '../../files/manifest.js';
import { isObjectList } from '../../files/manifests.js';
import { fieldsOf, formatField, type FieldPath } from '../../json/field.js';
import { isList, isObject, mapItems, mapMembers, type Json, type JsonObject } from '../../json/value.js';
import type { ManifestConverter } from './converter.js';
import { templatedFields } from './fields/placeholders.js';
import { leftoverObject, leftoverOf, leftoverPatch, oldVersionsNamedBy, type Leftover } from './leftovers.js';
import { findMentions } from './mentions.js';
import { Edits } from './repository/edits.js';
import type { Finding } from './report.js';

/** A finding at a path that starts with the document's index. */
export type PlacedFinding = Finding & {
  readonly path: FieldPath;
  /** The line within a text value, from 1. */
  readonly innerLine?: number;
};

export interface DocumentOptions {
  /** The documents lie in a page or in another manifest. An object that does not convert is listed, and stops nothing. */
  readonly isEmbedded?: boolean;
  /** Whether something else has dealt with this value. */
  readonly isHandled?: (path: FieldPath) => boolean;
  /** Why an object at the top seems to be a patch, if it does. */
  readonly signOfPatch?: ((object: JsonObject) => string | undefined) | undefined;
}

/** Where a value lies: at the top, inside another object, or inside a patch for objects that are elsewhere. */
type Position = 'top' | 'inside' | 'patch';

/** Metadata that the cluster or kubectl wrote, and that records the past. */
const RECORDS = new Set(['managedFields', 'ownerReferences', 'kubectl.kubernetes.io/last-applied-configuration']);
const UNSEEN_TARGET = 'it is a patch for objects that are not in sight';

/** Adds the conversions to `edits`, and returns what there is to say. */
export function convertDocuments(
  edits: Edits,
  converter: ManifestConverter,
  options: DocumentOptions = {},
): PlacedFinding[] {
  const findings: PlacedFinding[] = [];
  const leave = (path: FieldPath, leftover: Leftover, innerLine = 0): undefined =>
    void findings.push({ path, innerLine, leftover });

  function visit(value: Json, path: FieldPath, position: Position): Json {
    if (options.isHandled?.(path) || isOwnApiVersion(value, path) || converter.isStash(path)) return value;
    if (typeof value === 'string') return converter.namesGroup(value) ? visitText(value, path, position) : value;
    if (isList(value)) return mapItems(value, (item, index) => visit(item, [...path, index], position));
    if (!isObject(value)) return value;
    if (position === 'top' && isObjectList(value)) {
      return mapMembers(value, (member, key) => (key === 'items' ? visit(member, [...path, key], 'top') : member));
    }
    const object = position === 'top' ? visitTop(value, path) : visitInner(value, path, position);
    if (!object) return value;
    // Crossplane patches an embedded object by paths that lie beside it.
    const isPatched = position === 'patch' || (object.base !== undefined && object.patches !== undefined);
    return mapMembers(object, (member, key) => {
      if (RECORDS.has(key)) return member;
      return visit(member, [...path, key], isPatched || /^patch(es)?($|[A-Z])/.test(key) ? 'patch' : 'inside');
    });
  }

  /** `undefined` if the object is left as it is. */
  function visitTop(object: JsonObject, path: FieldPath): JsonObject | undefined {
    // Embedded YAML is often no manifest, such as the `kind` and `group` in an annotation of kustomize's.
    const note = options.isEmbedded ? undefined : converter.nearMiss(object);
    if (note) findings.push({ path, note });
    findings.push(...converter.notesOnStashes(object).map((text) => ({ path, note: text })));
    if (!converter.isOld(object)) return object;
    const sign = options.signOfPatch?.(object);
    if (!sign) return convertObject(object, path, options.isEmbedded ?? false);
    const reason = `it looks like a patch, since ${sign}, and no kustomization uses it; if it is a whole object, name its file to convert it`;
    return leave(
      [...path, 'apiVersion'],
      leftoverPatch(object, undefined, reason, converter) ?? leftoverObject(object, reason, converter),
    );
  }

  function visitInner(object: JsonObject, path: FieldPath, position: Position): JsonObject | undefined {
    const isPatchEntry = object.patch && object.target && !options.isHandled?.([...path, 'patch']);
    const patch = isPatchEntry && leftoverPatch(object.patch, object.target, UNSEEN_TARGET, converter);
    if (patch) return leave(path, patch);
    const [old] = oldVersionsNamedBy(object, converter);
    if (!old) return object;
    const hasBody = Object.keys(object).some((key) => old.map.from.shape.fields.has(key));
    if (hasBody && converter.isOld(object) && position !== 'patch') return convertObject(object, path, true);
    const fields = hasBody ? fieldsOf(object).map(([field]) => field) : [];
    const reason = hasBody ? 'it is a patch, or is patched by the object around it' : 'it is a reference';
    return leave([...path, 'apiVersion'], { ...leftoverOf(old, reason, fields), isReference: !hasBody });
  }

  function convertObject(manifest: JsonObject, path: FieldPath, isEmbedded: boolean): JsonObject | undefined {
    const at = [...path, 'apiVersion'];
    const obstacle = findObstacle(manifest, converter);
    if (obstacle) return leave(at, leftoverObject(manifest, obstacle, converter));
    const { object, origins, notes, problems } = converter.convert(manifest);
    const [first] = problems;
    if (first && isEmbedded) return leave(at, leftoverObject(manifest, first.message, converter));
    findings.push(...problems.map((problem) => ({ path: at, problem })), ...notes.map((note) => ({ path: at, note })));
    if (object) edits.record(path, origins);
    return object;
  }

  function visitText(text: string, path: FieldPath, position: Position): string {
    if (position === 'patch') {
      for (const { line, leftover } of findMentions(text, UNSEEN_TARGET, converter)) leave(path, leftover, line);
      return text;
    }
    const result = convertText(text, converter);
    for (const { line, ...finding } of result.findings) findings.push({ ...finding, path, innerLine: line });
    if (result.count) edits.record(path, undefined, result.count);
    return result.text;
  }

  edits.documents = mapItems(edits.documents, (document, index) => visit(document, [index], 'top'));
  return findings;
}

/** Every object names its group here, and parsing that as embedded YAML would cost as much as the object. */
function isOwnApiVersion(value: Json, path: FieldPath): boolean {
  return path.at(-1) === 'apiVersion' && typeof value === 'string' && /^[\w.-]+\/\w+$/.test(value);
}

/** Why an object that can be read cannot be converted by itself. */
function findObstacle(object: JsonObject, converter: ManifestConverter): string | undefined {
  if (fieldsOf(object).some(([path]) => path.at(-1) === '$patch')) return 'it is a patch that no kustomization uses';
  const map = converter.mapOf(object);
  const templated = map ? templatedFields(object, map).map(formatField) : [];
  return templated.length
    ? `the value of ${templated.join(', ')} is filled in later, and the conversion needs it`
    : undefined;
}

export interface ConvertedText {
  readonly text: string;
  readonly count: number;
  readonly findings: readonly (Finding & { readonly line: number })[];
}

/** Converts YAML or JSON that lies in a page or in a string. Text of any other kind is only searched. */
export function convertText(text: string, converter: ManifestConverter): ConvertedText {
  const search = (reason: string): ConvertedText => ({
    text,
    count: 0,
    findings: findMentions(text, reason, converter),
  });
  let file: ManifestFile;
  try {
    file = new ManifestFile('', Buffer.from(text));
  } catch (error) {
    if (error instanceof CrdshiftError) return search(whyUnreadable(text, error));
    throw error;
  }
  if (file.values.some((value) => typeof value === 'string')) return search('it is not YAML');
  const edits = new Edits(file.values);
  const findings = convertDocuments(edits, converter, { isEmbedded: true }).map((finding) => ({
    ...finding,
    line: file.lineOf(finding.path, finding.innerLine),
  }));
  if (!edits.count) return { text, count: 0, findings };
  const revised = file.revise(edits.revisions());
  const warnings = revised.warnings.map((note) => ({ note, line: 1 }));
  return { text: file.encode(revised.text).toString(), count: edits.count, findings: [...findings, ...warnings] };
}

export function whyUnreadable(text: string, { code, message, where, help }: CrdshiftError): string {
  if (code === 'invalid-yaml' && /\{\{|\{%/.test(text)) return 'it is a template';
  const place = /line \d+, column \d+$/.exec(where ?? '')?.[0];
  return [place ? `${message} (${place})` : message, help].filter(Boolean).join('; ');
}
