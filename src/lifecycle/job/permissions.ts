import { CROSSPLANE_GROUP, XRD_PLURAL, xrdOf } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import type { Crd } from '../../schema/crd.js';

/** The verbs that a job needs on the custom resources, on their CRD or its XRD, and on the CRD's status. */
export interface RequiredVerbs {
  readonly objects?: readonly string[];
  readonly crd?: readonly string[];
  readonly status?: readonly string[];
}

const REVIEWS_PATH = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

/** Throws an error that lists all missing permissions, so that a job does not stop half-way because of one. */
export async function requirePermissions(client: KubeClient, crd: Crd, needs: RequiredVerbs): Promise<void> {
  const { name } = crd.metadata;
  const definition = { group: 'apiextensions.k8s.io', resource: 'customresourcedefinitions', name };
  const xrd = xrdOf(crd) && { group: CROSSPLANE_GROUP, resource: XRD_PLURAL, name: xrdOf(crd)!.name };
  const holder = xrd ?? definition;
  const targets = [
    [needs.objects, { group: crd.spec.group, resource: crd.spec.names.plural }, `${name} in all namespaces`],
    [needs.crd, holder, `${holder.resource} ${holder.name}`],
    [needs.status, { ...definition, subresource: 'status' }, `customresourcedefinitions/status ${name}`],
  ] as const;

  const missing: string[] = [];
  for (const [verbs = [], attributes, label] of targets) {
    for (const verb of verbs) {
      const { status } = await client.create<{ status: { allowed: boolean } }>(REVIEWS_PATH, {
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SelfSubjectAccessReview',
        spec: { resourceAttributes: { ...attributes, verb } },
      });
      if (!status.allowed) missing.push(`${verb} ${label}`);
    }
  }
  if (missing.length === 0) return;
  throw new CrdshiftError('missing-permission', `these credentials may not: ${missing.join('; ')}`, {
    help: 'grant that with a ClusterRole, as in docs/retiring.md; nothing was changed',
  });
}
