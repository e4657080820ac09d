import { defineConversion, type Conversion } from '../../src/convert/define.js';
import { CompiledConversion } from '../../src/convert/compiled.js';
import { storageOf } from '../../src/lifecycle/job/versions.js';
import { fieldsNotSavedIn, overridesIn, withoutDefaulted } from '../../src/lifecycle/fix/overrides.js';
import { describeFields, SavedFields } from '../../src/lifecycle/job/saved.js';
import { applyDefaults } from '../../src/schema/defaults.js';
import type { Step } from '../../src/rules/step.js';

/** A chain of edges from v1 onwards, with one list of steps for each. */
export function chain(crd: any, edges: readonly (readonly Step[])[]): Conversion {
  let conversion: Conversion = defineConversion({ crd });
  for (const [index, steps] of edges.entries()) {
    conversion = conversion.between(`v${index + 1}`, `v${index + 2}`, ...steps);
  }
  return conversion;
}

/** The conversions and the defaulting that lie between a client and what is stored. */
export function storeOf(conversion: Conversion, crd: any) {
  const kind = new CompiledConversion(conversion, crd, { live: true });
  const storage = storageOf(crd);
  const defaulted = (object: any, version: string): any => applyDefaults(object, kind.shapes.get(version)!);
  const read = (stored: any, version: string): any => kind.convert(stored, storage, version).object;
  const write = (object: any, version: string): any =>
    defaulted(kind.convert(defaulted(object, version), version, storage).object, storage);

  /** The fields that `doctor` would name, going by a get and an empty write through one version. */
  function outdated(stored: any, version: string): string[] {
    const saved = new SavedFields(crd);
    const view = read(stored, version);
    const dropped = fieldsNotSavedIn(saved, overridesIn(saved, view), read(write(view, version), version));
    return describeFields(withoutDefaulted(saved, dropped, stored, version));
  }
  return { read, write, outdated };
}
