import { CompiledConversion } from '../../convert/compiled.js';
import { defineConversion, type Conversion } from '../../convert/define.js';
import { authoredPartOf, crossplaneFieldsOf, type CrossplaneField } from '../../crossplane/fields.js';
import type { Crd } from '../../schema/crd.js';
import { InstrumentedConversion, type VersionSchema } from '../instrumented.js';

/** A config's conversion of one CRD. */
export interface ConfiguredConversion {
  readonly conversion: Conversion;
  readonly fingerprint: string;
}

/** One CRD, before or after the change. */
export class Side {
  /** Without Crossplane's own fields, which are not the author's to change. */
  readonly crd: Crd;
  readonly crossplaneFields: readonly CrossplaneField[];
  readonly config: ConfiguredConversion | undefined;
  /** Without a config, it has no edges. */
  readonly compiled: CompiledConversion;
  #instrumented: InstrumentedConversion | undefined;

  constructor(crd: Crd, config?: ConfiguredConversion) {
    this.crd = authoredPartOf(crd);
    this.crossplaneFields = crossplaneFieldsOf(crd);
    this.config = config;
    this.compiled = new CompiledConversion(config?.conversion ?? defineConversion({ crd }), this.crd, { live: true });
  }

  get instrumented(): InstrumentedConversion {
    return (this.#instrumented ??= new InstrumentedConversion(this.compiled, {}));
  }

  has(version: string): boolean {
    return this.compiled.shapes.has(version);
  }

  version(name: string): VersionSchema {
    return this.instrumented.versions.get(name)!;
  }
}
