import type { HeldCrd } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { withHolder } from '../../kube/definitions.js';
import type { Crd } from '../../schema/crd.js';
import { WebhookProbe } from '../job/probe.js';
import { servedOf, storageOf } from '../job/versions.js';
import { MetadataStats } from './metadata-stats.js';
import { diagnoseDefinition } from './definition.js';
import { SavedValueCheck } from './entries.js';
import { finding, type DoctorFinding } from './finding.js';
import type { GuardCheck, ObjectsSeen } from './guard.js';
import { diagnoseListing } from './listing.js';
import type { Readers, VersionUse } from '../readers/readers.js';
import { diagnosePolicy, type ReferenceCheck } from './references.js';
import { StashCheck } from './stashes.js';
import { diagnoseValidity } from './validity.js';
import { diagnoseService } from './service.js';
import { diagnoseClaimRefs, diagnoseWriters } from './writers.js';

export interface VersionReport extends VersionUse {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
  /** It is in `status.storedVersions`. */
  readonly stored: boolean;
  readonly deprecated: boolean;
  /** Absent if it was not tried. */
  readonly listable?: boolean | undefined;
}

export interface Diagnosis {
  readonly crd: string;
  readonly strategy: string;
  readonly versions: readonly VersionReport[];
  /** Absent if no version could be listed. */
  readonly objects?: number | undefined;
  readonly findings: readonly DoctorFinding[];
}

/** What is read of the whole cluster, once for all CRDs. */
export interface ClusterChecks {
  readonly guard: GuardCheck;
  readonly readers: Readers;
  readonly references: ReferenceCheck;
}

/** Checks any CRD, whichever webhook it uses. It sends only GET requests and dry runs. */
export async function diagnose(client: KubeClient, crd: Crd, checks: ClusterChecks): Promise<Diagnosis> {
  const { guard, readers, references } = checks;
  const findings: DoctorFinding[] = [];
  const ifPermitted = async (what: string, check: () => Promise<void>): Promise<void> => {
    try {
      await check();
    } catch (error) {
      if (!(error instanceof CrdshiftError) || error.code !== 'missing-permission') throw error;
      const message = `${what} could not be checked: ${error.message}`;
      findings.push(finding('warning', 'not-checked', message, 'grant that, and run this again'));
    }
  };
  let held: HeldCrd = crd;
  await ifPermitted('the XRD', async () => void (held = await withHolder(client, crd)));
  // The replicas leave their annotations, and their traces in managedFields, on the XRD if there is one.
  const marked = { ...crd, metadata: { ...held.metadata, name: crd.metadata.name } };
  findings.push(...diagnoseDefinition(marked), ...diagnoseWriters(crd, held), ...references.diagnose(crd));
  const policy = await diagnosePolicy(client, crd);
  if (policy) findings.push(policy);
  await ifPermitted("the webhook's Service", async () => {
    for await (const each of diagnoseService(client, crd)) findings.push(each);
  });

  const listable = new Map<string, boolean>();
  const allStats: MetadataStats[] = [];
  const stashes = new StashCheck(crd);
  let sample: ObjectsSeen['sample'];
  await ifPermitted('the objects', async () => {
    for (const version of servedOf(crd)) {
      const stats = new MetadataStats(crd, version);
      // A probe passes through the storage version, whose faults would be blamed on this one.
      const probe = listable.get(storageOf(crd)) ? new WebhookProbe(client, crd) : undefined;
      const fault = await diagnoseListing(client, crd, version, probe, (item) => {
        stats.add(item);
        stashes.add(item, version);
        if (!item.metadata.deletionTimestamp) sample ??= { item, version };
      });
      if (fault) findings.push(fault);
      findings.push(...stats.remainders());
      listable.set(version, !fault);
      if (!fault || stats.objects > 0) allStats.push(stats);
    }
  });
  const readable = servedOf(crd).filter((version) => listable.get(version));
  findings.push(...stashes.findings(readable));
  const invalid = readable.includes(storageOf(crd)) && (await diagnoseValidity(client, crd));
  if (invalid) findings.push(invalid);
  const unbound = readable.includes(storageOf(crd)) && (await diagnoseClaimRefs(client, crd));
  if (unbound) findings.push(unbound);
  // The storage version comes first, and its entries are the ones that etcd holds.
  if (readable.length > 0 && allStats[0]?.hasEntries) {
    const entries = new SavedValueCheck(client, crd, readable);
    await entries.run();
    findings.push(...entries.findings());
  }

  const hasEntries = allStats.some((stats) => stats.hasEntries);
  for await (const each of guard.diagnose(marked, { hasEntries, sample })) findings.push(each);

  // Every version shows the same managedFields.
  const [fullest] = allStats.sort((a, b) => b.objects - a.objects);
  findings.push(...(fullest?.managers() ?? []));

  const versions = crd.spec.versions.map(({ name, served = false, storage = false, deprecated = false }) => {
    const stored = crd.status?.storedVersions?.includes(name) ?? false;
    return { name, served, storage, stored, deprecated, listable: listable.get(name), ...readers.of(crd, name) };
  });
  const strategy = crd.spec.conversion?.strategy ?? 'None';
  return { crd: crd.metadata.name, strategy, versions, objects: fullest?.objects, findings };
}
