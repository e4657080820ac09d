import { withoutFields } from '../../crossplane/fields.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError } from '../../kube/status.js';
import { listObjects, namespacedName, type Item } from '../../lifecycle/job/objects.js';
import { hasWebhook, servedOf } from '../../lifecycle/job/versions.js';
import { labelled, type InputObject } from '../check/inputs.js';
import { hideWebhookMessage } from '../live-values.js';
import { isOfKind } from '../recognition.js';
import type { ObjectSource } from './diff.js';
import type { Side } from './side.js';

/** So many live objects are kept in memory, to be compared with their conversions. */
const MAX_LIVE_CONVERSIONS = 500;

/** The manifests of the old CRD and, given a client, the cluster's objects. It only reads. */
export function objectSourceOf(
  { crd, compiled, crossplaneFields }: Side,
  inputs: readonly InputObject[],
  client: KubeClient | undefined,
): ObjectSource {
  const manifests = inputs
    .filter(({ object }) => isOfKind(object, compiled))
    .map((input) => labelled({ ...input, object: withoutFields(input.object, crossplaneFields) }));

  const unlisted = new Map<string, string>();

  async function* live(version: string): AsyncGenerator<Item> {
    if (!client || !servedOf(crd).includes(version)) return;
    if (unlisted.has(version)) return;
    try {
      for await (const { items } of listObjects(client, crd, { versions: [version] })) {
        yield* items.map((item) => withoutFields(item, crossplaneFields));
      }
    } catch (error) {
      // A broken webhook or a missing permission must not hide the findings that need no objects.
      if (!(error instanceof ApiError)) throw error;
      unlisted.set(version, hideWebhookMessage(error).message);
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
      for await (const item of live(version)) yield labelled({ object: item, isStored: true });
    },

    async *liveConversions(versions) {
      // The storage version comes first, if it is served.
      const [source, ...others] = servedOf(crd).filter((name) => versions.includes(name));
      if (!hasWebhook(crd) || source === undefined) return;
      const stored = await firstLive(source);
      for (const version of others) {
        for (const [id, converted] of await firstLive(version)) {
          const item = stored.get(id);
          if (item) yield [labelled({ object: item, isStored: true }), labelled({ object: converted }).object];
        }
      }
    },
  };
}
