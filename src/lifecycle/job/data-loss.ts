import { CrdshiftError } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';
import { applyDefaults } from '../../schema/defaults.js';
import { fieldsNotIn, valuesNotIn } from '../../schema/differences.js';
import { prune } from '../../schema/prune.js';
import { shapesOf } from '../../schema/shape.js';
import { formatField } from '../../json/field.js';
import { oldStoredOf, servedOf, storageOf } from './versions.js';
import type { Job } from './job.js';
import { namespacedName, type Item } from './objects.js';
import { sweep } from './sweep.js';
import type { AffectedObjects } from './affected.js';

/** Gives a function that lists the fields which an object of `version` would lose, or `undefined` if none can be lost. */
export type LossFinder = (version: string) => ((item: Item) => string[]) | undefined;

/** With no webhook, rewriting an object only prunes it to the storage version's schema. */
export function pruningOf(crd: Crd): LossFinder {
  const shapes = shapesOf(crd);
  const storage = shapes.get(storageOf(crd));
  return (version) => {
    const shape = shapes.get(version);
    if (!shape || !storage) throw new Error(`the CRD has no schema for its stored version ${version}`);
    if (fieldsNotIn(shape, storage).length === 0) return undefined;
    return ({ metadata: _metadata, ...body }) =>
      valuesNotIn(body, applyDefaults(prune(body, storage), shape), shape).map(formatField);
  };
}

/** Adds to `lost` the objects with values that only an old stored version holds. Needed where no remainder is kept. */
export async function findDataLoss(
  job: Job,
  crd: Crd,
  loss: LossFinder,
  lost: AffectedObjects,
  dropData: boolean,
): Promise<void> {
  // `storedVersions` may have been trimmed by hand, or after a migration that failed. So all served versions count.
  const versions = new Set([...oldStoredOf(crd), ...servedOf(crd)]);
  versions.delete(storageOf(crd));
  for (const version of versions) {
    const lostOf = loss(version);
    if (!lostOf) continue;
    if (!servedOf(crd).includes(version)) {
      if (dropData) continue;
      const message = `objects stored as ${version} may hold data that ${storageOf(crd)} would lose`;
      const help = `serve ${version} again so that they can be checked, or pass --drop-data; nothing was changed`;
      throw new CrdshiftError('data-loss', message, { where: crd.metadata.name, help });
    }
    job.progress.say(`Looking for data that only ${version} holds`);
    const { failed } = await sweep(job, crd, {
      through: version,
      visit(item) {
        const fields = lostOf(item);
        if (fields.length > 0) lost.add(namespacedName(item), `${fields.join(', ')} of ${version}`);
      },
    });
    failed.throwIfAny(
      'unsafe-operation',
      (count) => `${count} cannot be read as ${version}:`,
      'fix that and run this again',
    );
  }
}
