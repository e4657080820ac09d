import { versionNameOf } from '../../convert/error.js';
import { convertApplied, LAST_APPLIED, lastAppliedOf } from '../../convert/last-applied.js';
import { canonicalJson } from '../../json/text.js';
import type { JsonObject } from '../../json/value.js';
import type { Job } from '../job/job.js';
import type { Item } from '../job/objects.js';
import { rewriteKeepingOwners } from './keep-owners.js';
import type { Retirement } from './retirement.js';

/** The manifest that was last applied to the object, if it is of the retiring version. */
export function oldManifestOf({ leaving }: Retirement, item: Item): JsonObject | undefined {
  const manifest = lastAppliedOf(item);
  return manifest && leaving.includes(versionNameOf(manifest)) ? manifest : undefined;
}

/** That manifest in the newest surviving version that it converts to, as kubectl would have recorded it. */
export function convertManifest(
  { preview, managerTargets }: Retirement,
  item: Item,
  manifest: JsonObject,
): string | undefined {
  for (const version of managerTargets) {
    const live = preview.tryConvert(item, version);
    const converted = live && convertApplied(manifest, live, preview.annotations, preview.tryConvert);
    if (converted) return `${canonicalJson(converted)}\n`;
  }
  return undefined;
}

/** Converts the annotation, so that the next `kubectl apply` can tell which fields it no longer lists. */
export async function convertLastApplied(job: Job, retirement: Retirement, item: Item): Promise<void> {
  const manifest = oldManifestOf(retirement, item);
  const text = manifest && convertManifest(retirement, item, manifest);
  if (!text) return;
  await rewriteKeepingOwners(job, retirement.crd, item, {
    through: retirement.through,
    change: { annotations: { [LAST_APPLIED]: text } },
    field: ['f:metadata', 'f:annotations', `f:${LAST_APPLIED}`],
  });
}
