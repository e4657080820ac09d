// What a change breaks within one version.
import type { LabelledObject } from '../check/inputs.js';
import type { JSONSchemaProps } from '../../schema/crd.js';
import { shapeAt } from '../../schema/places.js';
import { pruneValue } from '../../schema/prune.js';
import { formatPath } from '../../json/path.js';
import { equal, get, isObject, type JsonObject } from '../../json/value.js';
import { SeededRandom } from '../check/random.js';
import { fieldsAt } from './fields.js';
import { findingOf, Hits, type DiffFinding } from './finding.js';
import { NAME, Prover } from './proof.js';
import { findSchemaChanges, type SchemaChange } from './schema-changes.js';
import type { Side } from './side.js';

/** A verdict must not change from run to run. */
export const SEED = 1;

const HELP: Partial<Record<SchemaChange['code'], string>> = {
  'field-removed': 'keep the field and mark it deprecated, or remove it in a new version',
  pruning: 'declare the fields that objects use, in a new version',
  default: 'objects and manifests that leave the field out change their meaning; make this change in a new version',
  refused: 'leave the default out, or change what forbids it',
  required: 'give the field a default, or require it in a new version',
};

export async function diffVersion(
  before: Side,
  after: Side,
  name: string,
  real: () => AsyncIterable<LabelledObject>,
): Promise<DiffFinding[]> {
  const schemaOf = ({ crd }: Side): JSONSchemaProps =>
    crd.spec.versions.find((each) => each.name === name)?.schema?.openAPIV3Schema ?? {};
  if (equal(schemaOf(before) as JsonObject, schemaOf(after) as JsonObject)) return [];
  const changes = findSchemaChanges(schemaOf(before), schemaOf(after));
  const nameShape = shapeAt(before.compiled.shapes.get(name)!, NAME);
  const prover = new Prover(before.version(name), after.version(name), nameShape, new SeededRandom(SEED));

  const hits = new Map(changes.map((change) => [change, new Hits()]));
  for await (const each of changes.length > 0 ? real() : []) {
    for (const change of changes) if (isHit(change, each.object, prover)) hits.get(change)!.add(each);
  }

  const findings: DiffFinding[] = [];
  for (const change of changes) {
    const { code, path, member, effect, detail = null } = change;
    const { first, seenIn } = hits.get(change)!;
    const proof = effect === 'rejects' ? await prover.prove(change, first) : undefined;
    const isUnproved = effect === 'rejects' && !proof;
    // Few defaults break anything, so one without a proof is not worth a word.
    if (isUnproved && code === 'refused') continue;
    const fields = {
      severity: effect === 'alters' || proof ? ('error' as const) : ('warning' as const),
      code,
      field: formatPath(member === undefined ? path : [...path, member]),
      message: change.message + (isUnproved ? '; no object was found that it refuses' : ''),
      help: isUnproved || effect === 'disturbs' ? undefined : (HELP[code] ?? 'make this change in a new version'),
      from: name,
      to: name,
      ...proof,
      seenIn,
    };
    findings.push(findingOf(fields, after.crd.metadata.name, [change.message, detail]));
  }
  return findings;
}

function isHit(change: SchemaChange, object: JsonObject, prover: Prover): boolean {
  const { code, path, after, effect } = change;
  if (effect === 'rejects') return prover.isHitBy(change, object);
  if (code === 'pruning')
    return fieldsAt(object, path).some(
      ([, value]) => !equal(pruneValue(value, { ...after, embedded: after.embedded || path.length === 0 }), value),
    );
  const key = path.at(-1);
  if (code !== 'default' || typeof key !== 'string') return fieldsAt(object, path).length > 0;
  return fieldsAt(object, path.slice(0, -1)).some(([, parent]) => isObject(parent) && get(parent, key) === undefined);
}
