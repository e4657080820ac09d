// What storing objects through a webhook would lose. It may be another project's, or crdshift with no remainder.
import { versionNameOf } from '../../convert/error.js';
import { adviceOnStash, findStashes, parseObject } from '../../convert/stashes.js';
import { formatField, valueAt } from '../../json/field.js';
import type { Json } from '../../json/value.js';
import type { Crd } from '../../schema/crd.js';
import { valuesNotIn } from '../../schema/differences.js';
import { ANY, shapesOf, type Shape } from '../../schema/shape.js';
import { parseDuration } from '../../text/duration.js';
import { counted, printable } from '../../text/wording.js';
import { AffectedObjects } from '../job/affected.js';
import type { Job } from '../job/job.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { isObjectRejected } from '../job/outage.js';
import { WebhookProbe } from '../job/probe.js';
import { sweep } from '../job/sweep.js';
import { oldStoredOf, servedOf, storageOf } from '../job/versions.js';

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
        if (!returned || lossBetween(item, returned, shape).length === 0) return;
        // The list may have come from a cache that an earlier config filled.
        const fresh = await readObject(job.client, crd, version, item);
        // If someone has written it since, it is stored anew already.
        if (fresh?.metadata.resourceVersion !== returned.metadata.resourceVersion) return;
        const fields = lossBetween(fresh, returned, shape);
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

function lossBetween(before: Item, after: Item, shape: Shape): string[] {
  return valuesNotIn({ ...before, metadata: undefined }, after, shape)
    .filter((field) => !isRespelledByGo(valueAt(before, field), valueAt(after, field)))
    .map(formatField);
}

/** A webhook in Go leaves zero values out, and writes `5m` as `5m0s`. */
function isRespelledByGo(before: Json | undefined, after: Json | undefined): boolean {
  if (after === undefined) return !before;
  const duration = typeof before === 'string' ? parseDuration(before) : undefined;
  return duration !== undefined && typeof after === 'string' && duration === parseDuration(after);
}

/**
 * Refuses objects with a stash of the storage version that no conversion reads. Once they are stored in that version,
 * the stash counts as out of date, and not even `adopt` brings its fields back.
 */
export async function requireStashesRead(job: Job, crd: Crd): Promise<void> {
  const [storage, ...others] = servedOf(crd);
  const unread = new AffectedObjects();
  let advice = '';
  async function isInEveryView(item: Item, key: string): Promise<boolean> {
    for (const version of others) {
      const view = await readObject(job.client, crd, version, item).catch((error: unknown) => {
        if (!isObjectRejected(error)) throw error;
      });
      if (view && view.metadata.annotations?.[key] === undefined) return false;
    }
    return true;
  }
  await sweep(job, crd, {
    through: storage!,
    brief: true,
    async visit(item) {
      for (const key of findStashes(item, crd)) {
        const held = parseObject(item.metadata.annotations?.[key]);
        // Go leaves the apiVersion out of a stash that was built in memory.
        const isOfStorage = held?.apiVersion ? versionNameOf(held) === storage : held?.spec && others.length > 0;
        if (!isOfStorage || !(await isInEveryView(item, key))) continue;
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
