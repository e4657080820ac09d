import { loadConfig } from '../../config/load.js';
import { prepareConversions } from '../../config/prepare.js';
import { defineConversion, type Conversion } from '../../convert/define.js';
import { findUnroutable } from '../../convert/wiring.js';
import { definitionKindOf, xrdOf } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';
import { formatField } from '../../json/field.js';
import type { JsonObject } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { requireServedStorage } from '../job/crd.js';
import { hasVersion, hasWebhook, servedOf, storageOf, versionNamesOf } from '../job/versions.js';
import { findDataLoss, pruningOf, type LossFinder } from '../job/data-loss.js';
import type { Job } from '../job/job.js';
import { RetirementFixer } from './fixer.js';
import { MIGRATION_NEEDS } from '../migrate/migrate.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { requirePermissions } from '../job/permissions.js';
import { dryRunCrdChanges, type PlannedRetirement } from './retire.js';
import { Retirement } from './retirement.js';
import type { KindChoice } from '../dependents/kinds.js';
import { hasOldClaimRef } from '../crossplane/claims.js';
import { WebhookProbe } from '../job/probe.js';
import { StorageWriter } from '../migrate/store.js';
import { requireStashesRead } from '../migrate/webhook-loss.js';
import { countedWatches, describeUse, Readers, type VersionUse } from '../readers/readers.js';
import { findExposure, planDependents } from './dependents.js';
import { convertManifest, oldManifestOf } from './last-applied.js';
import { sweep } from '../job/sweep.js';
import { AffectedObjects } from '../job/affected.js';

export interface RetireOptions {
  /** The file of the config that the webhook runs. */
  readonly config?: string;
  readonly dropData?: boolean;
  readonly dependents?: KindChoice;
  readonly auditLog?: readonly string[];
  readonly ignoreWatches?: boolean;
}

/** What a retirement will do. */
export interface RetirePlan extends PlannedRetirement {
  readonly objects: number;
  /** The managers that move, each with its number of objects. */
  readonly managers: ReadonlyMap<string, number>;
  /** How many objects have saved values that become fields first. */
  readonly fixed: number;
  /** Whether the version is not served, and must be served again to fix those objects. */
  readonly servesAgain: boolean;
  /** How many objects have annotations to clear. */
  readonly annotated: number;
  readonly lost: AffectedObjects;
  /** How many objects gain defaults of the storage version. */
  readonly defaulted: number;
  /** How many composites have a claimRef to point at the storage version. */
  readonly rebound: number;
  /** How many objects have a last-applied annotation to convert. */
  readonly applied: number;
  /** The objects whose last-applied annotation does not convert, and stays. */
  readonly unconvertedApplies: AffectedObjects;
  /** The kinds whose ownerReferences move, each with its number of objects. */
  readonly dependents: ReadonlyMap<string, number>;
  /** Who uses each version of the CRD. */
  readonly use: readonly (VersionUse & { readonly name: string })[];
  /** What `use` cannot show. */
  readonly caveat: string;
  /** Set if new references to the version cannot be denied. */
  readonly exposure: string | undefined;
}

/** How many objects are read through every version, to check that the webhook runs this config. */
const COMPARED = 25;

