// An entry for a field outside the status still sets the status, if a later step moves that field there.
import { versionNameOf } from '../convert/error.js';
import { equal, withMember, type JsonObject } from '../json/value.js';
import { entriesOf, withEntries } from './entries.js';
import type { GuardedKind } from './kind.js';
import { Views, viewsWithCarried } from './views.js';
import { type Denial } from './write.js';

/** Refuses a write to the main resource whose entries change a status as no served version's plain fields could. */
export function findForgedStatus(
  kind: GuardedKind,
  oldObject: JsonObject | undefined,
  stored: JsonObject,
): Denial | undefined {
  const { annotations } = kind.compiled;
  const guarded = kind.served.filter((version) => kind.hasStatus(version));
  if (guarded.length === 0) return undefined;
  const now = viewsWithCarried(kind, stored);
  const old = oldObject && viewsWithCarried(kind, oldObject);

  /** What the same fields would give if they were written through this version, with the old entries. */
  const writtenThrough = (version: string): Views | undefined => {
    const isOwn = version === versionNameOf(stored);
    const view = isOwn ? stored : now.objectIn(version);
    if (!view) return undefined;
    const oldView = isOwn ? oldObject : old?.objectIn(version);
    const plain = kind.hasStatus(version) ? withMember(view, 'status', oldView?.status) : view;
    return new Views(kind, withEntries(plain, entriesOf(oldView, annotations), annotations));
  };
  const version = guarded.find((each) => {
    const view = now.objectIn(each);
    const isSameIn = (other: Views | undefined): boolean => equal(other?.objectIn(each)?.status, view?.status);
    if (!view || isSameIn(old)) return false;
    return !kind.served.some((through) => {
      const other = writtenThrough(through);
      return other !== undefined && isSameIn(other);
    });
  });
  if (version === undefined) return undefined;
  const message = `through its crdshift annotations, this write changes the status in ${version}`;
  return { code: 'forged-entry', field: 'status', message: `${message}; leave those annotations as they are` };
}
