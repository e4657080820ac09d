import { createHash } from 'node:crypto';
import type { Conversion } from '../convert/define.js';
import { collectSources } from './sources.js';

/** These options have no effect on how a live CRD's objects convert. */
const IGNORED_OPTIONS = new Set(['name', 'crd', 'onInvalid', 'samples', 'accept']);

/**
 * A short hash that changes whenever the conversion may behave differently, and is the same in every replica.
 * Rules are plain data, so only their arguments count. A function can use any constant or module in its reach,
 * so for a conversion that has one, all the sources of the config count too.
 */
export function fingerprintOf(conversion: Conversion, configFile: string): string {
  let hasCode = false;
  const ancestors = new Set<object>();

  function describe(value: unknown): unknown {
    if (typeof value === 'function') {
      hasCode = true;
      return { code: String(value) };
    }
    if (typeof value !== 'object' || value === null) return `${typeof value} ${String(value)}`;
    if (ancestors.has(value)) return 'cycle';
    ancestors.add(value);
    const description = Array.isArray(value) ? value.map(describe) : { members: describeMembers(value) };
    ancestors.delete(value);
    return description;
  }

  function describeMembers(value: object): unknown[] {
    // An instance of a class keeps its methods on its prototype.
    const prototype: unknown = Object.getPrototypeOf(value);
    if (prototype !== null && Object.getPrototypeOf(prototype) !== null) hasCode = true;
    // A rule's `position` is its line in a YAML file.
    const isRule = 'rule' in value && 'args' in value;
    const members = Object.entries(value).filter(([key]) => !isRule || key !== 'position');
    return members.map(([key, member]) => [key, describe(member)]);
  }

  const options = Object.entries(conversion.options ?? {})
    .filter(([name, value]) => !IGNORED_OPTIONS.has(name) && value !== undefined)
    .toSorted(([first], [second]) => (first < second ? -1 : 1));
  const edges = conversion.edges.map(({ from, to, steps }) => [from, to, steps]);
  const description = describe([options, edges]);
  const sources = hasCode ? collectSources(configFile) : [];
  return createHash('sha256')
    .update(JSON.stringify([description, sources]))
    .digest('hex')
    .slice(0, 16);
}
