import type { KubeClient } from '../../kube/client.js';
import { resourcePath } from '../../kube/names.js';
import type { Crd } from '../../schema/crd.js';
import { finding, type DoctorFinding } from './finding.js';

interface Service {
  readonly spec: { readonly type?: string; readonly ports?: readonly { readonly port: number }[] };
}

interface EndpointSlice {
  readonly endpoints:
    | readonly { addresses: string[]; conditions?: { ready?: boolean }; targetRef?: { name?: string } }[]
    | null;
}

/** Checks that the Service which the CRD names exists, and has the port and ready endpoints. */
export async function* diagnoseService(client: KubeClient, crd: Crd): AsyncGenerator<DoctorFinding> {
  const reference = crd.spec.conversion?.webhook?.clientConfig?.service;
  if (!reference) return;
  const { namespace, name, port = 443 } = reference;
  const label = `Service ${namespace}/${name}`;

  const service = await client.find<Service>(
    resourcePath({ group: '', version: 'v1', plural: 'services', namespace, name }),
  );
  if (!service) {
    const help =
      'correct spec.conversion, or install the webhook again: until then lists fail, and namespaces that hold these objects stay Terminating. ' +
      'To uninstall it for good, run `crdshift retire` and `crdshift detach` first';
    yield finding('error', 'service', `the CRD names the ${label}, which does not exist`, help);
    return;
  }
  if (service.spec.type === 'ExternalName') return;
  const ports = service.spec.ports?.map((each) => each.port) ?? [];
  if (!ports.includes(port)) {
    const help = `set the port in spec.conversion to ${ports.join(' or ') || 'one that the Service has'}`;
    yield finding('error', 'service', `the ${label} has no port ${port}`, help);
  }

  // With two address families a pod is in two slices.
  const ready = new Set<string | undefined>();
  const slices = resourcePath({ group: 'discovery.k8s.io', version: 'v1', plural: 'endpointslices', namespace });
  const query = { labelSelector: `kubernetes.io/service-name=${name}` };
  for await (const { endpoints } of client.list<EndpointSlice>(slices, { query })) {
    for (const { addresses, conditions, targetRef } of endpoints ?? []) {
      if (conditions?.ready !== false) ready.add(targetRef?.name ?? addresses[0]);
    }
  }
  if (ready.size === 0) {
    const help = `see why with \`kubectl get pods -n ${namespace}\``;
    yield finding('error', 'endpoints', `the ${label} has no ready endpoint`, help);
  } else if (ready.size === 1) {
    const help =
      'run two replicas under a disruption budget: while this one is away, lists, garbage collection and namespace deletion stall';
    yield finding('warning', 'endpoints', `the ${label} has only one ready endpoint`, help);
  }
}
