/** A few rejected changes are worth trying again in other company; many are not. */
const MAX_RETRIED = 8;

/**
 * The changes that `accepts` lets stand together, as many as can be found in `maxTries`. Halving finds those that an edit
 * contradicts.
 */
export function search<Change extends { readonly suspect: boolean }>(
  changes: readonly Change[],
  accepts: (changes: readonly Change[]) => boolean,
  maxTries: number,
  allKnownToFail: boolean,
): readonly Change[] {
  let kept: readonly Change[] = [];
  let rejected: readonly Change[] = [];
  let tries = 0;

  const keep = (group: readonly Change[]): boolean => {
    if (tries++ >= maxTries || !accepts([...kept, ...group])) return false;
    kept = [...kept, ...group];
    return true;
  };

  /** Keeps what it can of a group, and says whether that was all of it. */
  const sift = (group: readonly Change[], knownToFail: boolean): boolean => {
    if (group.length === 0 || (!knownToFail && keep(group))) return true;
    if (group.length === 1 || tries >= maxTries) {
      rejected = [...rejected, ...group];
    } else {
      const half = group.length >> 1;
      const firstHalfPassed = sift(group.slice(0, half), false);
      sift(group.slice(half), firstHalfPassed);
    }
    return false;
  };

  if (changes.length === 0 || (!allKnownToFail && keep(changes))) return kept;
  const suspects = changes.filter((change) => change.suspect);
  const others = changes.filter((change) => !change.suspect);
  const othersPassed = sift(others, suspects.length === 0);
  sift(suspects, othersPassed);

  // Some changes pass only together, or only after another.
  if (rejected.length < 2 || rejected.length > MAX_RETRIED || keep(rejected)) return kept;
  const allButOne = rejected.length > 2 && rejected.some((out) => keep(rejected.filter((change) => change !== out)));
  if (!allButOne) for (const change of rejected) keep([change]);
  return kept;
}
