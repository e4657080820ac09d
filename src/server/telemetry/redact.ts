import { get, isList, isObject, type Json } from '../../json/value.js';

const WORD = /[\p{L}\p{N}]+/gu;
/** A word this long is hidden even if it is only part of one in the object. */
const TELLING = 6;
/** It repeats the object, and so holds the names of its fields. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** An author's message may quote the object. This is that message without any word that a field's value has. */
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
  const isInValues = (word: string): boolean => !unseen.has(word) || (word.length >= TELLING && values.includes(word));
  return message.replace(WORD, (word) => (isInValues(word.toLowerCase()) ? '▒' : word));
}
