import { ConversionError, versionNameOf } from '../convert/error.js';
import type { Violation } from '../schema/validate.js';
import { bodyOf } from '../steps/body.js';
import { firstFew } from '../text/wording.js';
import { fieldsOf, formatField, valueAt } from '../json/field.js';
import { equal, isList, isObject, type JsonObject } from '../json/value.js';
import { findLostItem } from './applies.js';
import { differingKeys, entriesOf, withEntries, type StoredEntries } from './entries.js';
import type { GuardedKind } from './kind.js';
import { takeEntryTrip, withCarriedPutBack } from './round-trip.js';
import { Views, viewsWithCarried } from './views.js';
import { judgeChange, maxCostOfRun } from './violations.js';
import { type Decision, type Denial, type Write } from './write.js';

const MAX_NAMED_VIOLATIONS = 3;

interface VersionViolation extends Violation {
  readonly version: string;
}

/** What a new object is judged against. */
interface Basis {
  readonly kind: GuardedKind;
  readonly old: Views | undefined;
  /** Of each run of CEL rules. */
  readonly maxCost: number;
  /** Gets each version in which some rules have not run, for their cost. */
  readonly tooCostly: Set<string>;
}

/** The guard's validating half: judges a write as the readers of every version will get it. */
export function validate(kind: GuardedKind, given: Write): Decision {
  const write = kind.withStashesAdopted(given);
  const now = new Views(kind, write.object);
  const old = write.oldObject && new Views(kind, write.oldObject);
  const warnings: string[] = [];

  for (const version of new Set([kind.storage, ...kind.served])) {
    const result = now.resultIn(version);
    if (!(result instanceof ConversionError)) continue;
    // In a rollout, another replica may know the version.
    if (result.code === 'no-route')
      warnings.push(`crdshift could not check this write in ${version}: ${result.reason}`);
    else if (!old || old.objectIn(version)) return { denial: unconvertible(kind, version, result) };
  }
  const lostItem = findLostItem(kind, write);
  if (lostItem) return { denial: lostItem };

  const version = versionNameOf(write.object);
  const { annotations } = kind.compiled;
  const changed = differingKeys(entriesOf(write.object, annotations), entriesOf(write.oldObject, annotations));
  const maxCost = maxCostOfRun(changed.length > 0 ? 'strict' : 'lenient', kind.served.length);
  const basis = { kind, old, maxCost, tooCostly: new Set<string>() };
  const violations = findAllViolations(basis, now);
  const unchecked = findUncheckedEntry(basis, now);
  if (unchecked) return { denial: unchecked };
  const forged = violations.length > 0 ? withoutReachable(violations, basis, now) : [];
  if (forged.length > 0) {
    const message = `through its crdshift annotations, this write breaks ${listOf(forged)}`;
    const remedy = old ? 'leave those annotations as they are' : 'create the object without those annotations';
    const help = `${remedy}, and write such a field through the version that has it`;
    return { denial: { code: 'forged-entry', field: forged[0]!.field, message: `${message}; ${help}` } };
  }

  const isTolerated = (violation: VersionViolation): boolean => {
    const lastHop = kind.compiled.routeOf(version, violation.version)?.at(-1);
    return lastHop?.toTarget.tolerates(violation, now.objectIn(violation.version)) === true;
  };
  const refused =
    kind.compiled.conversion.options.onInvalid === 'refuse' ? violations.filter((each) => !isTolerated(each)) : [];
  if (refused.length > 0) {
    const message = `this write must be valid in every served version, and breaks ${listOf(refused)}`;
    return { denial: { code: 'invalid-elsewhere', field: refused[0]!.field, message } };
  }
  const named = violations.slice(0, MAX_NAMED_VIOLATIONS);
  return { warnings: [...warnings, ...named.map((violation) => `crdshift: this write breaks ${describe(violation)}`)] };
}

function unconvertible({ storage }: GuardedKind, version: string, error: ConversionError): Denial {
  const effect =
    version === storage ? `this cannot be stored as ${version}` : `every list through ${version} would fail`;
  return { code: 'unconvertible', field: error.field, message: `${effect}: ${error.message}` };
}

