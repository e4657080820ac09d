import { formatField } from '../../../json/field.js';
import { get, isObject, mapMembers, type JsonObject } from '../../../json/value.js';
import { firstFew } from '../../../text/wording.js';
import { parseYamlDocuments } from '../../../yaml/text.js';
import type { ManifestConverter } from '../converter.js';
import { convertDocuments } from '../documents.js';
import { differingLeaves, withoutNulls } from '../fields/paths.js';
import { Edits } from '../repository/edits.js';
import { titleOf } from './build.js';
import { groupAndVersionOf, idOf } from './resource.js';

/** What a generator appends to a name. It changes with an object that is embedded in the data. */
const CONTENT_HASH = /-[2456789bcdfghkmt]{10}\b/g;

/** How the new output of a build differs from the old one converted. With `leavesObjects`, some may stay as they are. */
export function compareBuilds(
  before: string,
  after: string,
  converter: ManifestConverter,
  leavesObjects: boolean,
): string | undefined {
  // Most documents are of other kinds and come out letter for letter the same, so they are not parsed.
  const [old = [], next = []] = [before, after].map((text) => text.replace(CONTENT_HASH, '').split(/^---\n/m));
  const mayStay = (text: string): boolean =>
    leavesObjects || !converter.oldVersions.some(({ map }) => text.includes(map.from.apiVersion));
  const inNext = new Set(next);
  const same = new Set(old.filter((text) => inNext.has(text) && mayStay(text)));
  const objectsOf = (texts: readonly string[]): JsonObject[] =>
    texts.flatMap((text) => (same.has(text) ? [] : parseYamlDocuments(text).filter(isObject)));
  const wanted = byIdentity(objectsOf(old).map((object) => convert(object, converter)));
  // An embedded object that stays as it is, in a Secret for one, is no difference.
  const got = byIdentity(objectsOf(next).map((each) => (converter.isOld(each) ? each : convert(each, converter))));
  for (const [id, object] of new Map([...wanted, ...got])) {
    if (!wanted.has(id) || !got.has(id)) return `it would ${got.has(id) ? 'gain' : 'lose'} ${titleOf(object)}`;
    const fields = differingLeaves(wanted.get(id), got.get(id)).map(formatField);
    if (fields.length) return `it would build ${titleOf(object)} with other values in ${firstFew(fields)}`;
  }
  return undefined;
}

function convert(object: JsonObject, converter: ManifestConverter): JsonObject {
  const encoded = object.kind === 'Secret' && get(object, 'data');
  const data =
    isObject(encoded) && mapMembers(encoded, (value) => Buffer.from(`${value as string}`, 'base64').toString());
  const edits = new Edits([data ? { ...object, data } : object]);
  convertDocuments(edits, converter);
  return edits.documents[0] as JsonObject;
}

function byIdentity(objects: readonly JsonObject[]): Map<string, JsonObject> {
  const keyOf = (object: JsonObject): string =>
    JSON.stringify([groupAndVersionOf(object)[0], object.kind, idOf(object)]);
  return new Map(objects.map((object) => [keyOf(object), withoutNulls(object) as JsonObject]));
}
