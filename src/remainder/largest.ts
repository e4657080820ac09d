import { get, isList, type Json } from '../json/value.js';
import type { Remainder } from './annotations.js';
import { unpack } from './packing.js';

/** The three fields that take the most room, as in `v2 spec.script (300 kB)`. */
export function largestFields(remainder: Remainder): string[] {
  const sizes = new Map<string, number>();
  for (const [version, texts] of remainder) {
    for (const [name, text] of unpack(texts)) {
      const field = `${version} ${startOfPath(name, text).join('.')}`;
      sizes.set(field, (sizes.get(field) ?? 0) + name.length + text.length);
    }
  }
  const largest = [...sizes].sort(([, a], [, b]) => b - a).slice(0, 3);
  return largest.map(([field, bytes]) => `${field} (${Math.ceil(bytes / 1000)} kB)`);
}

/** There may be tens of thousands of entries, so they are not checked as restoring checks them. */
function startOfPath(name: string, text: string): string[] {
  try {
    const path = get(JSON.parse(text) as Json, 'path');
    return (isList(path) ? path : name.split('.')).slice(0, 2).filter((segment) => typeof segment === 'string');
  } catch {
    return [name];
  }
}
