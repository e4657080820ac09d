import type { Change } from '../changes/node.js';

/** What a set of changes leads to. With `refused`, the steps cannot convert the result, so nothing is known. */
export type Verdict = 'passes' | 'contradicts' | 'refused';

export interface SearchResult {
  readonly kept: readonly Change[];
  /** Those that a client's edit contradicts. */
  readonly contradicted: readonly Change[];
  /** Those that the steps refuse, or that the tries did not suffice for. */
  readonly undecided: readonly Change[];
}

export interface SearchOptions {
  readonly maxTries: number;
  /** Changes that are likely to fail, beside those that an entry shows to be. All of them are tried last. */
  readonly doubtful?: ReadonlySet<Change>;
}

/** A few failed changes are worth trying again in other combinations, and many are not. */
const MAX_RETRIED = 8;

/** Finds the changes that can stand together, by halving each group that fails. */
export function search(
  changes: readonly Change[],
  judge: (changes: readonly Change[]) => Verdict,
  { maxTries, doubtful }: SearchOptions,
): SearchResult {
  let kept: readonly Change[] = [];
  const failed = new Map<Change, Verdict>();
  let tries = 0;

  /** Keeps the group if it passes. Once the tries have run out, nothing is known, as if the steps refused. */
  function attempt(group: readonly Change[]): Verdict {
    if (tries >= maxTries) return 'refused';
    tries++;
    const candidate = [...kept, ...group];
    const verdict = judge(candidate);
    if (verdict !== 'passes') return verdict;
    kept = candidate;
    for (const change of group) failed.delete(change);
    return verdict;
  }

  /** Keeps what it can of a group, and says whether that was all of it. `known` spares a try whose result is known. */
  function narrowDown(group: readonly Change[], known?: Verdict): boolean {
    if (group.length === 0) return true;
    const verdict = known ?? attempt(group);
    if (verdict === 'passes') return true;
    if (group.length === 1) {
      failed.set(group[0]!, verdict);
    } else {
      const half = group.length >> 1;
      const firstHalfPassed = narrowDown(group.slice(0, half));
      narrowDown(group.slice(half), firstHalfPassed ? verdict : undefined);
    }
    return false;
  }

  /** Some changes pass only together, or only after another. */
  function retry(group: readonly Change[]): void {
    if (group.length < 2 || group.length > MAX_RETRIED || attempt(group) === 'passes') return;
    const passesWithout = (out: Change): boolean => attempt(group.filter((change) => change !== out)) === 'passes';
    if (group.length > 2 && group.some(passesWithout)) return;
    for (const change of group) attempt([change]);
  }

  const verdict = changes.length === 0 ? 'passes' : attempt(changes);
  if (verdict !== 'passes') {
    const isSuspect = (change: Change): boolean =>
      change.edit !== undefined || change.kind === 'sort' || doubtful?.has(change) === true;
    const suspects = changes.filter(isSuspect);
    const others = changes.filter((change) => !isSuspect(change));
    const othersPassed = narrowDown(others, suspects.length === 0 ? verdict : undefined);
    narrowDown(suspects, othersPassed ? verdict : undefined);
    retry([...failed.keys()]);
  }
  const failedWith = (wanted: Verdict): Change[] =>
    [...failed.keys()].filter((change) => failed.get(change) === wanted);
  return { kept, contradicted: failedWith('contradicts'), undecided: failedWith('refused') };
}
