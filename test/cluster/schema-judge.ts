import { compileSchema } from '../../src/schema/compile.js';
import type { Crd } from '../../src/schema/crd.js';
import { parseJson, stringifyJson } from '../../src/json/text.js';
import { equal } from '../../src/json/value.js';
import type { Cluster } from './support.js';

/** What the apiserver says to a dry-run create. */
export async function create(cluster: Cluster, { spec }: Crd, object: any) {
  const namespace = spec.scope === 'Cluster' ? '' : '/namespaces/default';
  const path = `/apis/${object.apiVersion}${namespace}/${spec.names.plural}?dryRun=All&fieldValidation=Ignore`;
  const { code, body } = await cluster.request('POST', path, object);
  const causes: { field: string; message: string }[] = body.details?.causes ?? [];
  return { code, body, causes };
}

function withoutServerFields(object: any) {
  const isOwn = ([key]: [string, unknown]) => !/^(uid|namespace|creationTimestamp|generation|managedFields)$/.test(key);
  return { ...object, metadata: Object.fromEntries(Object.entries(object.metadata).filter(isOwn)) };
}

/** How `compileSchema` and the apiserver differ on an object, if they do. */
export async function compare(cluster: Cluster, crd: Crd, given: any) {
  const object = parseJson(stringifyJson(given)) as any;
  const { code, body, causes } = await create(cluster, crd, object);
  const schema = crd.spec.versions.find(({ name }) => object.apiVersion.endsWith(`/${name}`))!.schema!.openAPIV3Schema!;
  const compiled = compileSchema(schema);
  const violations = compiled.validate(object);
  const valid = code === 201;
  const differ = (what: string, ours: unknown, theirs: unknown) => ({
    valid,
    difference: stringifyJson({ what, ours, theirs, object, schema }),
  });

  if (![201, 400, 422].includes(code) || valid !== !violations.length) return differ('verdict', violations, body);
  if (valid) {
    const [ours, theirs] = [compiled.applyDefaults(compiled.prune(object)), body].map(withoutServerFields);
    return equal(ours, theirs) ? { valid } : differ('stored', ours, theirs);
  }
  const fields = violations.map(({ field }) => field);
  // The apiserver reports a list-map's item that is no object twice, under two spellings of its field.
  const named = causes.filter(({ field, message }) => field !== '<nil>' && !message.includes('must be an object for'));
  const missed = named.filter(({ field }) => !fields.includes(field));
  return missed.length ? differ('fields', violations, missed) : { valid };
}
