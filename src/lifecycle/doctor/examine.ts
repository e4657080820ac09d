import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import type { Crd } from '../../schema/crd.js';
import { servedOf } from '../job/crd.js';
import { Census } from './census.js';
import { examineDefinition } from './definition.js';
import { EntryExamination } from './entries.js';
import { finding, type Finding } from './finding.js';
import { examineListing } from './listing.js';
import { examineService } from './service.js';

export interface VersionReport {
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
  readonly findings: readonly Finding[];
}

/** Examines any CRD, whoever's webhook it has, with nothing but GET requests and dry runs. */
export async function examine(client: KubeClient, crd: Crd): Promise<Diagnosis> {
  const findings = [...examineDefinition(crd)];
  const asFarAsAllowed = async (what: string, check: () => Promise<void>): Promise<void> => {
    try {
      await check();
    } catch (error) {
      if (!(error instanceof CrdshiftError) || error.code !== 'missing-permission') throw error;
      findings.push(
        finding(
          'warning',
          'not-checked',
          `${what} could not be checked: ${error.message}`,
          'grant that, and run this again',
        ),
      );
    }
  };
  await asFarAsAllowed("the webhook's Service", async () => {
    for await (const each of examineService(client, crd)) findings.push(each);
  });

  const listable = new Map<string, boolean>();
  const censuses: Census[] = [];
  await asFarAsAllowed('the objects', async () => {
    for (const version of servedOf(crd)) {
      const census = new Census(crd, version);
      const fault = await examineListing(client, crd, version, (item) => census.add(item));
      findings.push(...(fault ? [fault] : []), ...census.remainders());
      listable.set(version, !fault);
      if (!fault || census.objects > 0) censuses.push(census);
    }
  });
  const readable = servedOf(crd).filter((version) => listable.get(version));
  // The first census is that of the storage version, whose entries are the ones that etcd holds.
  if (readable.length > 0 && censuses[0]?.hasEntries) {
    const entries = new EntryExamination(client, crd, readable);
    await entries.run();
    findings.push(...entries.findings());
  }

  // Every version shows the same managedFields.
  const [fullest] = censuses.sort((a, b) => b.objects - a.objects);
  findings.push(...(fullest?.managers() ?? []));

  const versions = crd.spec.versions.map(({ name, served = false, storage = false, deprecated = false }) => {
    const stored = crd.status?.storedVersions?.includes(name) ?? false;
    return { name, served, storage, stored, deprecated, listable: listable.get(name) };
  });
  const strategy = crd.spec.conversion?.strategy ?? 'None';
  return { crd: crd.metadata.name, strategy, versions, objects: fullest?.objects, findings };
}
