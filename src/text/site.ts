// Where a config has a rule or an edge. It is kept beside them, so that they stay plain data.
import { fileURLToPath } from 'node:url';

export interface Site {
  readonly file: string;
  readonly line: number;
}

const FRAME = /^\s+at (?:async )?(?:[^(/]*\()?(.+?)(?:\?[^/]*)?:(\d+):\d+\)?$/gm;
const sites = new WeakMap<object, Site>();

export function withSite<T extends object>(part: T, site: Site | undefined): T {
  if (site) sites.set(part, site);
  return part;
}

export function siteOf(part: unknown): Site | undefined {
  return sites.get(Object(part) as object);
}

/** Where the running call of `callee` was made or, with `depth`, the call that many frames further out. */
export function callSiteOf(callee: (...args: never[]) => unknown, depth: number = 0): Site | undefined {
  const trace: { stack?: string } = {};
  Error.captureStackTrace(trace, callee);
  const [, place, line] = [...(trace.stack ?? '').matchAll(FRAME)][depth] ?? [];
  if (!place) return undefined;
  return { file: place.startsWith('file://') ? fileURLToPath(place) : place, line: Number(line) };
}
