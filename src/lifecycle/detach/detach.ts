import { CrdshiftError } from '../../errors.js';
import { DETACHED_ANNOTATION, isMarkedDetached } from '../../kube/names.js';
import { ApiError } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { applyDefaults } from '../../schema/defaults.js';
import { ANY, shapesOf } from '../../schema/shape.js';
import { findSchemaDifference } from '../../schema/version-difference.js';
import { stringifyJson } from '../../json/text.js';
import { equal, type Json } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { dryRunCrdPatch, requireServedStorage, updateCrd } from '../job/crd.js';
import { hasWebhook, oldStoredOf, servedOf, storageOf } from '../job/versions.js';
import type { Job } from '../job/job.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { requirePermissions } from '../job/permissions.js';
import { WebhookProbe } from '../job/probe.js';
import { migrate, MIGRATION_NEEDS } from '../migrate/migrate.js';
import { describeFields, SavedFields } from '../job/saved.js';
import { sweep } from '../job/sweep.js';
import { AffectedObjects } from '../job/affected.js';

/** A merge patch, unlike an apply, removes the whole stanza whoever owns its parts. */
export const DETACH_PATCH = {
  metadata: { annotations: { [DETACHED_ANNOTATION]: 'true' } },
  spec: { conversion: { strategy: 'None', webhook: null } },
};

export function isDetached(crd: Crd): boolean {
  return !hasWebhook(crd) && isMarkedDetached(crd);
}

/** Refuses unless every object would read the same without the webhook. Writes nothing. */
export async function checkDetachment(job: Job, crd: Crd): Promise<void> {
  const { name } = crd.metadata;
  const [through, ...others] = hasWebhook(crd) ? servedOf(crd) : [];
  const objects = needsRewrite(crd) ? MIGRATION_NEEDS.objects : ['get', 'list'];
  await requirePermissions(job.client, crd, { crd: ['patch'], objects: through ? objects : [] });
  const refusal = (message: string, help: string): CrdshiftError =>
    new CrdshiftError('unsafe-operation', message, { where: name, help: `${help}; nothing was changed` });
  const retire = `keep one version, and end the others with \`crdshift retire ${name} VERSION\``;

  const difference = findSchemaDifference(crd);
  if (difference) throw refusal(`the versions differ, so they need the webhook: ${difference}`, retire);
  if (hasWebhook(crd) && oldStoredOf(crd).length > 0) {
    const stored = oldStoredOf(crd).join(' or ');
    throw refusal(`objects may still be stored as ${stored}`, `run \`crdshift migrate ${name}\` first`);
  }
  if (hasWebhook(crd) && crd.spec.versions.length > 1) requireServedStorage(crd);
  await dryRunCrdPatch(job, name, () => DETACH_PATCH);
  if (!through) return;
  if (others.length > 0) await requireSameInAll(job, crd, retire);
  await requireNoSavedValues(job, crd, through);
}

/** No object can be compared in a version that is not served. It may be stored so, whatever `storedVersions` says. */
function needsRewrite(crd: Crd): boolean {
  return hasWebhook(crd) && crd.spec.versions.length > 1 && crd.spec.versions.some(({ served }) => !served);
}

/** Compares each object across versions, since a webhook may change values even between equal schemas. */
async function requireSameInAll(job: Job, crd: Crd, help: string): Promise<void> {
  const through = storageOf(crd);
  const others = servedOf(crd).filter((version) => version !== through);
  const probe = new WebhookProbe(job.client, crd);
  const shapes = shapesOf(crd);
  const fieldsOf = (item: Item, version: string): Json =>
    applyDefaults({ ...item, metadata: null }, shapes.get(version) ?? ANY);
  job.progress.say('Checking that every object reads the same in every version');
  const { failed } = await sweep(job, crd, {
    through,
    async visit(item) {
      await job.pace();
      for (const version of others) {
        const other = await readObject(job.client, crd, version, item);
        if (!other) continue;
        const returned = (await probe.roundTrip(item, version)) ?? other;
        if ([other, returned].some(({ metadata }) => metadata.resourceVersion !== item.metadata.resourceVersion)) {
          throw new ApiError({ code: 409, message: 'it keeps changing while it is compared' }, item.metadata.name);
        }
        const isKept = equal(fieldsOf(returned, version), fieldsOf(other, version));
        if (!isKept || !equal({ ...other, apiVersion: item.apiVersion }, item)) {
          throw new CrdshiftError('unsafe-operation', `it reads differently as ${through} and as ${version}`);
        }
      }
    },
  });
  failed.throwIfAny('unsafe-operation', (objects) => `the webhook changes ${objects}:`, `${help}; nothing was changed`);
}

/** Without the webhook, nothing restores what remainder annotations hold. */
async function requireNoSavedValues(job: Job, crd: Crd, through: string): Promise<void> {
  const saved = new SavedFields(crd);
  const holders = new AffectedObjects();
  job.progress.say('Looking for values that only the webhook can restore');
  const { failed } = await sweep(job, crd, {
    through,
    brief: true,
    visit(item) {
      const fields = saved.valuesIn(item);
      if (fields.length > 0) holders.add(namespacedName(item), firstFew(describeFields(fields)));
    },
  });
  failed.throwIfAny('unsafe-operation', (objects) => `${objects} cannot be read:`, 'fix that; nothing was changed');
  holders.throwIfAny(
    'data-loss',
    (objects) => `annotations of ${objects} hold values that only the webhook can restore:`,
    `\`crdshift doctor ${crd.metadata.name}\` says how to keep or discard each; nothing was changed`,
  );
}

/** Returns a CRD, or the two of an XRD, to strategy None, provided that its versions are still those that were checked. */
export async function detach(job: Job, crds: readonly Crd[]): Promise<void> {
  for (const crd of crds.filter(needsRewrite)) await migrate(job, crd, false);
  const checked = crds[0]!;
  const fingerprint = ({ spec, status }: Crd): string => stringifyJson([spec.versions, status?.storedVersions]);
  await updateCrd(job, checked.metadata.name, (crd) => {
    if (fingerprint(crd) === fingerprint(checked)) return isDetached(crd) ? undefined : DETACH_PATCH;
    throw new CrdshiftError('unsafe-operation', "the CRD's versions changed after they were checked", {
      where: crd.metadata.name,
      help: 'run this again; nothing was changed',
    });
  });
}
