import { CROSSPLANE_GROUP } from '../../crossplane/xrd.js';
import { stringifyJson } from '../../json/text.js';
import type { Json } from '../../json/value.js';
import type { KubeClient } from '../../kube/client.js';
import { resourcePath } from '../../kube/names.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { counted, firstFew } from '../../text/wording.js';
import { apiVersionOf } from '../job/crd.js';

interface Composition {
  readonly metadata: { readonly name: string };
  readonly spec?: Json;
}

const PATH = resourcePath({ group: CROSSPLANE_GROUP, version: 'v1', plural: 'compositions' });
const MAX_NAMED = 50;

/** A sentence about the Compositions that still refer to this version of these kinds, if there are or may be any. */
export async function describeCompositions(
  client: KubeClient,
  crds: readonly Crd[],
  version: string,
): Promise<string | undefined> {
  const apiVersion = apiVersionOf(crds[0]!, version);
  const names: string[] = [];
  try {
    for await (const { metadata, spec } of client.list<Composition>(PATH, { query: { limit: 50 } })) {
      // A function's input may be a template or a program, so its text is searched.
      const words = new Set(stringifyJson(spec ?? null).split(/(?:\\.|[^\w./-])+/));
      if (words.has(apiVersion) && crds.some((crd) => words.has(crd.spec.names.kind))) names.push(metadata.name);
    }
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return `These credentials may not list Compositions. Check that none refers to ${apiVersion}.`;
  }
  if (names.length === 0) return undefined;
  const claim = `${counted(names.length, 'Composition')} cannot work without ${apiVersion}`;
  return `${claim}; change or delete: ${firstFew(names, MAX_NAMED)}.`;
}
