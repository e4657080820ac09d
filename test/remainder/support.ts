import { compileSchema, ConversionError, defineConversion, parseJson, stringifyJson, type Step } from 'crdshift';
import { CompiledConversion } from '../../src/convert/compiled.js';
import { Registry } from '../../src/convert/registry.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, objectOf, struct } from '../support/schemas.js';

const isEntry = (key: string) => key.includes('.crdshift1/');

/** The annotations that hold the remainder. */
export const entriesOf = (object: any): Record<string, string> =>
  Object.fromEntries(Object.entries<string>(object.metadata?.annotations ?? {}).filter(([key]) => isEntry(key)));

/** The object with these entries in place of its own. */
export function withEntries(object: any, entries: Record<string, string>) {
  const { annotations: old = {}, ...metadata } = object.metadata ?? {};
  const annotations = { ...Object.fromEntries(Object.entries(old).filter(([key]) => !isEntry(key))), ...entries };
  return { ...object, metadata: Object.keys(annotations).length ? { ...metadata, annotations } : metadata };
}

export function unlessRefused(convert: () => any) {
  try {
    return convert();
  } catch (error) {
    if (error instanceof ConversionError && ['step-failed', 'wrong-type'].includes(error.code)) return undefined;
    throw error;
  }
}

type Fields = Record<string, object | false>;

export interface WidgetOptions {
  /** The schemas are the cluster's own, as under `--attach`. */
  live?: boolean;
}

/** Converts widgets whose versions, v1 onwards, have these fields in their spec. `false` stands for a missing version. */
export function widgets(specs: (Fields | false)[], edges: Step[][] = [], { live = false }: WidgetOptions = {}) {
  const names = specs.map((_, index) => `v${index + 1}`);
  const parts = specs.flatMap((fields, index) => (fields ? [[names[index], { spec: struct(fields) }]] : []));
  const crd = crdOf('Widget', Object.fromEntries(parts));
  const conversion = names
    .slice(1)
    .reduce((chain, to, index) => chain.between(names[index]!, to, ...(edges[index] ?? [])), defineConversion({ crd }));
  const registry = new Registry([new CompiledConversion(conversion, crd, { live })]);
  const schemas = new Map(crd.spec.versions.map(({ name, schema }) => [name, compileSchema(schema.openAPIV3Schema)]));

  /** As the apiserver hands an object over: pruned, and with the defaults of its version. */
  const stored = (object: any): any => {
    const schema = schemas.get(object.apiVersion.split('/')[1])!;
    return parseJson(stringifyJson(schema.applyDefaults(schema.prune(object))));
  };
  const convert = (object: any, version: string): any => stored(registry.convert(stored(object), version).object);
  return { convert, stored, registry };
}

export const widget = (version: string, spec: object) => objectOf('Widget', version, { spec });

/** A copy of the object, after a client has changed its spec. */
export function edited(object: any, change: (spec: any) => unknown) {
  const copy = structuredClone(object);
  change(copy.spec);
  return copy;
}

/** Runs a law with one seeded source of choices, and names the case that fails. */
export function forCases(count: number, law: (random: Random) => void) {
  const random = new Random(SEED);
  for (let index = 0; index < count * SCALE; index++) {
    try {
      law(random);
    } catch (cause) {
      throw new Error(`case ${index} of seed ${SEED}`, { cause });
    }
  }
}
