import type { CompiledConversion } from '../../convert/compiled.js';
import { CrdshiftError } from '../../errors.js';
import { objectsIn, readManifests } from '../../files/manifests.js';
import { get, type JsonObject } from '../../json/value.js';
import { identityOf } from '../../steps/body.js';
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

/** An input as it is tried, and its name for a report. */
export interface LabelledObject {
  /** With only the metadata that a schema or a step can see. */
  readonly object: JsonObject;
  readonly label: string;
}

export function labelled({ object, place }: InputObject): LabelledObject {
  const { namespace, name = '(unnamed)' } = identityOf(object);
  const label = `${namespace ? `${namespace}/` : ''}${name}${place ? ` (${place})` : ''}`;
  const [labels, annotations] = ['labels', 'annotations'].map((key) => get(object.metadata, key));
  const members = Object.entries({ name: get(object.metadata, 'name') ?? 'example', namespace, labels, annotations });
  const metadata = Object.fromEntries(members.filter(([, value]) => value != null));
  return { object: { ...object, metadata }, label };
}
