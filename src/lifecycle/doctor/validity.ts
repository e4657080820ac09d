import type { KubeClient } from '../../kube/client.js';
import { ApiError } from '../../kube/status.js';
import { runRules } from '../../schema/cel/rules.js';
import type { Crd } from '../../schema/crd.js';
import { applyDefaults } from '../../schema/defaults.js';
import { ANY, shapesOf } from '../../schema/shape.js';
import { findViolations, type Violation } from '../../schema/validate.js';
import { counted, firstFew, printable } from '../../text/wording.js';
import { AffectedObjects } from '../job/affected.js';
import { listObjects, namespacedName } from '../job/objects.js';
import { storageOf } from '../job/versions.js';
import { finding, type DoctorFinding } from './finding.js';

/** Finds the objects that break the storage version's schema. Conversion validates nothing, so they can be stored. */
export async function diagnoseValidity(client: KubeClient, crd: Crd): Promise<DoctorFinding | undefined> {
  const storage = storageOf(crd);
  const shape = shapesOf(crd).get(storage) ?? ANY;
  const invalid = new AffectedObjects();
  try {
    for await (const { items } of listObjects(client, crd, { versions: [storage] })) {
      for (const item of items) {
        const object = applyDefaults({ ...item, metadata: { name: item.metadata.name } }, shape);
        const { violations, blocksRules } = findViolations(object, shape);
        const all = [...violations, ...runRules(object, shape, { blocked: blocksRules }).violations];
        if (all.length > 0) invalid.add(namespacedName(item), firstFew(all.map(describe)));
      }
    }
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const message = `not all objects could be validated: ${printable(error.message)}`;
    return finding('warning', 'not-checked', message, 'fix that, and run this again');
  }
  if (invalid.count === 0) return undefined;
  const message = `${storage}, the storage version, would refuse ${counted(invalid.count, 'stored object')}`;
  const help = `correct these fields, or have the conversion do so: until then an edit near them can fail, and so does a restore from a backup`;
  return finding('warning', 'invalid-object', message, help, invalid);
}

/** A rule's message may quote a value, so the rule itself is named. */
function describe({ field, message, rule }: Violation): string {
  return `${field || 'the object'} ${rule ? `breaks the rule ${rule.rule}` : message}`;
}