/** Makes every check, with a dry run for each object, and throws if the version cannot be retired. Writes nothing. */
export async function planRetirement(job: Job, crd: Crd, version: string, options: RetireOptions): Promise<RetirePlan> {
  const { config, dropData = false, auditLog = [] } = options;
  requireRetirable(crd, version);
  const conversion = hasWebhook(crd) ? await loadConversionOf(crd, config) : withoutWebhook(crd, version);
  requireRoutes(crd, version, conversion);
  await requirePermissions(job.client, crd, { ...MIGRATION_NEEDS, crd: ['patch'] });
  const readers = await Readers.read(job.client, auditLog, (text) => job.progress.say(text));
  if (!options.ignoreWatches) requireUnwatched(crd, version, readers);

  const retirement = new Retirement(conversion, crd, version);
  await dryRunCrdChanges(job, retirement);
  // First, since a mistyped kind or a missing permission should not wait for every object's dry run.
  const dependents = await planDependents(job, retirement, options.dependents);
  const needsPolicy = options.dependents?.length !== 0 && hasVersion(crd, version);
  const exposure = needsPolicy ? await findExposure(job, retirement) : undefined;
  const deniesReferences = needsPolicy && !exposure;
  if (hasWebhook(crd) && hasVersion(crd, version) && !dropData) await requireStashesRead(job, crd);
  const changes = await dryRunObjects(job, retirement, dropData);
  const { lost } = changes;
  if (conversion.options.remainder === false && hasVersion(crd, version)) {
    await findDataLoss(job, crd, hasWebhook(crd) ? roundTripLoss(retirement) : pruningOf(crd), lost, dropData);
  }
  if (!dropData) {
    const first = hasVersion(crd, version) ? '' : `add ${version} back to the CRD and run this again, `;
    lost.throwIfAny(
      'data-loss',
      (count) => `retiring ${version} would lose these fields of ${count}:`,
      `${first}move the values to fields that survive, or pass --drop-data; nothing was changed`,
    );
  }

  // A mistyped version looks like one that is retired already. Refuse it if others could be meant.
  const isInConfig = hasWebhook(crd) && conversion.edges.some(({ from, to }) => from === version || to === version);
  const hasTraces = changes.managers.size > 0 || dependents.size > 0 || changes.applied > 0;
  const isKnown = isInConfig || hasVersion(crd, version) || hasTraces;
  if (!isKnown && (hasWebhook(crd) || crd.spec.versions.length > 1)) throw noSuchVersion(crd, version);
  const use = versionNamesOf(crd).map((name) => ({ name, ...readers.of(crd, name) }));
  return { retirement, ...changes, dependents, use, caveat: readers.caveat, exposure, deniesReferences };
}

type ObjectChanges = Omit<RetirePlan, keyof PlannedRetirement | 'dependents' | 'use' | 'caveat' | 'exposure'>;

async function dryRunObjects(job: Job, retirement: Retirement, dropData: boolean): Promise<ObjectChanges> {
  const { crd, version, through } = retirement;
  const writer = new StorageWriter(job, crd);
  const probe = new WebhookProbe(job.client, crd);
  const fixer = new RetirementFixer(job, retirement, dropData);
  const managers = new Map<string, number>();
  const lost = new AffectedObjects();
  const unconvertedApplies = new AffectedObjects();
  let defaulted = 0;
  let applied = 0;
  let rebound = 0;
  let fixed = 0;
  let servesAgain = false;
  let annotated = 0;
  let compared = 0;

  job.progress.say('Dry run: changing every object');
  const { objects, failed } = await sweep(job, crd, {
    through,
    async visit(item) {
      if (hasWebhook(crd) && compared++ < COMPARED) await requireAgreement(job, retirement, probe, item);
      const fix = await fixer.dryRun(item);
      const cleanup = retirement.cleanupOf(fix.result, item);
      await writer.write(item, { change: cleanup.change, dryRun: true });
      for (const manager of cleanup.managers) managers.set(manager, (managers.get(manager) ?? 0) + 1);
      if (fix.versions.length > 0) fixed++;
      if (fix.versions.some((name) => !servedOf(crd).includes(name))) servesAgain = true;
      if (cleanup.change?.annotations) annotated++;
      if (cleanup.lost.length > 0) lost.add(namespacedName(item), cleanup.lost.join(', '));
      if (writer.gainsDefaults(item)) defaulted++;
      if (hasOldClaimRef(crd, item)) rebound++;
      const manifest = oldManifestOf(retirement, item);
      if (manifest && convertManifest(retirement, item, manifest)) applied++;
      else if (manifest) unconvertedApplies.add(namespacedName(item), 'the steps refuse its manifest');
    },
  });
  const help = 'fix that and run this again; nothing was changed';
  failed.throwIfAny('unsafe-operation', (count) => `${version} cannot be retired because of ${count}:`, help);
  return { objects, managers, fixed, servesAgain, annotated, lost, defaulted, rebound, applied, unconvertedApplies };
}

