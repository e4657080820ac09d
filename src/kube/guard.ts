// The guard's objects in a cluster: one MutatingWebhookConfiguration and one ValidatingWebhookConfiguration.
import type { Phase } from '../guard/webhooks.js';
import type { JsonObject } from '../json/value.js';
import type { KubeClient, RequestOptions } from './client.js';
import { resourcePath } from './names.js';
import { hasStatus } from './status.js';

export const ADMISSION_GROUP = 'admissionregistration.k8s.io';

export const CONFIGURATION_KINDS: Readonly<Record<Phase, string>> = {
  mutate: 'MutatingWebhookConfiguration',
  validate: 'ValidatingWebhookConfiguration',
};

/** Older releases may accept `matchConditions` and ignore them. Every write would then fail while the pods are down. */
const FIRST_MINOR_RELEASE = 30;
export const FIRST_RELEASE = `1.${FIRST_MINOR_RELEASE}`;

/** What can happen without the guard. The chart's NOTES.txt says the same. */
export const UNPROTECTED =
  'a write that drops the crdshift annotations erases hidden fields, one that forges them gets past validation, ' +
  'and one object that does not convert fails every list of a version';

export type AdmissionWebhook = JsonObject & {
  readonly name: string;
  readonly clientConfig: {
    readonly url?: string;
    readonly service?: { readonly namespace: string; readonly name: string; readonly path?: string };
    readonly caBundle?: string;
  };
};

export interface WebhookConfiguration {
  readonly metadata: {
    readonly name: string;
    readonly resourceVersion: string;
    readonly ownerReferences?: readonly { readonly uid: string }[];
  };
  readonly webhooks?: readonly AdmissionWebhook[];
}

/** The path of one configuration, or of all those of a phase. */
export function configurationPath(phase: Phase, name?: string): string {
  const plural = `${CONFIGURATION_KINDS[phase].toLowerCase()}s`;
  return resourcePath({ group: ADMISSION_GROUP, version: 'v1', plural, name });
}

/** The name of the two configurations that `serve --attach --url` registers for a CRD. */
export function registeredNameOf(crdName: string): string {
  return `crdshift.${crdName}`;
}

/** The name of the two configurations of a Service. It is `crdshift.clusterName` in the chart. */
export function installedNameOf(service: { readonly namespace: string; readonly name: string }): string {
  return `crdshift.${service.namespace}.${service.name}`;
}

export async function canRunGuard(client: KubeClient, options?: RequestOptions): Promise<boolean> {
  const { minor } = await client.get<{ minor: string }>('/version', options);
  // Some providers write "30+".
  return Number.parseInt(minor) >= FIRST_MINOR_RELEASE;
}

/** Returns whether it existed. */
export async function deleteConfiguration(
  client: KubeClient,
  path: string,
  options: RequestOptions & { readonly body?: object },
): Promise<boolean> {
  try {
    await client.request('DELETE', path, options);
    return true;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  }
}
