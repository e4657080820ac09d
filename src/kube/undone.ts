// A tally of how often someone else has undone a CRD's stanza. The replicas keep it in an annotation, for `doctor`.
import { get, type Json } from '../json/value.js';
import type { Crd } from '../schema/crd.js';
import { FIELD_MANAGER } from './names.js';

export const UNDONE_ANNOTATION = 'crdshift.io/undone';

/** The tally starts again after this many milliseconds of peace. Some controllers write only once an hour. */
const PEACE = 2 * 3_600_000;

export interface Undone {
  readonly count: number;
  /** The field manager that wrote last before the latest repair. */
  readonly by: string;
  readonly at: string;
}

/** The tally in the annotation, unless it is damaged. */
export function undoneOf({ metadata }: Crd): Undone | undefined {
  try {
    const undone = JSON.parse(metadata.annotations?.[UNDONE_ANNOTATION] ?? '') as Undone;
    return Number.isInteger(undone.count) && typeof undone.by === 'string' ? undone : undefined;
  } catch {
    return undefined;
  }
}

export function isRecent({ at }: Undone, now: number = Date.now()): boolean {
  return now - Date.parse(at) < PEACE;
}

export function countUndoing(before: Undone | undefined, crd: Crd): Undone {
  const count = before && isRecent(before) ? before.count + 1 : 1;
  return { count, by: lastWriterOf(crd), at: new Date().toISOString() };
}

function lastWriterOf({ metadata }: Crd): string {
  type Entry = { manager?: string; subresource?: string; time?: string; fieldsV1?: Json };
  const { managedFields = [] } = metadata as { managedFields?: readonly Entry[] };
  const others = managedFields.filter(({ manager, subresource }) => manager !== FIELD_MANAGER && !subresource);
  const ownsStrategy = ({ fieldsV1 }: Entry): number =>
    Number(get(get(get(fieldsV1, 'f:spec'), 'f:conversion'), 'f:strategy') !== undefined);
  // Times are in whole seconds, so several writers may share the last one.
  others.sort((a, b) => (a.time ?? '').localeCompare(b.time ?? '') || ownsStrategy(a) - ownsStrategy(b));
  return others.at(-1)?.manager ?? 'unknown';
}
