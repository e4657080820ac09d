// Reads a CRD together with what Crossplane adds to it: its XRD, and the CRD of its claims or its composites.
import { claimCrdNameOf, heldBy, xrdOf, type HeldCrd, type Xrd } from '../crossplane/xrd.js';
import type { Crd } from '../schema/crd.js';
import type { KubeClient } from './client.js';
import { crdPath, definitionPath } from './names.js';

/** The CRD of this name. If an XRD generates it: the composite's, with the XRD's metadata and stanza. */
export async function findHeldCrd(client: KubeClient, name: string): Promise<HeldCrd | undefined> {
  const crd = await client.find<Crd>(crdPath(name));
  return crd && withHolder(client, crd);
}

/** A CRD whose XRD has gone is returned as it is. */
export async function withHolder(client: KubeClient, crd: Crd): Promise<HeldCrd> {
  const xrd = xrdOf(crd) && (await client.find<Xrd>(definitionPath(crd)));
  const [composite, ...claims] = xrd ? await findGeneratedCrds(client, xrd) : [];
  return xrd && composite ? heldBy(xrd, composite, claims) : crd;
}

/** The composite's CRD and, if the XRD offers claims, theirs. One that does not exist yet is `undefined`. */
export function findGeneratedCrds(client: KubeClient, xrd: Xrd): Promise<(Crd | undefined)[]> {
  const names = [xrd.metadata.name, claimCrdNameOf(xrd)].filter((name) => name !== undefined);
  return Promise.all(names.map((name) => client.find<Crd>(crdPath(name))));
}
