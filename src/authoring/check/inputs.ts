import type { CompiledConversion } from '../../convert/compiled.js';
import { CrdshiftError } from '../../errors.js';
import { objectsIn, readManifests } from '../../files/manifests.js';
import type { FieldPath } from '../../json/field.js';
import { get, type JsonObject } from '../../json/value.js';
import { identityOf } from '../../steps/body.js';
import { isOfKind, nearMiss } from '../recognition.js';

/** A manifest or a live object. */
export interface InputObject {
  readonly object: JsonObject;
  /** Its file, if it has one. */
  readonly place?: string;
  /** The line of one of its fields in that file. */
  readonly lineOf?: (field: FieldPath) => number;
  /** It is in a cluster, so it must convert even if its schema would refuse it now. */
  readonly isStored?: true;
}

/** The objects of these kinds in files and folders. There is at least one. */
export async function readInputObjects(
  paths: readonly string[],
  conversions: readonly CompiledConversion[],
  onNote: (note: string) => void,
): Promise<InputObject[]> {
  const inputs: InputObject[] = [];
  for await (const file of readManifests(paths)) {
    const { path: place, values } = file;
    for (const [path, object] of objectsIn(values)) {
      const lineOf = (field: FieldPath): number => file.lineOf([...path, ...field]);
      if (conversions.some((compiled) => isOfKind(object, compiled))) inputs.push({ object, place, lineOf });
      const typo = nearMiss(object, conversions);
      if (typo) onNote(`${place}: ${typo}`);
    }
  }
  if (inputs.length) return inputs;
  const names = conversions.map(({ crd: { spec } }) => `${spec.names.kind}.${spec.group}`).join(' or ');
  throw new CrdshiftError('bad-usage', `found no ${names}`, {
    where: paths.join(', '),
    help: 'name a manifest of that kind',
  });
}

/** An input as it is tried, and its name for a report. */
export interface LabelledObject {
  /** With only the metadata that a schema or a step can see. */
  readonly object: JsonObject;
  readonly label: string;
  /** It is in a cluster, so a report must not show its values. */
  readonly isStored: boolean;
}

export function labelled({ object, place, isStored }: InputObject): LabelledObject {
  const { namespace, name = '(unnamed)' } = identityOf(object);
  const label = `${namespace ? `${namespace}/` : ''}${name}${place ? ` (${place})` : ''}`;
  const [labels, annotations] = ['labels', 'annotations'].map((key) => get(object.metadata, key));
  const members = Object.entries({ name: get(object.metadata, 'name') ?? 'example', namespace, labels, annotations });
  const metadata = Object.fromEntries(members.filter(([, value]) => value != null));
  return { object: { ...object, metadata }, label, isStored: !!isStored };
}
