import { Refusal } from '../rules/refusal.js';
import { get, type JsonObject } from '../values/value.js';
import { mapOf } from './body.js';

const NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const NAME_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";

/** Why the apiserver would refuse the labels and annotations that are new in `after`, if it would. */
export function findBadLabel(after: JsonObject, before: JsonObject): Refusal | undefined {
  for (const name of ['labels', 'annotations'] as const) {
    const [map, old] = [mapOf(after, name), mapOf(before, name)];
    if (map === old) continue;
    for (const [key, value] of Object.entries(map)) {
      if (value === get(old, key)) continue;
      const refuse = (cause: string): Refusal => new Refusal('invalid-result', cause, ['metadata', name, key]);
      if (!isKey(name === 'labels' ? key : key.toLowerCase()))
        return refuse(`a key is an optional domain and '/', then ${NAME_RULE}`);
      if (name === 'labels' && value && !NAME.test(value as string)) return refuse(`a label's value is ${NAME_RULE}`);
    }
  }
  return undefined;
}

function isKey(key: string): boolean {
  const slash = key.indexOf('/');
  return NAME.test(key.slice(slash + 1)) && (slash < 0 || DOMAIN.test(key.slice(0, slash)));
}
