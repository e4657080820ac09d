import type { RE2JS } from 're2js';
import { lazy } from '../lazy.js';

const library = lazy<{ RE2JS: typeof RE2JS }>('re2js');
const compiled = new Map<string, RE2JS>();

/** CEL rules can take their patterns from objects, so the cache must not grow for ever. */
const MAX_CACHED = 2000;
const MAX_CACHED_CHARACTERS = 200_000;
let cachedCharacters = 0;

/** A Go regular expression, which runs in linear time. Throws if it is malformed. */
export function re2(pattern: string): RE2JS {
  let expression = compiled.get(pattern);
  if (!expression) {
    expression = library().RE2JS.compile(pattern);
    if (compiled.size >= MAX_CACHED || cachedCharacters + pattern.length > MAX_CACHED_CHARACTERS) {
      compiled.clear();
      cachedCharacters = 0;
    }
    compiled.set(pattern, expression);
    cachedCharacters += pattern.length;
  }
  return expression;
}
