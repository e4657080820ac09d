// What storing objects through a webhook would lose. It may be another project's, or crdshift with no remainder.
import { versionNameOf } from '../../convert/error.js';
import { adviceOnStash, findStashes, isKnownStashKey, parseObject } from '../../convert/stashes.js';
import { formatField, valueAt } from '../../json/field.js';
import { equal, type JsonObject } from '../../json/value.js';
import type { Crd } from '../../schema/crd.js';
import { valuesNotIn } from '../../schema/differences.js';
import { ANY, shapesOf } from '../../schema/shape.js';
import { counted, printable } from '../../text/wording.js';
import { AffectedObjects } from '../job/affected.js';
import { pathOf } from '../job/crd.js';
import type { Job } from '../job/job.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { isObjectRejected } from '../job/outage.js';
import { WebhookProbe } from '../job/probe.js';
import { sweep } from '../job/sweep.js';
import { oldStoredOf, servedOf, storageOf } from '../job/versions.js';
import { lostFields, type LostField } from './lost-fields.js';

/** A dry run through an object's own version is converted to the storage version and back, and so shows any loss. */
export async function requireLosslessWebhook(job: Job, crd: Crd): Promise<void> {
  const probe = new WebhookProbe(job.client, crd);
  const shapes = shapesOf(crd);
  const lost = new AffectedObjects();
  const stored = oldStoredOf(crd);
  // With none listed, `storedVersions` may have been trimmed too early.
  for (const version of stored.length > 0 ? stored : servedOf(crd).slice(1)) {
    if (!servedOf(crd).includes(version)) {
      job.progress.say(`${version} is not served, so what the webhook keeps of it cannot be checked`);
      continue;
    }
    job.progress.say(`Dry run: checking that the webhook keeps every value of ${version}`);
    const shape = shapes.get(version) ?? ANY;
    let unchecked = 0;
    // An object that does not convert is named by the migration itself, which cannot store it either.
    await sweep(job, crd, {
      through: version,
      async visit(item) {
        await job.pace();
        const returned = await probe.roundTrip(item, version);
        if (!returned) unchecked++;
        if (!returned || lostFields(item, returned, shape).length === 0) return;
        // The list may have come from a cache that an earlier config filled.
        const fresh = await readObject(job.client, crd, version, item);
        // If someone has written it since, it is stored anew already.
        if (fresh?.metadata.resourceVersion !== returned.metadata.resourceVersion) return;
        const overwritten = await findOverwritten(job, crd, fresh);
        const fields = lostFields(fresh, returned, shape)
          .filter((each) => !overwritten.some((other) => isSameChange(each, other)))
          .map(({ field }) => formatField(field));
        if (fields.length > 0) lost.add(namespacedName(item), `${fields.join(', ')} of ${version}`);
      },
    });
    if (unchecked > 0) job.progress.say(`The dry run was refused for ${counted(unchecked, 'object')}`);
  }
  lost.throwIfAny(
    'data-loss',
    (objects) => `storing ${objects} as ${storageOf(crd)} would lose these fields, which the webhook does not keep:`,
    'have the webhook keep them, as crdshift does with its remainder, or pass --drop-data; nothing was changed',
  );
}

/** What mutating admission changes in any write. A dry run through the storage version shows that and nothing else. */
async function findOverwritten({ client }: Job, crd: Crd, item: Item): Promise<LostField[]> {
  const storage = storageOf(crd);
  try {
    const before = await readObject(client, crd, storage, item);
    const path = pathOf(crd, storage, item.metadata);
    const after = await client.patch<Item>(path, 'merge', {}, { query: { dryRun: 'All' } });
    return before ? lostFields(before, after, shapesOf(crd).get(storage) ?? ANY) : [];
  } catch (error) {
    if (!isObjectRejected(error)) throw error;
    return [];
  }
}

/** The two are of different versions, so the field may have moved, or its value may be spelled otherwise. */
function isSameChange(a: LostField, b: LostField): boolean {
  return equal(a.field, b.field) || (a.after !== undefined && b.after !== undefined && equal(a.before, b.before));
}

/**
 * Refuses objects with a stash of the storage version that no conversion reads. Once they are stored in that version,
 * the stash counts as out of date, and not even `adopt` brings its fields back.
 */
export async function requireStashesRead(job: Job, crd: Crd): Promise<void> {
  const [storage, ...others] = servedOf(crd);
  const shape = shapesOf(crd).get(storage!) ?? ANY;
  const unread = new AffectedObjects();
  let advice = '';
  /** A webhook that knows the annotation removes it from some view, or writes it anew. */
  async function isInEveryView(item: Item, key: string): Promise<boolean> {
    for (const version of others) {
      const view = await readObject(job.client, crd, version, item).catch((error: unknown) => {
        if (!isObjectRejected(error)) throw error;
      });
      if (view && view.metadata.annotations?.[key] !== item.metadata.annotations?.[key]) return false;
    }
    return true;
  }
  /** An unknown annotation may be a mere copy of the object, as it is or once was. */
  async function holdsHiddenField(item: Item, stash: JsonObject): Promise<boolean> {
    const shown = await readObject(job.client, crd, storage!, item);
    const fields = shown ? valuesNotIn({ ...stash, metadata: undefined }, shown, shape) : [];
    return fields.some((field) => valueAt(shown, field) === undefined);
  }
  await sweep(job, crd, {
    through: storage!,
    brief: true,
    async visit(item) {
      for (const key of findStashes(item, crd)) {
        const held = parseObject(item.metadata.annotations?.[key]);
        // Go leaves the apiVersion out of a stash that was built in memory.
        const isOfStorage = held?.apiVersion ? versionNameOf(held) === storage : held?.spec && others.length > 0;
        if (!held || !isOfStorage) continue;
        if (!isKnownStashKey(key) && !(await holdsHiddenField(item, held))) continue;
        if (!(await isInEveryView(item, key))) continue;
        unread.add(namespacedName(item), printable(key));
        advice = adviceOnStash(key);
      }
    },
  });
  unread.throwIfAny(
    'data-loss',
    (objects) => `another webhook saved fields of ${objects} in these annotations, and no conversion reads them:`,
    `${advice}, as in docs/taking-over.md; or pass --drop-data; nothing was changed`,
  );
}
