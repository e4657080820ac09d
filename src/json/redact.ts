import { get, isList, isObject, type Json } from './value.js';

const WORD = /[\p{L}\p{N}]+/gu;
/** A word of at least this length is also hidden if it is only a substring of a value. */
const MIN_SUBSTRING = 6;
/** Skipped, because it holds the object's field names too, which would then be hidden as if they were values. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** A step's error message may quote the object. This hides each word of it that occurs in one of the object's values. */
export function redact(message: string, object: Json): string {
  const texts: string[] = [];
  const gather = (value: Json | undefined): void => {
    if (isList(value)) value.forEach(gather);
    else if (isObject(value)) for (const key in value) gather(key === LAST_APPLIED ? null : value[key]);
    else if (value != null) texts.push(String(value));
  };
  const { apiVersion: _apiVersion, kind: _kind, metadata, ...body } = isObject(object) ? object : {};
  gather([body, get(metadata, 'labels') ?? null, get(metadata, 'annotations') ?? null]);

  const values = texts.join('\n').toLowerCase();
  const unseen = new Set(message.toLowerCase().match(WORD));
  for (const [word] of values.matchAll(WORD)) unseen.delete(word);
  const isInValues = (word: string): boolean =>
    !unseen.has(word) || (word.length >= MIN_SUBSTRING && values.includes(word));
  return message.replace(WORD, (word) => (isInValues(word.toLowerCase()) ? '▒' : word));
}
