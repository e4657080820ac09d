import { firstFew } from '../text/wording.js';
import type { Crd } from './crd.js';
import { fieldsNotIn } from './differences.js';
import { ANY, shapesOf } from './shape.js';

/** The first way in which a version's fields are not those of the storage version, in words. */
export function findSchemaDifference(crd: Crd): string | undefined {
  const shapes = shapesOf(crd);
  const storage = crd.spec.versions.find((version) => version.storage)?.name ?? '';
  const storageShape = shapes.get(storage) ?? ANY;
  for (const [version, shape] of shapes) {
    const extra = fieldsNotIn(shape, storageShape);
    if (extra.length > 0) return `${storage} cannot hold ${firstFew(extra)} of ${version}`;
    const missing = fieldsNotIn(storageShape, shape);
    if (missing.length > 0) return `${version} cannot hold ${firstFew(missing)} of ${storage}`;
  }
  return undefined;
}
