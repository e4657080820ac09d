import type { CompiledConversion } from '../../convert/compiled.js';
import { ConversionError, describe, splitApiVersion, versionNameOf } from '../../convert/error.js';
import { isKnownStashKey } from '../../convert/stashes.js';
import { CrdshiftError } from '../../errors.js';
import type { FieldPath } from '../../json/field.js';
import { get, type Json, type JsonObject } from '../../json/value.js';
import { kindsOf } from '../../schema/crd.js';
import { quote } from '../../text/shell.js';
import type { Origins } from '../../yaml/matching.js';
import { InstrumentedConversion } from '../instrumented.js';
import { isOfKind, nearMiss } from '../recognition.js';
import { findUnreadStashes } from '../stashes.js';
import { FieldMap } from './fields/field-map.js';
import { upgrade, type Upgrade } from './upgrade.js';

export interface ConverterOptions {
  /** `v2` or `group/v2`. */
  readonly to: string;
  /** What becomes of data that the version cannot hold. A list drops only those fields. Any other loss is an error. */
  readonly remainder?: 'keep' | 'drop' | readonly string[] | undefined;
}

/** What became of one object. */
export interface Verdict {
  /** `undefined` if the steps refuse it. Otherwise it is set even if there are problems. */
  readonly object?: JsonObject;
  readonly origins?: Origins;
  readonly notes: readonly string[];
  readonly problems: readonly CrdshiftError[];
}

/** A kind in a version other than the target. */
export interface OldVersion {
  readonly group: string;
  readonly kind: string;
  readonly version: string;
  readonly map: FieldMap;
}

/** The conversions of a config, aimed at one version. */
export class ManifestConverter {
  readonly version: string;
  readonly oldVersions: readonly OldVersion[];
  readonly #conversions: readonly CompiledConversion[];
  readonly #targets: readonly InstrumentedConversion[];
  readonly #remainder: ConverterOptions['remainder'];

  constructor(conversions: readonly CompiledConversion[], { to, remainder }: ConverterOptions) {
    const [group, version] = splitApiVersion(to);
    this.version = version;
    this.#conversions = conversions;
    this.#remainder = remainder;
    this.#targets = conversions
      .filter(({ crd, shapes }) => shapes.has(version) && (!group || group === crd.spec.group))
      .map((compiled) => new InstrumentedConversion(compiled));
    if (!this.#targets.length) throw unknownVersion(to, conversions);
    this.oldVersions = this.#targets.flatMap((target) => oldVersionsOf(target, version));
  }

  /** Whether a text names one of the groups. If not, it holds no object to convert. */
  namesGroup(text: string): boolean {
    return this.#targets.some(({ compiled }) => text.includes(compiled.crd.spec.group));
  }

  /** Whether a text names one of the groups or kinds, and so is worth parsing. */
  mayConcern(text: string): boolean {
    const lower = text.toLowerCase();
    return this.#conversions.some(({ crd }) =>
      [crd.spec.group, ...kindsOf(crd)].some((word) => lower.includes(word.toLowerCase())),
    );
  }

  /** Whether the object is of one of the kinds, and not in the target version. */
  isOld(object: JsonObject): boolean {
    return !!this.#targetOf(object) && versionNameOf(object) !== this.version;
  }

  mapOf(object: Json | undefined): FieldMap | undefined {
    return this.oldVersions.find(
      ({ kind, map }) => get(object, 'kind') === kind && get(object, 'apiVersion') === map.from.apiVersion,
    )?.map;
  }

