import { Refusal } from '../refusal.js';
import { kindsOf } from '../schema/crd.js';
import { isObject, type Json } from '../json/value.js';
import { ConversionError, splitApiVersion } from './error.js';
import type { CompiledConversion, Outcome } from './compiled.js';

export interface RegistryOptions {
  /** Also convert to a version that only an edge names. The result must never reach an apiserver. */
  readonly allowsUnknownTargets?: boolean;
}

/** The conversions that one webhook serves, one for each CRD. */
export class Registry {
  #conversions: readonly CompiledConversion[];
  readonly #allowsUnknownTargets: boolean;

  constructor(conversions: readonly CompiledConversion[] = [], { allowsUnknownTargets = false }: RegistryOptions = {}) {
    this.#conversions = conversions;
    this.#allowsUnknownTargets = allowsUnknownTargets;
  }

  /** Adds a conversion, or replaces that of the same CRD. */
  set(compiled: CompiledConversion): void {
    this.#conversions = [
      ...this.#conversions.filter(({ crd }) => crd.metadata.name !== compiled.crd.metadata.name),
      compiled,
    ];
  }

  replaceAll(conversions: readonly CompiledConversion[]): void {
    this.#conversions = conversions;
  }

  find(group: string, kind: Json | undefined): CompiledConversion | undefined {
    return this.#conversions.find(({ crd }) => crd.spec.group === group && kindsOf(crd).includes(kind as string));
  }

  /** `version` is `v2` or `group/v2`. The result shares subtrees with the object, which may be frozen afterwards. */
  convert(object: Json, version: string): Outcome {
    try {
      return this.#convert(object, version);
    } catch (error) {
      // Anything else is a bug in crdshift, and no fault of the object or the steps.
      throw error instanceof Refusal ? new ConversionError(error, object, version) : error;
    }
  }

  #convert(object: Json, version: string): Outcome {
    if (!isObject(object) || typeof object.apiVersion !== 'string' || typeof object.kind !== 'string') {
      throw new Refusal('invalid-object', 'a Kubernetes object has an apiVersion and a kind');
    }
    const [group, from] = splitApiVersion(object.apiVersion);
    const [desiredGroup, to] = splitApiVersion(version);
    const compiled = this.find(group, object.kind);
    if (!compiled) throw this.#unknownKind(group);
    if (desiredGroup && desiredGroup !== group) {
      throw new Refusal('no-route', `an object of the group ${group} cannot convert to the group ${desiredGroup}`);
    }
    const lacksSchema = from !== to && compiled.knows(to) && !compiled.shapes.has(to);
    if (lacksSchema && !this.#allowsUnknownTargets) throw noSchema(to);
    return compiled.convert(object, from, to);
  }

  #unknownKind(group: string): Refusal {
    const kinds = this.#conversions.flatMap(({ crd }) => kindsOf(crd).map((kind) => `${kind}.${crd.spec.group}`));
    const known = kinds.join(', ') || 'none';
    return new Refusal(
      'unknown-kind',
      `no conversion is defined for this kind in the group ${group} (known: ${known})`,
    );
  }
}

/** Without the schema nothing can be saved, and the apiserver would prune whatever the version cannot hold. */
function noSchema(version: string): Refusal {
  const cause = `the webhook has no schema for ${version}, so fields that ${version} cannot hold would be lost`;
  return new Refusal('no-route', `${cause}; update the webhook's copy of the CRD, or serve with --attach`);
}
