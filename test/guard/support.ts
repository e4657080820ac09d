import { expect } from 'vitest';
import { CompiledConversion } from '../../src/convert/compiled.js';
import type { Conversion } from '../../src/convert/define.js';
import { Registry } from '../../src/convert/registry.js';
import { GuardedKind } from '../../src/guard/kind.js';
import { mutate } from '../../src/guard/mutate.js';
import { validate } from '../../src/guard/validate.js';

/** Takes writes to the main resource through the guard, in process. */
export function guardOf(conversion: Conversion, crd) {
  const compiled = new CompiledConversion(conversion, crd, { live: true });
  const registry = new Registry([compiled]);
  const kind = new GuardedKind(compiled, (object, version) => registry.convert(object, version));
  const convert = (object, version: string): any => kind.withDefaults(registry.convert(object, version).object);

  /** Both phases. Returns the object as it would be stored, or throws the denial. */
  function write(oldObject, given) {
    const request = { oldObject, object: kind.withDefaults(given), isStatus: false, fieldManager: undefined };
    const { denial, metadata } = mutate(kind, request);
    const managedFields = metadata?.managedFields ?? given.metadata.managedFields;
    const object: any = { ...request.object, metadata: { ...given.metadata, ...metadata, managedFields } };
    const refusal = denial ?? validate(kind, { ...request, object }).denial;
    if (refusal) throw new Error(`${refusal.code}: ${refusal.message}`);
    // The apiserver may call again, after other webhooks.
    expect(mutate(kind, { ...request, object }).metadata).toBeUndefined();
    return object;
  }
  const edit = (object, ...specs: object[]) => specs.reduce((old: any, spec) => write(old, { ...old, spec }), object);
  return { kind, convert, write, edit };
}
