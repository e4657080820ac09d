import { defineConversion, type Conversion } from '../convert/define.js';
import { findUnroutable } from '../convert/wiring.js';
import { CrdshiftError } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { loadConversionOf } from './config.js';
import { hasWebhook, oldStoredOf, servedOf, storageOf } from './crd.js';
import { some } from './differences.js';
import type { Job } from './job.js';
import { findPrunedData, MIGRATION_NEEDS } from './migrate.js';
import { nameOf, readObject, type Item } from './objects.js';
import { requirePermissions } from './permissions.js';
import { Retirement, withoutVersion } from './retirement.js';
import { rewrite } from './rewrite.js';
import { sweep } from './sweep.js';
import { Tally } from './tally.js';

export interface RetireOptions {
  /** The file of the config that the webhook runs. */
  readonly config?: string;
  /** The version that managers move to. */
  readonly moveTo?: string;
  readonly dropData?: boolean;
}

/** What a retirement will do. */
export interface Survey {
  readonly retirement: Retirement;
  readonly objects: number;
  /** The managers that move, each with its number of objects. */
  readonly managers: ReadonlyMap<string, number>;
  /** How many objects have annotations to clear. */
  readonly annotated: number;
  readonly lost: Tally;
}

/** So many objects are read through every version, to see that the config is the one that the webhook runs. */
const COMPARED = 25;

/** Rehearses a retirement on every object, and makes every refusal. Writes nothing. */
export async function surveyRetirement(
  job: Job,
  crd: Crd,
  version: string,
  { config, moveTo, dropData = false }: RetireOptions,
): Promise<Survey> {
  refuseVersions(crd, version, moveTo);
  const conversion = hasWebhook(crd) ? await loadConversionOf(crd, config) : withoutWebhook(crd, version);
  refuseRoutes(crd, version, conversion);
  await requirePermissions(job.client, crd, { ...MIGRATION_NEEDS, crd: ['patch'] });

  const retirement = new Retirement(conversion, crd, version, moveTo);
  const { through } = retirement;
  const [managers, lost] = [new Map<string, number>(), new Tally()];
  let [annotated, compared] = [0, 0];

  job.progress.say('Rehearsing the change to every object');
  const { objects, failed } = await sweep(job, crd, {
    through,
    async visit(item) {
      if (hasWebhook(crd) && compared++ < COMPARED) await requireAgreement(job, retirement, item);
      const cleanup = retirement.plan(item);
      await rewrite(job, crd, item, { through, change: cleanup.change, dryRun: true });
      for (const manager of cleanup.managers) managers.set(manager, (managers.get(manager) ?? 0) + 1);
      if (cleanup.change?.annotations) annotated++;
      if (cleanup.lost.length > 0) lost.add(nameOf(item), some(cleanup.lost));
    },
  });
  const mend = 'mend that and run this again; nothing was changed';
  failed.refuse('unsafe-operation', (part) => `${version} cannot be retired because of ${part}:`, mend);
  if (!hasWebhook(crd) && !hasVersion(crd, version) && managers.size === 0) throw noSuchVersion(crd, version);

  await findUnsavedData(job, retirement, lost, dropData);
  if (!dropData) {
    lost.refuse(
      'data-loss',
      (part) => `only ${version} holds these fields of ${part}:`,
      `move the values to fields that survive, or pass --drop-data; nothing was changed`,
    );
  }
  return { retirement, objects, managers, annotated, lost };
}

export function hasVersion(crd: Crd, version: string): boolean {
  return crd.spec.versions.some(({ name }) => name === version);
}

function refuseVersions(crd: Crd, version: string, moveTo: string | undefined): void {
  const refusal = (message: string, help: string): CrdshiftError =>
    new CrdshiftError('unsafe-operation', message, { where: crd.metadata.name, help });
  if (version === storageOf(crd)) {
    throw refusal(
      `${version} is the storage version`,
      'set storage: true for another version first, and apply the CRD',
    );
  }
  const served = servedOf(withoutVersion(crd, version));
  if (served.length === 0) {
    throw refusal('no other version is served', `set served: true for ${storageOf(crd)} first, and apply the CRD`);
  }
  if (moveTo !== undefined && !served.includes(moveTo)) {
    throw new CrdshiftError('bad-usage', `managers cannot move to ${moveTo}`, {
      help: `--move-to takes ${served.join(' or ')}`,
    });
  }
}

function refuseRoutes(crd: Crd, version: string, { edges, file }: Conversion): void {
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
    help: `its versions are ${names.join(', ')}`,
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
  for (const version of servedOf(retirement.crd).filter((name) => name !== retirement.through)) {
    const real = await readObject(job.client, retirement.crd, version, item);
    if (real?.metadata.resourceVersion !== item.metadata.resourceVersion) continue;
    const local = retirement.view(item, version);
    // With no remainder, an object that is still stored in this version shows more here than a conversion can.
    const unseen = retirement.conversion.options.remainder === false ? [] : retirement.missing(real, local, version);
    const fields = [...new Set([...unseen, ...retirement.missing(local, real, version)])];
    if (fields.length > 0) {
      const message = `the webhook and the config disagree on ${some(fields)} of ${version}; use the config that it runs`;
      throw new CrdshiftError('unsafe-operation', message);
    }
  }
}

/** Where no remainder is kept, the data lies in objects that are still stored in the old version. */
async function findUnsavedData(job: Job, retirement: Retirement, lost: Tally, dropData: boolean): Promise<void> {
  const { crd, version, conversion } = retirement;
  if (conversion.options.remainder !== false) return;
  if (!hasWebhook(crd)) return findPrunedData(job, crd, lost, dropData);
  if (!oldStoredOf(crd).includes(version)) return;
  if (!servedOf(crd).includes(version)) {
    if (dropData) return;
    throw new CrdshiftError('data-loss', `objects stored as ${version} may hold data that no remainder would save`, {
      where: crd.metadata.name,
      help: `serve ${version} again so that they can be checked, or pass --drop-data; nothing was changed`,
    });
  }
  const { failed } = await sweep(job, crd, {
    through: version,
    visit(item) {
      const fields = retirement.onlyHeld(item, [storageOf(crd)]);
      if (fields.length > 0) lost.add(nameOf(item), some(fields));
    },
  });
  failed.refuse('unsafe-operation', (part) => `${part} cannot be read as ${version}:`, 'mend that and run this again');
}
