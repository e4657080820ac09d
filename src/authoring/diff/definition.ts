// What a change to a CRD breaks, apart from its schemas.
import type { Crd, CrdVersion } from '../../schema/crd.js';
import { fieldsNotIn } from '../../schema/differences.js';
import { shapesOf } from '../../schema/shape.js';
import { firstFew } from '../../text/wording.js';
import { equal, type Json } from '../../json/value.js';
import { findingOf, WHOLE_CRD, type DiffCode, type DiffFinding } from './finding.js';

interface Remark {
  readonly code: DiffCode;
  readonly message: string;
  readonly help?: string;
  readonly version?: string;
  readonly severity?: DiffFinding['severity'];
  /** What tells this change from another, if the message does not. */
  readonly detail?: Json;
}

/** `isConverted` says whether a config has a conversion for it. */
export function diffDefinition(before: Crd, after: Crd, isConverted: boolean): DiffFinding[] {
  const remarks = [
    ...scopeAndNames(before, after),
    ...pruningOfAll(before, after),
    ...before.spec.versions.flatMap((version) => versionChanges(version, before, after)),
    ...unconvertedDifferences(before, after, isConverted),
  ];
  return remarks.map(({ version = WHOLE_CRD, severity = 'error', detail, ...remark }) =>
    findingOf(
      { severity, field: '', ...remark, from: version, to: version },
      after.metadata.name,
      detail ?? remark.message,
    ),
  );
}

function scopeAndNames({ spec: before }: Crd, { spec: after }: Crd): Remark[] {
  const remarks: Remark[] = [];
  const [oldScope, newScope] = [before, after].map(({ scope = 'Namespaced' }) => scope);
  if (oldScope !== newScope) {
    remarks.push({
      code: 'scope',
      message: `the scope was ${oldScope}, and is ${newScope} now`,
      help: 'the apiserver refuses this; define a new CRD',
    });
  }
  const namesOf = ({ names }: Crd['spec']): Record<string, readonly string[]> => ({
    kind: [names.kind],
    listKind: [names.listKind ?? `${names.kind}List`],
    singular: [names.singular ?? names.kind.toLowerCase()],
    shortNames: names.shortNames ?? [],
    categories: names.categories ?? [],
  });
  const newNames = namesOf(after);
  for (const [member, names] of Object.entries(namesOf(before))) {
    const gone = names.filter((name) => !newNames[member]!.includes(name));
    if (gone.length > 0)
      remarks.push({
        code: 'names',
        message: `names.${member} no longer has ${gone.join(', ')}`,
        help: 'keep it, since clients and scripts use it',
      });
  }
  return remarks;
}

/** A CRD that was created through apiextensions v1beta1 may still have pruning turned off as a whole. */
function pruningOfAll(before: Crd, after: Crd): Remark[] {
  const preserves = ({ spec }: Crd): boolean => 'preserveUnknownFields' in spec && spec.preserveUnknownFields === true;
  if (!preserves(before) || preserves(after)) return [];
  const message =
    'spec.preserveUnknownFields is no longer true, so the apiserver drops unknown fields from every object';
  return [{ code: 'pruning', message, help: 'declare the fields that objects use, and then accept this' }];
}

function versionChanges(old: CrdVersion, before: Crd, after: Crd): Remark[] {
  const { name: version } = old;
  const now = after.spec.versions.find(({ name }) => name === version);
  const retire = `run \`crdshift retire ${after.metadata.name} ${version}\` on each cluster first`;
  if (!now && (old.storage || before.status?.storedVersions?.includes(version))) {
    const message = 'is removed, and objects may still be stored in it, so the apiserver refuses this CRD';
    return [{ code: 'stored-version', version, message, help: retire }];
  }
  if (old.served && !now?.served)
    return [{ code: 'not-served', version, message: 'is no longer served, so its clients get 404', help: retire }];
  if (!now) {
    // Only a cluster knows which versions were ever stored.
    const message = 'is removed; a cluster that ever stored it refuses this CRD until it is migrated';
    return before.status?.storedVersions?.length
      ? []
      : [{ code: 'stored-version', severity: 'warning', version, message, help: retire }];
  }
  return old.served ? endpointChanges(old, now).map((remark) => ({ ...remark, version })) : [];
}

function endpointChanges(old: CrdVersion, now: CrdVersion): Remark[] {
  const remarks: Remark[] = [];
  for (const name of ['status', 'scale'] as const) {
    if (old.subresources?.[name] && !now.subresources?.[name])
      remarks.push({ code: 'subresource', message: `the /${name} subresource is removed, so its clients get 404` });
  }
  if (!old.subresources?.status && now.subresources?.status && old.schema?.openAPIV3Schema?.properties?.status) {
    remarks.push({
      code: 'subresource',
      severity: 'warning',
      message: 'gains /status, so a write to the main resource no longer changes the status',
    });
  }
  const { scale: oldScale = {} } = old.subresources ?? {};
  const newScale = now.subresources?.scale as Record<string, Json> | undefined;
  const moved = Object.entries(oldScale).filter(([key, path]) => newScale && !equal(path as Json, newScale[key]));
  if (moved.length > 0)
    remarks.push({
      code: 'subresource',
      message: `/scale has another ${moved.map(([key]) => key).join(' and ')}`,
      detail: newScale,
    });

  for (const { jsonPath } of old.selectableFields ?? []) {
    if (now.selectableFields?.some((field) => field.jsonPath === jsonPath)) continue;
    remarks.push({
      code: 'selectable-field',
      message: `${jsonPath} is no longer selectable, so lists that select by it get 400`,
    });
  }
  return remarks;
}

function unconvertedDifferences(before: Crd, after: Crd, isConverted: boolean): Remark[] {
  const oldStrategy = before.spec.conversion?.strategy;
  const known = new Set(differencesIn(before));
  // A manifest often gets its webhook from a patch, or from `--attach`.
  const hasWebhookElsewhere = isConverted || oldStrategy === 'Webhook' || known.size > 0;
  const strategy = after.spec.conversion?.strategy ?? (hasWebhookElsewhere ? 'Webhook' : 'None');
  if (strategy !== 'None') return [];

  const introduced = differencesIn(after).filter((difference) => oldStrategy === 'Webhook' || !known.has(difference));
  if (introduced.length === 0) return [];
  const message = `the versions differ and nothing converts them, so the apiserver drops or mistypes ${firstFew(introduced)}`;
  return [
    {
      code: 'strategy-none',
      message,
      detail: introduced.toSorted(),
      help: 'give the versions the same fields, or draft a conversion with `crdshift init`',
    },
  ];
}

/** The fields that one version has and another lacks, or gives another type. */
function differencesIn(crd: Crd): string[] {
  const shapes = shapesOf(crd);
  const inUse = crd.spec.versions.filter(({ served, storage }) => served || storage).map(({ name }) => name);
  const found = inUse.flatMap((name) =>
    inUse.flatMap((other) => fieldsNotIn(shapes.get(name)!, shapes.get(other)).map((field) => `${field} in ${other}`)),
  );
  return [...new Set(found)];
}
