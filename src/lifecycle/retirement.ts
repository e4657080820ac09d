import { bodyOf, mapOf, objectOf } from '../steps/body.js';
import type { Conversion } from '../convert/define.js';
import { ConversionError, splitApiVersion } from '../convert/error.js';
import { Kind } from '../convert/kind.js';
import { Registry } from '../convert/registry.js';
import { reachableFrom } from '../convert/routes.js';
import { versionOf } from '../steps/version.js';
import { CrdshiftError } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { applyDefaults } from '../schema/defaults.js';
import type { Shape } from '../schema/shape.js';
import { formatField, type FieldPath } from '../values/field.js';
import { mapMembers, type JsonObject } from '../values/value.js';
import { firstFew } from '../values/wording.js';
import { apiVersionOf, isOlder, servedOf } from './crd.js';
import { commonFields, valuesNotIn } from './differences.js';
import { fieldsOf, type SetPath } from './field-set.js';
import type { Item, ManagedFields } from './objects.js';
import { mergeEntries, translateOwnership } from './ownership.js';
import type { MetadataPatch } from './rewrite.js';

/** What retiring a version means for one object. */
export interface Cleanup {
  /** `undefined` if the object has no trace of the version. */
  readonly change: MetadataPatch | undefined;
  /** The managers that move. */
  readonly managers: readonly string[];
  /** The fields whose values no version will show afterwards. */
  readonly lost: readonly string[];
}

export function withoutVersion(crd: Crd, version: string): Crd {
  return { ...crd, spec: { ...crd.spec, versions: crd.spec.versions.filter(({ name }) => name !== version) } };
}

/** Works out each object's cleanup, by running the conversion as the webhook does now and as it will afterwards. */
export class Retirement {
  readonly crd: Crd;
  readonly conversion: Conversion;
  readonly version: string;
  /** The version that objects are read and patched through. */
  readonly through: string;
  /** The served ones come first. */
  readonly survivors: readonly string[];
  /** Whether a route between two survivors passes through the version, so that its steps must stay. */
  readonly isWaypoint: boolean;
  /** The versions that managers can move to. The newest is first, since their manifests are likely to go there. */
  readonly #heirs: readonly string[];
  /** The versions whose managers move. */
  readonly #leaving: readonly string[];
  readonly #before: Registry;
  readonly #after: Registry;
  readonly #shapes = new Map<string, Shape>();
  readonly #kind: Kind;
  /** Annotation prefixes: the version's, and those of versions retired earlier on the way to it. */
  readonly #prefixes: readonly string[];

