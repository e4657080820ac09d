import type { KubeClient } from '../../kube/client.js';
import { ApiError } from '../../kube/status.js';
import { listObjects, namespacedName, type Item } from '../../lifecycle/job/objects.js';
import { servedOf, storageOf } from '../../lifecycle/job/versions.js';
import { identityOf } from '../../steps/body.js';
import { get, type JsonObject } from '../../json/value.js';
import type { InputObject } from '../check/inputs.js';
import { isOfKind } from '../recognition.js';
import type { ObjectSource } from './diff.js';
import type { RealObject } from './finding.js';
import type { Side } from './side.js';

/** So many live objects are kept in memory, to be compared with their conversions. */
const MAX_LIVE_CONVERSIONS = 500;

/** The manifests of the old CRD and, given a client, the cluster's objects. It only reads. */
export function objectSourceOf(
  { crd, compiled }: Side,
  inputs: readonly InputObject[],
  client: KubeClient | undefined,
): ObjectSource {
  const manifests = inputs
    .filter(({ object }) => isOfKind(object, compiled))
    .map(({ object, place }) => realObjectOf(object, place));

  const unlisted = new Map<string, string>();

  async function* live(version: string): AsyncGenerator<Item> {
    if (!client || !servedOf(crd).includes(version)) return;
    if (unlisted.has(version)) return;
    try {
      for await (const { items } of listObjects(client, crd, { versions: [version] })) yield* items;
    } catch (error) {
      // A broken webhook or a missing permission must not hide the findings that need no objects.
      if (!(error instanceof ApiError)) throw error;
      unlisted.set(version, error.message);
    }
  }

  async function firstLive(version: string): Promise<Map<string, Item>> {
    const items = new Map<string, Item>();
    for await (const item of live(version)) {
      if (items.set(`${namespacedName(item)} ${item.metadata.resourceVersion}`, item).size === MAX_LIVE_CONVERSIONS)
        break;
    }
    return items;
  }

  return {
    manifests,
    unlisted,

    async *inVersion(version) {
      yield* manifests.filter(({ object }) => object.apiVersion === `${crd.spec.group}/${version}`);
      for await (const item of live(version)) yield realObjectOf(item);
    },

    async *liveConversions(versions) {
      const served = versions.filter((name) => servedOf(crd).includes(name));
      // The storage version may not be served.
      const source = served.find((name) => name === storageOf(crd)) ?? served[0];
      if (crd.spec.conversion?.strategy !== 'Webhook' || source === undefined) return;
      const stored = await firstLive(source);
      for (const version of served.filter((name) => name !== source)) {
        for (const [id, converted] of await firstLive(version)) {
          const item = stored.get(id);
          if (item) yield [realObjectOf(item), realObjectOf(converted).object];
        }
      }
    },
  };
}

/** Keeps only the metadata that a schema or a step can see. */
function realObjectOf(found: JsonObject, place?: string): RealObject {
  const { namespace, name } = identityOf(found);
  const [labels, annotations] = ['labels', 'annotations'].map((key) => get(found.metadata, key));
  const members = Object.entries({ name: name ?? 'example', namespace, labels, annotations });
  const metadata = Object.fromEntries(members.filter(([, value]) => value != null));
  const label = `${namespace ? `${namespace}/` : ''}${name ?? '(unnamed)'}${place ? ` (${place})` : ''}`;
  return { object: { ...found, metadata }, label };
}
