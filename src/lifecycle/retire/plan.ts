import { defineConversion, type Conversion } from '../../convert/define.js';
import { findUnroutable } from '../../convert/wiring.js';
import { CrdshiftError } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';
import type { JsonObject } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { loadConversionOf } from './config.js';
import { hasVersion, hasWebhook, oldStoredOf, requireServedStorage, servedOf, storageOf } from '../job/crd.js';
import { findDataLoss, pruningOf, type LossFinder } from '../job/data-loss.js';
import type { Job } from '../job/job.js';
import { dryRunMending } from './fixer.js';
import { RoundTripWriter } from '../fix/round-trip.js';
import { MIGRATION_NEEDS } from '../migrate/migrate.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { requirePermissions } from '../job/permissions.js';
import { dryRunCrdChanges } from './retire.js';
import { Retirement } from './retirement.js';
import { rewrite } from '../job/rewrite.js';
import { sweep } from '../job/sweep.js';
import { AffectedObjects } from '../job/affected.js';

export interface RetireOptions {
  /** The file of the config that the webhook runs. */
  readonly config?: string;
  readonly dropData?: boolean;
}

/** What a retirement will do. */
export interface RetirePlan {
  readonly retirement: Retirement;
  readonly objects: number;
  /** The managers that move, each with its number of objects. */
  readonly managers: ReadonlyMap<string, number>;
  /** How many objects have saved values that become fields first. */
  readonly mended: number;
  /** Whether the version is not served, and has to be for that. */
  readonly servesAgain: boolean;
  /** How many objects have annotations to clear. */
  readonly annotated: number;
  readonly lost: AffectedObjects;
}

/** So many objects are read through every version, to see that the config is the one that the webhook runs. */
const COMPARED = 25;

/** Rehearses a retirement on every object, and makes every refusal. Writes nothing. */
export async function planRetirement(
  job: Job,
  crd: Crd,
  version: string,
  { config, dropData = false }: RetireOptions,
): Promise<RetirePlan> {
  requireRetirable(crd, version);
  const conversion = hasWebhook(crd) ? await loadConversionOf(crd, config) : withoutWebhook(crd, version);
  requireRoutes(crd, version, conversion);
  await requirePermissions(job.client, crd, { ...MIGRATION_NEEDS, crd: ['patch'] });

  const retirement = new Retirement(conversion, crd, version);
  const { through } = retirement;
  await dryRunCrdChanges(job, retirement);
  const writer = new RoundTripWriter(job, crd);
  const managers = new Map<string, number>();
  const lost = new AffectedObjects();
  let mended = 0;
  let servesAgain = false;
  let annotated = 0;
  let compared = 0;

  job.progress.say('Rehearsing the change to every object');
  const { objects, failed } = await sweep(job, crd, {
    through,
    async visit(item) {
      if (hasWebhook(crd) && compared++ < COMPARED) await requireAgreement(job, retirement, item);
      const mending = await dryRunMending(job, retirement, item, { writer, dropData });
      const cleanup = retirement.cleanupOf(mending.result, item);
      await rewrite(job, crd, item, { through, change: cleanup.change, dryRun: true });
      for (const manager of cleanup.managers) managers.set(manager, (managers.get(manager) ?? 0) + 1);
      if (mending.versions.length > 0) mended++;
      if (mending.versions.some((name) => !servedOf(crd).includes(name))) servesAgain = true;
      if (cleanup.change?.annotations) annotated++;
      if (cleanup.lost.length > 0) lost.add(namespacedName(item), cleanup.lost.join(', '));
    },
  });
  const mend = 'mend that and run this again; nothing was changed';
  failed.refuse('unsafe-operation', (part) => `${version} cannot be retired because of ${part}:`, mend);
  // With no config, a slip looks like a version that was retired already. It can mislead only if others remain to retire.
  const isKnown = hasWebhook(crd) || hasVersion(crd, version) || managers.size > 0;
  if (!isKnown && crd.spec.versions.length > 1) throw noSuchVersion(crd, version);

  if (conversion.options.remainder === false && hasVersion(crd, version)) {
    await findDataLoss(job, crd, hasWebhook(crd) ? roundTripLoss(retirement) : pruningOf(crd), lost, dropData);
  }
  if (!dropData) {
    const first = hasVersion(crd, version) ? '' : `add ${version} back to the CRD and run this again, `;
    lost.refuse(
      'data-loss',
      (part) => `retiring ${version} would lose these fields of ${part}:`,
      `${first}move the values to fields that survive, or pass --drop-data; nothing was changed`,
    );
  }
  return { retirement, objects, managers, mended, servesAgain, annotated, lost };
}