  constructor(conversion: Conversion, crd: Crd, version: string) {
    const rest = withoutVersion(crd, version);
    [this.crd, this.conversion, this.version] = [crd, conversion, version];
    this.survivors = [...new Set([...servedOf(rest), ...rest.spec.versions.map(({ name }) => name)])];
    this.through = this.survivors[0]!;
    const byAge = (a: string, b: string): number => Number(isOlder(a, b)) - Number(isOlder(b, a));
    this.#heirs = servedOf(rest).sort(byAge);
    this.#kind = new Kind(conversion, crd, { live: true });
    this.#before = new Registry([this.#kind], { allowsUnknownTargets: true });
    this.#after = new Registry([new Kind(conversion, rest, { live: true })]);
    // While one manager's version is missing no patch keeps any owner, so all that were removed by hand go together.
    const missing = conversion.edges
      .flatMap(({ from, to }) => [from, to])
      .filter((name) => !this.#kind.shapes.has(name));
    this.#leaving = missing.includes(version) ? missing : [version];
    for (const name of new Set([...this.#leaving, ...this.survivors])) {
      this.#shapes.set(name, versionOf(crd.spec.group, name, this.#kind.shapes).shape);
    }

    const routes = reachableFrom(this.through, conversion.edges);
    const stopsTo = (end: string): string[] => routes.get(end)?.map((link) => link.to) ?? [];
    this.isWaypoint = this.survivors.some((survivor) => stopsTo(survivor).includes(version));
    const gone = stopsTo(version).filter((stop) => !this.survivors.includes(stop));
    this.#prefixes = gone.map((stop) => this.#kind.annotations.prefix(stop));
  }

  /** Throws if the object would not come through unharmed. */
  plan(item: Item): Cleanup {
    const entries = item.metadata.managedFields ?? [];
    const moving = entries.filter((entry) => this.#leaving.includes(versionOfEntry(entry)));
    const saved = this.#savedIn(item);
    const stale = this.isWaypoint ? this.#findStale(item, saved) : saved;
    const lost = saved.length > 0 ? this.#onlyHeld(this.#before.convert(item, this.version).object) : [];
    if (moving.length === 0 && stale.length === 0) return { change: undefined, managers: [], lost };

    const cleaned = withoutAnnotations(item, stale);
    const moved = mergeEntries(
      entries.flatMap((entry) => (moving.includes(entry) ? this.#move(entry, item, cleaned) : entry)),
    );
    const change = {
      ...(stale.length > 0 && { annotations: Object.fromEntries(stale.map((key) => [key, null])) }),
      // One empty entry is how a patch says "none".
      ...(moving.length > 0 && { managedFields: moved.length > 0 ? moved : [{}] }),
    };
    return { change, managers: [...new Set(moving.map((entry) => entry.manager ?? ''))], lost };
  }

  /** The fields of an object of the retiring version that no survivor can give back. */
  #onlyHeld(old: JsonObject): string[] {
    const losses = this.survivors.map((survivor) => {
      const view = this.#before.convert(old, survivor).object;
      const back = this.#before.convert(withoutAnnotations(view, this.#savedIn(view)), this.version).object;
      return this.#valuesNotIn(old, back, this.version);
    });
    return commonFields(losses).map(formatField);
  }

  /** What the object should look like in a version, going by the config. */
  view(item: JsonObject, version: string): JsonObject {
    return this.#before.convert(item, version).object;
  }

  /** The values that one object has and another lacks, defaults and the remainder aside. */
  missing(object: JsonObject, other: JsonObject, version: string): string[] {
    return this.#valuesNotIn(object, other, version).map(formatField);
  }

  #valuesNotIn(object: JsonObject, other: JsonObject, version: string): FieldPath[] {
    const shape = this.#shapes.get(version)!;
    const [before, after] = [object, other].map((each) => {
      const annotations = this.#kind.annotations.take(mapOf(each, 'annotations')).own;
      return applyDefaults({ ...bodyOf(each), metadata: { labels: mapOf(each, 'labels'), annotations } }, shape);
    });
    return valuesNotIn(before!, after, shape);
  }

  #savedIn(object: JsonObject): string[] {
    const keys = Object.keys(mapOf(object, 'annotations'));
    return keys.filter((key) => this.#prefixes.some((prefix) => key.startsWith(prefix)));
  }

  /** A waypoint's entries also carry what the survivors beyond it need. Those are the ones that they would write again. */
  #findStale(item: Item, saved: readonly string[]): readonly string[] {
    const views = this.survivors.slice(1).map((name) => ({ name, object: this.view(item, name) }));
    const needed = new Set(
      views.flatMap(({ object }) =>
        this.#savedIn(this.#after.convert(withoutAnnotations(object, this.#savedIn(object)), this.through).object),
      ),
    );
    const harmOf = (stale: readonly string[]): string[] =>
      views.flatMap(({ name, object }) => {
        const after = this.#after.convert(withoutAnnotations(item, stale), name).object;
        return this.missing(object, after, name).map((field) => `${field} of ${name}`);
      });

    const stale = saved.filter((key) => !needed.has(key));
    if (harmOf(stale).length === 0) return stale;
    const harm = harmOf([]);
    if (harm.length === 0) return [];
    const remedy = `have a rule such as added() or removed() name what the schema of ${this.version} prunes today`;
    throw new CrdshiftError('unsafe-operation', `without ${this.version}, ${firstFew(harm)} would change; ${remedy}`);
  }

  /** The entry for the survivor that shows most of the manager's fields. None if it owns nothing that survives. */
  #move(entry: ManagedFields, item: Item, cleaned: JsonObject): ManagedFields[] {
    const old = this.view(item, versionOfEntry(entry));
    const from = { body: bodyOf(old), shape: this.#shapes.get(versionOfEntry(entry))! };
    const isRemainder = ([, map, key]: SetPath): boolean =>
      map === 'f:annotations' && this.#kind.annotations.take({ [key?.slice(2) ?? '']: '' }).remainder.size > 0;

    let best: { survivor: string; paths: SetPath[]; hidden: number } | undefined;
    for (const survivor of this.#heirs) {
      const to = { body: bodyOf(this.#after.convert(cleaned, survivor).object), shape: this.#shapes.get(survivor)! };
      const convert = (body: JsonObject): JsonObject | undefined =>
        this.#tryConvert(objectOf(body, old.apiVersion as string, old), survivor);
      const paths = translateOwnership(entry, { from, to, convert, isRemainder });
      const hidden = paths?.filter(isRemainder).length ?? Infinity;
      if (paths && hidden < (best?.hidden ?? Infinity)) best = { survivor, paths, hidden };
      if (hidden === 0) break;
    }
    if (!best) {
      const message = `the steps refuse the fields of the manager ${entry.manager} on their own; they must accept partial objects`;
      throw new CrdshiftError('unsafe-operation', message);
    }
    const apiVersion = apiVersionOf(this.crd, best.survivor);
    return best.paths.length > 0 ? [{ ...entry, apiVersion, fieldsV1: fieldsOf(best.paths) }] : [];
  }

  #tryConvert(object: JsonObject, version: string): JsonObject | undefined {
    try {
      return bodyOf(this.#after.convert(object, version).object);
    } catch (error) {
      if (error instanceof ConversionError) return undefined;
      throw error;
    }
  }
}

function versionOfEntry({ apiVersion = '' }: ManagedFields): string {
  return splitApiVersion(apiVersion)[1];
}

function withoutAnnotations(object: JsonObject, keys: readonly string[]): JsonObject {
  const dropped = new Set(keys);
  const annotations = mapMembers(mapOf(object, 'annotations'), (text, key) => (dropped.has(key) ? undefined : text));
  return { ...object, metadata: { ...(object.metadata as JsonObject), annotations } };
}
