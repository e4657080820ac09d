// Crossplane writes a generated CRD back whole. So its stanza, and our annotations, are kept in its XRD.
import { claimCrdNameOf, heldBy, isClaimCrd, xrdOf, type HeldCrd, type Xrd } from '../crossplane/xrd.js';
import { CrdshiftError } from '../errors.js';
import { CRDS_PATH, xrdsPathOf } from '../kube/names.js';
import { hasStatus } from '../kube/status.js';
import type { Crd } from '../schema/crd.js';

export type Follow = <T>(
  collection: string,
  name: string,
  onChange: (object: T | undefined) => void,
  onError: (error: unknown) => void,
) => void;

export interface FollowOptions {
  readonly follow: Follow;
  /** Gets every state of each real CRD, at once. */
  readonly onCrd: (crd: Crd) => void;
  /** Called only when all the objects are known, since a stanza in an XRD reaches both of its CRDs. */
  readonly onChange: (held: HeldCrd | undefined) => void;
  readonly onError: (error: unknown) => void;
}

/** Follows a CRD and, if Crossplane generates it, its XRD and its claims' CRD. */
export function followCrd(name: string, { follow, onCrd, onChange, onError }: FollowOptions): void {
  const started = new Set<string>();
  const known = new Map<string, unknown>();

  /** Starts a watch on first use. Returns nothing until that has answered. */
  function read<T>(collection: string, objectName: string, help?: string): { readonly object?: T } | undefined {
    const key = `${collection}/${objectName}`;
    if (!started.has(key)) {
      started.add(key);
      const see = (object: unknown): void => {
        known.set(key, object);
        if (object && collection === CRDS_PATH) onCrd(object as Crd);
        update();
      };
      follow(collection, objectName, see, (error) => onError(withHelp(error, help)));
    }
    return known.has(key) ? { object: known.get(key) as T } : undefined;
  }

  function update(): void {
    const crd = read<Crd>(CRDS_PATH, name)?.object;
    const owner = crd && xrdOf(crd);
    if (!owner) return onChange(crd);
    if (isClaimCrd(crd)) {
      onError(claimRefusal(name, owner.name));
      return onChange(undefined);
    }

    const allow = 'allow get, list, watch and patch on the XRD; in the chart, name it in xrds and not in crds';
    const seen = read<Xrd>(xrdsPathOf(owner), name, allow);
    if (!seen) return;
    const xrd = seen.object;
    if (!xrd) return onChange(undefined);

    const claims = claimCrdNameOf(xrd);
    if (!claims) return onChange(heldBy(xrd, crd, []));
    const allowClaims = `allow get, list and watch on it; in the chart, set xrds: [{ name: ${name}, claims: ${claims} }]`;
    const claim = read<Crd>(CRDS_PATH, claims, allowClaims);
    if (claim) onChange(heldBy(xrd, crd, [claim.object]));
  }

  read(CRDS_PATH, name);
}

function withHelp(error: unknown, help: string | undefined): unknown {
  if (!help || !hasStatus(error, 403)) return error;
  return new CrdshiftError('missing-permission', error.message, { where: error.where, help, cause: error });
}

function claimRefusal(name: string, xrdName: string): CrdshiftError {
  return new CrdshiftError('attach-refused', `this is the CRD of the claims of the XRD ${xrdName}`, {
    where: name,
    help: `write the conversion for ${xrdName}, which covers its claims too`,
  });
}
