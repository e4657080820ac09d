import { splitApiVersion } from '../../convert/error.js';
import type { KubeClient } from '../../kube/client.js';
import type { Crd } from '../../schema/crd.js';
import { quote } from '../../text/shell.js';
import { counted, firstFew, printable } from '../../text/wording.js';
import type { KindChoice } from '../dependents/kinds.js';
import { commandToDeletePolicies, hasPolicy, policyNameOf } from '../dependents/policy.js';
import { nameOfDependent, searchDependents } from '../dependents/search.js';
import { AffectedObjects } from '../job/affected.js';
import type { Job } from '../job/job.js';
import { servedOf } from '../job/versions.js';
import { finding, type DoctorFinding } from './finding.js';

export async function diagnosePolicy(client: KubeClient, crd: Crd): Promise<DoctorFinding | undefined> {
  if (!(await hasPolicy(client, crd))) return undefined;
  const message = `retire has not deleted its ValidatingAdmissionPolicy ${policyNameOf(crd)}, which denies new ownerReferences to a version`;
  const help = `unless retire is still running, run it again, or run \`${commandToDeletePolicies([crd])}\``;
  return finding('warning', 'left-policy', message, help);
}

/** Finds the ownerReferences that name a version which is not served. The cluster is searched once for all CRDs. */
export class ReferenceCheck {
  /** The dependents, by the owner's group and kind, and then by its version. */
  readonly #dependents = new Map<string, Map<string, AffectedObjects>>();
  #unlisted = new AffectedObjects();

  static async search(client: KubeClient, choice: KindChoice): Promise<ReferenceCheck> {
    const check = new ReferenceCheck();
    const progress = { say() {}, count() {} };
    const job: Job = { client, pace: () => Promise.resolve(), concurrency: 1, settle: 0, patience: 0, progress };
    const { unlisted } = await searchDependents(job, choice, (found) => {
      for (const { apiVersion, kind, name } of found.item.metadata.ownerReferences ?? []) {
        const [group, version] = splitApiVersion(apiVersion);
        const versions = check.#dependents.get(`${group}/${kind}`) ?? new Map<string, AffectedObjects>();
        const dependents = versions.get(version) ?? new AffectedObjects();
        check.#dependents.set(`${group}/${kind}`, versions.set(version, dependents));
        dependents.add(nameOfDependent(found), `owned by ${name}`);
      }
    });
    check.#unlisted = unlisted;
    return check;
  }

  /** What the search could not cover. */
  get caveat(): string | undefined {
    const { count, objects } = this.#unlisted;
    if (count === 0) return undefined;
    const names = firstFew(objects.map(({ object }) => object));
    return `The ownerReferences of ${counted(count, 'kind')} are unknown, since they cannot be listed: ${names}. --dependents narrows the search.`;
  }

  *diagnose(crd: Crd): Generator<DoctorFinding> {
    for (const [version, dependents] of this.#dependents.get(`${crd.spec.group}/${crd.spec.names.kind}`) ?? []) {
      if (servedOf(crd).includes(version)) continue;
      const name = printable(version);
      const message = `ownerReferences of ${counted(dependents.count, 'object')} name ${name}, which is not served, so they are never garbage-collected`;
      const help = `run \`crdshift retire ${crd.metadata.name} ${quote(name)}\`, which moves them`;
      yield finding('error', 'removed-version-owner', message, help, dependents);
    }
  }
}
