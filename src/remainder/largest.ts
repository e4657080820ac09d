import { canonicalJson } from '../json/text.js';
import type { Remainder } from './annotations.js';
import { readEntries } from './encoding.js';

/** The three fields that take the most room, as in `v2 spec.script (300 kB)`. */
export function largestFields(remainder: Remainder): string[] {
  const sizes = new Map<string, number>();
  for (const [version, texts] of remainder) {
    for (const entry of readEntries(texts)) {
      const names = entry.path.slice(0, 2).filter((segment) => typeof segment === 'string');
      const field = `${version} ${names.join('.')}`;
      sizes.set(field, (sizes.get(field) ?? 0) + canonicalJson(entry).length);
    }
  }
  const largest = [...sizes].sort(([, a], [, b]) => b - a).slice(0, 3);
  return largest.map(([field, bytes]) => `${field} (${Math.ceil(bytes / 1000)} kB)`);
}
