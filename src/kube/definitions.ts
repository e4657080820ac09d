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
  if (!xrd) return crd;
  const read = async (name: string): Promise<Crd | undefined> =>
    name === crd.metadata.name ? crd : client.find<Crd>(crdPath(name));
  const composite = await read(xrd.metadata.name);
  const claims = claimCrdNameOf(xrd);
  return composite ? heldBy(xrd, composite, claims ? [await read(claims)] : []) : crd;
}
