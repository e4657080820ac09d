/** How often a replica renews its entry in the Lease, in milliseconds. */
export const RENEW_EVERY = 4000;
/** A replica counts another as dead after finding its entry unchanged at this many of its own renewals in a row. */
const SILENT_RENEWALS = 5;

/** By replica: its entry in the Lease, and at how many renewals in a row that was found unchanged. */
export type Silences = ReadonlyMap<string, { readonly entry: string; readonly renewals: number }>;

/**
 * Counts one successful renewal, which found these entries. No clocks are compared. After a failed renewal the count
 * must start again from an empty map, because the other replicas may have been unable to renew too.
 */
export function countSilences(before: Silences, entries: ReadonlyMap<string, string>): Silences {
  const after = new Map<string, { entry: string; renewals: number }>();
  for (const [replica, entry] of entries) {
    const last = before.get(replica);
    after.set(replica, { entry, renewals: last?.entry === entry ? last.renewals + 1 : 0 });
  }
  return after;
}

export function findDeadReplicas(silences: Silences): string[] {
  return [...silences].filter(([, { renewals }]) => renewals >= SILENT_RENEWALS).map(([replica]) => replica);
}
