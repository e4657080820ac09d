// Settings that depend on where a field lies, and that only a real build can judge.
import { CrdshiftError } from '../../../errors.js';
import { fieldsOf } from '../../../json/field.js';
import { get } from '../../../json/value.js';
import { shapeAt } from '../../../schema/places.js';
import type { ManifestConverter } from '../converter.js';
import type { FieldMap } from '../fields/field-map.js';
import { rewriteFieldSpec } from './field-paths.js';
import { closureOf, type Kustomization } from './kustomization.js';

/** kustomize finds images by these names, at any depth. */
const IMAGE_FIELDS = new Set<unknown>(['containers', 'initContainers']);

/** Names a setting of an overlay, or of what it includes, that may do something else to the converted objects. */
export function findUnfollowed(overlay: Kustomization, { oldVersions }: ManifestConverter): string | undefined {
  for (const { settings, configurations } of closureOf(overlay)) {
    if (settings.get('openapi').get('path').text) return 'an openapi schema';
    if (settings.get('images').items.length && oldVersions.some(({ map }) => renamesImages(map))) return 'images';
    for (const [, spec] of configurations.flatMap(({ value }) => fieldsOf(value ?? null))) {
      const path = get(spec, 'path');
      if (typeof path !== 'string' || get(spec, 'kind') !== undefined) continue;
      const group = get(spec, 'group');
      const picked = oldVersions.filter((old) => !group || group === old.group);
      if (picked.some(({ map }) => moves(path, map))) return `the field spec for ${path}, which names no kind,`;
    }
  }
  return undefined;
}

function renamesImages({ rules }: FieldMap): boolean {
  return rules.some(({ here = [], there = [] }) =>
    [here, there].some(
      (path) =>
        here.at(-1) !== there.at(-1) &&
        (IMAGE_FIELDS.has(path.at(-1)) || (path.at(-1) === 'image' && IMAGE_FIELDS.has(path.at(-3)))),
    ),
  );
}

function moves(path: string, map: FieldMap): boolean {
  if (!shapeAt(map.from.shape, path.split('/').slice(0, 2))) return false;
  try {
    return rewriteFieldSpec(path, map) !== path;
  } catch (error) {
    if (error instanceof CrdshiftError) return true;
    throw error;
  }
}
