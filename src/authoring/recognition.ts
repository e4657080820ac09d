// Which manifests are of a config's kinds, and which only look as if they were meant to be.
import { splitApiVersion } from '../convert/error.js';
import type { CompiledConversion } from '../convert/compiled.js';
import { kindsOf, type CrdNames } from '../schema/crd.js';
import { closest } from '../text/suggest.js';
import type { JsonObject } from '../json/value.js';
import { show } from './values.js';

export function isOfKind({ apiVersion, kind }: JsonObject, { crd }: CompiledConversion): boolean {
  const isInGroup = typeof apiVersion === 'string' && apiVersion.startsWith(`${crd.spec.group}/`);
  return isInGroup && kindsOf(crd).includes(kind as string);
}

/** Objects of other kinds are skipped. If this one may be ours with a typo in `apiVersion` or `kind`, a note says so. */
export function nearMiss(manifest: JsonObject, conversions: readonly CompiledConversion[]): string | undefined {
  if (conversions.some((each) => isOfKind(manifest, each))) return undefined;
  const apiVersion = textAt(manifest, 'apiVersion');
  const kind = textAt(manifest, 'kind');
  const [group, version] = splitApiVersion(apiVersion);
  const meant = conversions.flatMap(({ crd: { spec } }) => {
    const isNearGroup = closest(group || version, [spec.group]);
    const isNear = (names: CrdNames): unknown =>
      kind === names.kind
        ? isNearGroup || (!group && version !== 'v1')
        : isNearGroup && (!kind || kind === names.plural || isMisspelling(kind, names.kind));
    const near = [spec.names, spec.claimNames].filter((names) => names !== undefined).filter(isNear);
    return near.map((names) => `${names.kind} of ${spec.group}`);
  });
  if (!meant.length) return undefined;
  const found = ['apiVersion', 'kind'].map((key) =>
    manifest[key] == null ? `no ${key}` : `${key} ${show(manifest[key])}`,
  );
  return `passed over an object with ${found.join(' and ')}; did you mean ${meant.join(' or ')}?`;
}

/** The kinds of one group often share a long start and end, so only the part that differs is compared. */
function isMisspelling(kind: string, name: string): boolean {
  if (!closest(kind, [name])) return false;
  const [given = [], meant = []] = [kind, name].map((each) => each.split(/(?=[A-Z])/));
  const own = given.filter((word) => !meant.includes(word)).join('');
  const other = meant.filter((word) => !given.includes(word)).join('');
  return closest(own, [other]) !== undefined;
}

/** The key may be misspelt too. */
function textAt(manifest: JsonObject, key: string): string {
  const value = manifest[closest(key, Object.keys(manifest)) ?? key];
  return typeof value === 'string' ? value : '';
}