/** What the served versions would refuse of a write, now or once its carried values are put back. */
function findAllViolations(basis: Basis, now: Views): VersionViolation[] {
  const { kind, old } = basis;
  const violations = violationsIn(basis, now, versionNameOf(now.object));
  const later = withCarriedPutBack(kind, now.object);
  if (!later) return violations;

  const oldLater = old && withCarriedPutBack(kind, old.object);
  const texts = new Set(violations.map(describe));
  const more = violationsIn({ ...basis, old: oldLater ? new Views(kind, oldLater) : old }, new Views(kind, later));
  return [...violations, ...more.filter((violation) => !texts.has(describe(violation)))];
}

/** What the served versions would refuse of a change, but for the one that has accepted the object as it is. */
function violationsIn({ kind, old, maxCost, tooCostly }: Basis, now: Views, acceptedBy?: string): VersionViolation[] {
  const { shapes } = kind.compiled;
  const ownShape = acceptedBy === undefined ? undefined : shapes.get(acceptedBy);
  const accepted = ownShape && { value: now.object, shape: ownShape };
  return kind.served.flatMap((version) => {
    const object = version === acceptedBy ? undefined : now.objectIn(version);
    if (!object) return [];
    const readOld = (): JsonObject | undefined => old?.objectIn(version);
    const change = { object, readOld, shape: shapes.get(version)!, accepted, maxCost };
    const { violations, isTooCostly } = judgeChange(change);
    if (isTooCostly) tooCostly.add(version);
    return violations.map((violation) => ({ ...violation, version }));
  });
}

/** Refuses entries that set a value in a version whose rules could not all run. Otherwise a large object hides a forgery. */
function findUncheckedEntry({ kind, old, tooCostly }: Basis, now: Views): Denial | undefined {
  if (tooCostly.size === 0) return undefined;
  const oldEntries = entriesInEffect(kind, old?.object);
  const written = viewsWithCarried(kind, now.object);
  const plain = viewsWithCarried(kind, withEntries(now.object, oldEntries, kind.compiled.annotations));
  for (const version of tooCostly) {
    const withOldEntries = bodyOf(plain.objectIn(version) ?? {});
    const [path] =
      fieldsOf(bodyOf(written.objectIn(version) ?? {})).find(
        ([path, value]) =>
          path[0] !== 'metadata' && !isObject(value) && !isList(value) && !equal(value, valueAt(withOldEntries, path)),
      ) ?? [];
    if (!path) continue;
    const field = formatField(path);
    const cause = `through its crdshift annotations, this write sets ${field} in ${version}`;
    const message = `${cause}, whose CEL rules are too costly to check for this object; write it through ${version}`;
    return { code: 'forged-entry', field, message };
  }
  return undefined;
}

/**
 * Leaves out the violations that the plain fields of some served version can cause too, with the entries left as they
 * were. An export may hold such a value in an entry, and has to be restorable.
 */
function withoutReachable(violations: readonly VersionViolation[], basis: Basis, now: Views): VersionViolation[] {
  const { kind, old } = basis;
  const { annotations } = kind.compiled;
  const writtenIn = versionNameOf(now.object);
  const ownEntries = entriesInEffect(kind, old?.object);
  if (differingKeys(entriesOf(now.object, annotations), ownEntries).length === 0) return [];

  const usable = kind.served.filter((version) => !violations.some((violation) => violation.version === version));
  const reachable = usable.flatMap((version) => {
    const view = version === writtenIn ? now.object : now.objectIn(version);
    if (!view) return [];
    const oldEntries = version === writtenIn ? ownEntries : entriesInEffect(kind, old?.objectIn(version));
    return violationsIn(basis, new Views(kind, withEntries(view, oldEntries, annotations)), version);
  });
  const texts = new Set(reachable.map(describe));
  return violations.filter((violation) => !texts.has(describe(violation)));
}

/** Without the entries that set nothing, such as one whose parent is missing. No write has been judged by those. */
function entriesInEffect(kind: GuardedKind, object: JsonObject | undefined): StoredEntries {
  const entries = entriesOf(object, kind.compiled.annotations);
  return (object && entries.size > 0 ? takeEntryTrip(kind, object, entries)?.entries : undefined) ?? entries;
}

function describe({ field, version, message }: VersionViolation): string {
  return `${field || 'the object'} in ${version}: ${message}`;
}

function listOf(violations: readonly VersionViolation[]): string {
  return firstFew(violations.map(describe), MAX_NAMED_VIOLATIONS);
}
