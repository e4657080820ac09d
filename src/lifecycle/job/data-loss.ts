import { CrdshiftError } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';
import { applyDefaults } from '../../schema/defaults.js';
import { prune } from '../../schema/prune.js';
import { shapesOf } from '../../schema/shape.js';
import { formatField } from '../../json/field.js';
import { oldStoredOf, servedOf, storageOf } from './crd.js';
import { fieldsNotIn, valuesNotIn } from './differences.js';
import type { Job } from './job.js';
import { namespacedName, type Item } from './objects.js';
import { sweep } from './sweep.js';
import type { AffectedObjects } from './affected.js';

/** For a version, how to tell which fields of its objects the storage version would lose. `undefined` if none can be. */
export type LossFinder = (version: string) => ((item: Item) => string[]) | undefined;

/** With no webhook, rewriting an object only prunes it to the storage version's schema. */
export function pruningOf(crd: Crd): LossFinder {
  const shapes = shapesOf(crd);
  const storage = shapes.get(storageOf(crd))!;
  return (version) => {
    const shape = shapes.get(version)!;
    if (fieldsNotIn(shape, storage).length === 0) return undefined;
    return ({ metadata: _metadata, ...body }) =>
      valuesNotIn(body, applyDefaults(prune(body, storage), shape), shape).map(formatField);
  };
}

/** Where no remainder is kept, a migration drops what only the old stored versions hold. Adds those objects to `lost`. */
export async function findDataLoss(job: Job, crd: Crd, loss: LossFinder, lost: AffectedObjects, dropData: boolean): Promise<void> {
  for (const version of oldStoredOf(crd)) {
    const lostOf = loss(version);
    if (!lostOf) continue;
    if (!servedOf(crd).includes(version)) {
      if (dropData) continue;
      throw new CrdshiftError(
        'data-loss',
        `objects stored as ${version} may hold data that ${storageOf(crd)} would lose`,
        {
          where: crd.metadata.name,
          help: `serve ${version} again so that they can be checked, or pass --drop-data; nothing was changed`,
        },
      );
    }
    job.progress.say(`Looking for data that only ${version} holds`);
    const { failed } = await sweep(job, crd, {
      through: version,
      visit(item) {
        const fields = lostOf(item);
        if (fields.length > 0) lost.add(namespacedName(item), `${fields.join(', ')} of ${version}`);
      },
    });
    failed.refuse(
      'unsafe-operation',
      (part) => `${part} cannot be read as ${version}:`,
      'mend that and run this again',
    );
  }
}
