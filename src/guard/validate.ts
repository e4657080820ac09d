import { ConversionError } from '../convert/error.js';
import type { Violation } from '../schema/validate.js';
import { firstFew } from '../text/wording.js';
import { findLostItem } from './applies.js';
import { differingKeys, entriesOf, withEntries } from './entries.js';
import type { GuardedKind } from './kind.js';
import { Views } from './views.js';
import { findFreshViolations } from './violations.js';
import { versionOf, type Decision, type Denial, type Write } from './write.js';

const MAX_NAMED_VIOLATIONS = 3;

interface VersionViolation extends Violation {
  readonly version: string;
}

/** The guard's validating half: judges a write as the readers of every version will get it. */
export function validate(kind: GuardedKind, write: Write): Decision {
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

  const version = versionOf(write.object);
  const violations = violationsOutside(version, kind, now, old);
  const forged = violations.length > 0 ? withoutReachable(violations, kind, now, old) : [];
  if (forged.length > 0) {
    const message = `through its crdshift annotations, this write breaks ${listOf(forged)}`;
    const help = 'leave those annotations as they are, and write such a field through the version that has it';
    return { denial: { code: 'forged-entry', field: forged[0]!.field, message: `${message}; ${help}` } };
  }

  const isTolerated = (violation: VersionViolation): boolean =>
    kind.compiled.routeOf(version, violation.version)?.at(-1)?.toTarget.tolerates(violation) === true;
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

/** What the served versions would refuse of a write through `writtenIn`, which has accepted it. */
function violationsOutside(
  writtenIn: string,
  kind: GuardedKind,
  now: Views,
  old: Views | undefined,
): VersionViolation[] {
  const { shapes } = kind.compiled;
  const ownShape = shapes.get(writtenIn);
  const accepted = ownShape && { value: now.object, shape: ownShape };
  return kind.served.flatMap((version) => {
    const object = version === writtenIn ? undefined : now.objectIn(version);
    if (!object) return [];
    const change = { object, oldObject: old?.objectIn(version), shape: shapes.get(version)!, accepted };
    return findFreshViolations(change).map((violation) => ({ ...violation, version }));
  });
}

/**
 * Leaves out the violations that the plain fields of some served version can cause too, with the entries left as they
 * were. An export may hold such a value in an entry, and has to be restorable.
 */
function withoutReachable(
  violations: readonly VersionViolation[],
  kind: GuardedKind,
  now: Views,
  old: Views | undefined,
): VersionViolation[] {
  const { annotations } = kind.compiled;
  if (differingKeys(entriesOf(now.object, annotations), entriesOf(old?.object, annotations)).length === 0) return [];

  const writtenIn = versionOf(now.object);
  const usable = kind.served.filter((version) => !violations.some((violation) => violation.version === version));
  const reachable = usable.flatMap((version) => {
    const view = version === writtenIn ? now.object : now.objectIn(version);
    if (!view) return [];
    const oldEntries = entriesOf(version === writtenIn ? old?.object : old?.objectIn(version), annotations);
    return violationsOutside(version, kind, new Views(kind, withEntries(view, oldEntries, annotations)), old);
  });
  const texts = new Set(reachable.map(describe));
  return violations.filter((violation) => !texts.has(describe(violation)));
}

function describe({ field, version, message }: VersionViolation): string {
  return `${field || 'the object'} in ${version}: ${message}`;
}

function listOf(violations: readonly VersionViolation[]): string {
  return firstFew(violations.map(describe), MAX_NAMED_VIOLATIONS);
}