  nearMiss(object: JsonObject): string | undefined {
    return nearMiss(object, this.#conversions);
  }

  /** What to say about other webhooks' stashes in an object, of whatever version, that the config does not adopt. */
  notesOnStashes(object: JsonObject): string[] {
    const compiled = this.#conversionOf(object);
    const stashes = compiled ? findUnreadStashes(compiled, object) : [];
    return stashes.map(({ message, help }) => `${describe(object, this.version)}: ${message}; ${help}`);
  }

  /** Whether this is the place of a stash, which is no manifest of its own. */
  isStash(path: FieldPath): boolean {
    const key = String(path.at(-1));
    const isAdopted = this.#conversions.some(({ conversion }) => conversion.options.adopt?.annotation === key);
    return path.at(-2) === 'annotations' && (isAdopted || isKnownStashKey(key));
  }

  /** Converts an object that `isOld`. */
  convert(manifest: JsonObject): Verdict {
    const target = this.#targetOf(manifest)!;
    let result: Upgrade;
    try {
      result = upgrade(
        target,
        this.#conversionOf(manifest)!.adoptStash(manifest),
        this.version,
        this.#remainder === 'keep',
      );
    } catch (error) {
      if (error instanceof ConversionError) return { notes: [], problems: [error] };
      throw error;
    }
    const { title, object, origins, losses } = result;
    const isKept = this.#remainder === 'keep' && target.compiled.conversion.options.remainder;
    const accepted = losses.filter((loss) => isKept || this.#mayDrop(loss));
    const refused = losses.filter((loss) => !accepted.includes(loss));
    const lossNotes = accepted.length ? [`${isKept ? 'kept in annotations' : 'dropped'}: ${accepted.join(', ')}`] : [];
    return {
      object,
      origins,
      notes: [...lossNotes, ...result.notes].map((note) => `${title}: ${note}`),
      problems: [...this.#dataLoss(result, refused, manifest), ...this.#refusal(result, manifest)],
    };
  }

  #conversionOf(object: JsonObject): CompiledConversion | undefined {
    return this.#conversions.find((compiled) => isOfKind(object, compiled));
  }

  #targetOf(object: JsonObject): InstrumentedConversion | undefined {
    return this.#targets.find(({ compiled }) => isOfKind(object, compiled));
  }

  #mayDrop(loss: string): boolean {
    const remainder = this.#remainder;
    return typeof remainder === 'object' ? remainder.some((path) => isAtOrBelow(loss, path)) : remainder === 'drop';
  }

  #dataLoss({ title, versionLacking }: Upgrade, losses: readonly string[], manifest: JsonObject): CrdshiftError[] {
    if (!losses.length) return [];
    const [, own] = splitApiVersion(manifest.apiVersion as string);
    const versions = losses.map(versionLacking);
    const causes = [...new Set(versions)].map((version) => {
      const fields = losses.filter((_, index) => versions[index] === version).join(', ');
      return version === own ? `${own} has no field ${fields}` : `${version} cannot hold ${fields}`;
    });
    const paths = [...new Set(losses.map((loss) => loss.replace(/\[\d+\]/g, '[]')))];
    const keep =
      this.#remainder === 'keep'
        ? 'the config has turned the remainder off, so'
        : 'pass --remainder keep to carry that in annotations, or';
    const spelling = versions.includes(own) ? 'check the spelling; or ' : '';
    const help = `${spelling}${keep} pass --remainder drop=${paths.map(quote).join(',')} to lose it`;
    return [new CrdshiftError('data-loss', `${title}: ${causes.join('; ')}`, { help })];
  }

  #refusal({ refusals }: Upgrade, manifest: JsonObject): CrdshiftError[] {
    const reasons = refusals.map(({ field, message }) => `${field || 'the object'} ${message}`);
    if (!reasons.length) return [];
    const message = `${describe(manifest, this.version)}: ${this.version} would refuse it: ${reasons.join('; ')}`;
    const help = `change the manifest so that both versions accept it, or add a step that gives ${this.version} a valid value`;
    return [new CrdshiftError('broken-constraint', message, { help })];
  }
}

function oldVersionsOf(target: InstrumentedConversion, version: string): OldVersion[] {
  const { crd } = target.compiled;
  return target.routes
    .filter(({ to }) => to.name === version)
    .flatMap(({ from, to }) => {
      const map = new FieldMap(target, from, to);
      return kindsOf(crd).map((kind) => ({ group: crd.spec.group, kind, version: from.name, map }));
    });
}

function unknownVersion(to: string, conversions: readonly CompiledConversion[]): CrdshiftError {
  const known = conversions.flatMap(({ crd, shapes }) => [...shapes.keys()].map((name) => `${crd.spec.group}/${name}`));
  return new CrdshiftError('bad-usage', `no CRD of the config has the version ${to}`, {
    help: `choose one of ${[...new Set(known)].join(', ')}`,
  });
}

/** `path` is spelled as messages spell a field, with `[]` for any index and `*` for any key. */
function isAtOrBelow(field: string, path: string): boolean {
  const escaped = path.replace(/[^\w*]/g, '\\$&');
  const pattern = escaped.replaceAll('\\[\\]', '\\[\\d+\\]').replaceAll('*', '[^.[]+');
  return new RegExp(`^${pattern}($|[.[])`).test(field);
}
