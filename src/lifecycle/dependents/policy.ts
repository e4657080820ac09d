// For up to 30 s after a version stops being served, the garbage collector still looks owners up through it, takes the
// 404 for a deleted owner, and deletes the dependent. No search can rule out a later write, so admission has to.
import { createHash } from 'node:crypto';
import type { KubeClient } from '../../kube/client.js';
import { registeredNameOf } from '../../kube/guard.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { apiVersionOf } from '../job/crd.js';
import { dryRunQuery, type Job } from '../job/job.js';
import { isObjectRejected, retryOnOutage } from '../job/outage.js';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const POLICY = { kind: 'ValidatingAdmissionPolicy', plural: 'validatingadmissionpolicies' };
const BINDING = { kind: 'ValidatingAdmissionPolicyBinding', plural: 'validatingadmissionpolicybindings' };
const MAX_NAME_LENGTH = 253;

/** The name of the policy and of its binding. A CRD's own name may leave no room for a prefix. */
export function policyNameOf({ metadata }: Crd): string {
  const name = registeredNameOf(metadata.name);
  if (name.length <= MAX_NAME_LENGTH) return name;
  return registeredNameOf(createHash('sha256').update(metadata.name).digest('hex').slice(0, 16));
}

export function commandToDeletePolicies(crds: readonly Crd[]): string {
  const kinds = `${BINDING.kind},${POLICY.kind}`.toLowerCase();
  return `kubectl delete ${kinds} ${crds.map(policyNameOf).join(' ')} --ignore-not-found`;
}

/** False too if these credentials may not get it. */
export async function hasPolicy(client: KubeClient, crd: Crd): Promise<boolean> {
  try {
    return (await client.find(pathOf(POLICY.plural, policyNameOf(crd)))) !== undefined;
  } catch (error) {
    if (hasStatus(error, 403)) return false;
    throw error;
  }
}

function pathOf(plural: string, name: string): string {
  return `/apis/${API_VERSION}/${plural}/${name}`;
}

/** An admission policy that denies every write which adds an ownerReference to one version of a CRD. */
export class ReferencePolicy {
  readonly #job: Job;
  readonly #crd: Crd;
  readonly #version: string;
  readonly #name: string;

  constructor(job: Job, crd: Crd, version: string) {
    this.#job = job;
    this.#crd = crd;
    this.#version = version;
    this.#name = policyNameOf(crd);
  }

  /** Why it cannot be used, if it cannot. Changes nothing. */
  async findObstacle(): Promise<string | undefined> {
    try {
      await this.#apply(true);
      await this.#delete(true);
      return undefined;
    } catch (error) {
      if (hasStatus(error, 404)) return 'the cluster has no ValidatingAdmissionPolicy, which came with Kubernetes 1.30';
      if (isObjectRejected(error)) return `the cluster refuses the ${POLICY.kind} ${this.#name}: ${error.message}`;
      if (hasStatus(error, 403))
        return `these credentials may not manage the ${POLICY.kind} ${this.#name} and its binding`;
      throw error;
    }
  }

  create(): Promise<void> {
    return retryOnOutage(this.#job, () => this.#apply(false));
  }

  remove(): Promise<void> {
    return retryOnOutage(this.#job, () => this.#delete(false));
  }

  async #apply(dryRun: boolean): Promise<void> {
    const binding = { policyName: this.#name, validationActions: ['Deny'] };
    const parts = [
      { ...POLICY, spec: policySpecOf(this.#crd, this.#version) },
      { ...BINDING, spec: binding },
    ];
    for (const { kind, plural, spec } of parts) {
      const body = { apiVersion: API_VERSION, kind, metadata: { name: this.#name }, spec };
      const query = { ...dryRunQuery(dryRun), force: true };
      await this.#job.client.patch(pathOf(plural, this.#name), 'apply', body, { query });
    }
  }

  async #delete(dryRun: boolean): Promise<void> {
    for (const { plural } of [BINDING, POLICY]) {
      try {
        await this.#job.client.request('DELETE', pathOf(plural, this.#name), { query: dryRunQuery(dryRun) });
      } catch (error) {
        if (!hasStatus(error, 404)) throw error;
      }
    }
  }
}

/** An object that has such a reference already can still be written. */
function policySpecOf(crd: Crd, version: string): object {
  const apiVersion = apiVersionOf(crd, version);
  const { kind } = crd.spec.names;
  const isOld = `r.apiVersion == ${JSON.stringify(apiVersion)} && r.kind == ${JSON.stringify(kind)}`;
  const wasThere = `oldObject != null && has(oldObject.metadata.ownerReferences) && oldObject.metadata.ownerReferences.exists(o, o.uid == r.uid && o.apiVersion == r.apiVersion)`;
  return {
    // It sees every write in the cluster, so an error in it must deny none.
    failurePolicy: 'Ignore',
    matchConstraints: {
      resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE', 'UPDATE'] }],
    },
    validations: [
      {
        expression: `!has(object.metadata.ownerReferences) || object.metadata.ownerReferences.all(r, !(${isOld}) || (${wasThere}))`,
        message: `crdshift is retiring ${kind} ${apiVersion}, so an ownerReference must name another version; if retire was stopped, run it again or delete this policy`,
      },
    ],
  };
}