function requireRetirable(crd: Crd, version: string): void {
  if (version === storageOf(crd)) {
    throw new CrdshiftError('unsafe-operation', `${version} is the storage version`, {
      where: crd.metadata.name,
      help: 'set storage: true for another version first, and apply the CRD',
    });
  }
  requireServedStorage(crd);
}

function requireRoutes(crd: Crd, version: string, { edges, file }: Conversion): void {
  const isNamed = edges.some(({ from, to }) => from === version || to === version);
  if (!isNamed && !hasVersion(crd, version)) throw noSuchVersion(crd, version);
  const stranded = findUnroutable(
    edges,
    crd.spec.versions.map(({ name }) => name),
  );
  if (stranded.length === 0) return;
  throw new CrdshiftError('unsafe-operation', `no edge of the config leads to ${stranded.join(' or ')}`, {
    where: file,
    help: `use the config that the webhook runs: it needs a route between all versions, ${version} among them`,
  });
}

function noSuchVersion({ metadata, spec }: Crd, version: string): CrdshiftError {
  const names = spec.versions.map(({ name }) => name);
  return new CrdshiftError('bad-usage', `the CRD has no version ${version}`, {
    where: metadata.name,
    help: `its versions are ${names.join(', ')}; if ${version} was retired, nothing is left to do`,
  });
}

/** What strategy None does. */
function withoutWebhook(crd: Crd, version: string): Conversion {
  const others = new Set([version, ...crd.spec.versions.map(({ name }) => name)]);
  others.delete(storageOf(crd));
  const start = defineConversion({ name: crd.metadata.name, remainder: false });
  return [...others].reduce((conversion, name) => conversion.between(storageOf(crd), name), start);
}

async function requireAgreement(job: Job, retirement: Retirement, item: Item): Promise<void> {
  const { crd, through, preview, conversion } = retirement;
  const keepsRemainder = conversion.options.remainder !== false;
  for (const version of servedOf(crd).filter((name) => name !== through)) {
    const real = await readObject(job.client, crd, version, item);
    if (real?.metadata.resourceVersion !== item.metadata.resourceVersion) continue;
    const local = preview.before(item, version);
    const differencesFrom = (view: JsonObject): string[] => {
      // With no remainder, an object that is still stored in this version shows more here than a conversion can.
      const unseen = keepsRemainder ? preview.missing(view, local, version) : [];
      return [...new Set([...unseen, ...preview.missing(local, view, version)])];
    };
    let fields = differencesFrom(real);
    if (fields.length > 0 && keepsRemainder && oldStoredOf(crd).length > 0) {
      // The read of an object that is stored in an old version may not have passed `through`, where entries become fields.
      const lasting = new Set(differencesFrom(preview.before(preview.before(real, through), version)));
      fields = fields.filter((field) => lasting.has(field));
    }
    if (fields.length > 0) {
      const message = `the webhook and the config disagree on ${firstFew(fields)} of ${version}; use the config that it runs`;
      throw new CrdshiftError('unsafe-operation', message);
    }
  }
}

/** The migration rewrites the objects of every old stored version, and not only those of the one that retires. */
function roundTripLoss({ crd, preview }: Retirement): LossFinder {
  const storage = storageOf(crd);
  return (version) => (item) => preview.missing(item, preview.before(preview.before(item, storage), version), version);
}
