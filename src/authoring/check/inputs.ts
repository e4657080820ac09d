import type { CompiledConversion } from '../../convert/compiled.js';
import { CrdshiftError } from '../../errors.js';
import { objectsIn, readManifests } from '../../files/manifests.js';
import type { JsonObject } from '../../json/value.js';
import { isOfKind, nearMiss } from '../recognition.js';

/** A manifest or a live object. */
export interface InputObject {
  readonly object: JsonObject;
  /** Its file, if it has one. */
  readonly place?: string;
}

/** The objects of these kinds in files and folders. There is at least one. */
export async function readInputObjects(
  paths: readonly string[],
  conversions: readonly CompiledConversion[],
  onNote: (note: string) => void,
): Promise<InputObject[]> {
  const inputs: InputObject[] = [];
  for await (const { path: place, values } of readManifests(paths)) {
    for (const [, object] of objectsIn(values)) {
      if (conversions.some((compiled) => isOfKind(object, compiled))) inputs.push({ object, place });
      const typo = nearMiss(object, conversions);
      if (typo) onNote(`${place}: ${typo}`);
    }
  }
  if (inputs.length) return inputs;
  const names = conversions.map(({ crd: { spec } }) => `${spec.names.kind}.${spec.group}`).join(' or ');
  throw new CrdshiftError('bad-usage', `found no ${names}`, {
    where: paths.join(', '),
    help: 'give --objects a manifest of that kind',
  });
}