function requireUnwatched(crd: Crd, version: string, readers: Readers): void {
  const use = readers.of(crd, version);
  if (!use.watches || !servedOf(crd).includes(version)) return;
  const claim = `${version} has ${countedWatches(use.watches)}, and those clients would stop getting events:`;
  const find = use.clients ? '' : ' (--audit-log FILE names them)';
  const restart = xrdOf(crd) ? 'restart Crossplane, which keeps watching a version that was referenceable; or ' : '';
  throw new CrdshiftError('unsafe-operation', [claim, ...describeUse([{ name: version, ...use }])].join('\n    '), {
    where: crd.metadata.name,
    help: `${restart}move the clients to another version${find}, or pass --ignore-watches; nothing was changed`,
  });
}

/** The config's conversion for a CRD of the cluster. */
async function loadConversionOf(crd: Crd, file: string | undefined): Promise<Conversion> {
  const { name } = xrdOf(crd) ?? crd.metadata;
  const { conversions } = await prepareConversions(await loadConfig(file), { live: true });
  const conversion = conversions.get(name);
  if (conversion) return conversion;
  throw new CrdshiftError('invalid-config', `the config has no conversion for ${name}`, {
    where: file,
    help: `pass --config with the one that the webhook runs; this one is for ${[...conversions.keys()].join(', ')}`,
  });
}

function requireRetirable(crd: Crd, version: string): void {
  if (version === storageOf(crd)) {
    throw new CrdshiftError('unsafe-operation', `${version} is the storage version`, {
      where: crd.metadata.name,
      help: `set ${xrdOf(crd) ? 'referenceable' : 'storage'}: true for another version first, and apply the ${definitionKindOf(crd)}`,
    });
  }
  requireServedStorage(crd);
}

function requireRoutes(crd: Crd, version: string, { edges, file }: Conversion): void {
  const stranded = findUnroutable(edges, versionNamesOf(crd));
  if (stranded.length === 0) return;
  throw new CrdshiftError('unsafe-operation', `no edge of the config leads to ${stranded.join(' or ')}`, {
    where: file,
    help: `use the config that the webhook runs: it needs a route between all versions, ${version} among them`,
  });
}

function noSuchVersion(crd: Crd, version: string): CrdshiftError {
  return new CrdshiftError('bad-usage', `the CRD has no version ${version}`, {
    where: crd.metadata.name,
    help: `its versions are ${versionNamesOf(crd).join(', ')}; if ${version} was retired, nothing is left to do`,
  });
}

/** A conversion with no steps and no remainder, which is what strategy None does. */
function withoutWebhook(crd: Crd, version: string): Conversion {
  const others = new Set([version, ...versionNamesOf(crd)]);
  others.delete(storageOf(crd));
  const start = defineConversion({ name: crd.metadata.name, remainder: false });
  return [...others].reduce((conversion, name) => conversion.between(storageOf(crd), name), start);
}

/** Throws if the webhook converts this object differently from the config. */
async function requireAgreement(job: Job, retirement: Retirement, probe: WebhookProbe, item: Item): Promise<void> {
  const { crd, through, preview, conversion } = retirement;
  const keepsRemainder = conversion.options.remainder !== false;
  for (const version of servedOf(crd).filter((name) => name !== through)) {
    await probe.roundTrip(item, version);
    const real = await readObject(job.client, crd, version, item);
    if (real?.metadata.resourceVersion !== item.metadata.resourceVersion) continue;
    const local = preview.before(item, version);
    const differencesFrom = (view: JsonObject): string[] => {
      // With no remainder, an object that is still stored in this version shows more here than a conversion can.
      const unseen = keepsRemainder ? preview.missing(view, local, version) : [];
      return [...new Set([...unseen, ...preview.missing(local, view, version)])];
    };
    let fields = differencesFrom(real);
    if (fields.length > 0 && keepsRemainder) {
      // An object stored in an old version may not have been converted via `through`, where entries become fields.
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
function roundTripLoss({ crd, preview, obsolete }: Retirement): LossFinder {
  const storage = storageOf(crd);
  return (version) => (item) => {
    const lost = preview.valuesNotIn(item, preview.before(preview.before(item, storage), version), version);
    return obsolete.leaveOut(lost, preview.defaulted(item, version), version).map(formatField);
  };
}
