import { annotationBytes, MAX_ANNOTATION_BYTES } from '../schema/metadata.js';
import { Refusal } from '../refusal.js';
import { isLabelValue, isQualifiedName } from '../schema/names.js';
import { get, type JsonObject } from '../json/value.js';
import { mapOf } from './body.js';

const NAME_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";

/** Why the apiserver would refuse the labels and annotations that are new in `after`, if it would. */
export function findBadLabel(after: JsonObject, before: JsonObject): Refusal | undefined {
  for (const name of ['labels', 'annotations'] as const) {
    const map = mapOf(after, name);
    const old = mapOf(before, name);
    if (map === old) continue;
    for (const [key, value] of Object.entries(map)) {
      if (value === get(old, key)) continue;
      const refuse = (cause: string): Refusal => new Refusal('invalid-result', cause, ['metadata', name, key]);
      if (!isQualifiedName(name === 'labels' ? key : key.toLowerCase()))
        return refuse(`a key is an optional domain and '/', then ${NAME_RULE}`);
      if (name === 'labels' && value && !isLabelValue(String(value as unknown)))
        return refuse(`a label's value is ${NAME_RULE}`);
    }
    const bytes = name === 'annotations' ? annotationBytes(map) : 0;
    if (bytes > MAX_ANNOTATION_BYTES && bytes > annotationBytes(old)) {
      const cause = `the steps made them ${bytes} bytes, and the apiserver allows ${MAX_ANNOTATION_BYTES}`;
      return new Refusal('invalid-result', cause, ['metadata', name]);
    }
  }
  return undefined;
}
