import type { X509Certificate } from 'node:crypto';
import { controllerOf, isXrd } from '../crossplane/xrd.js';
import { CrdshiftError } from '../errors.js';
import { DETACHED_ANNOTATION, isMarkedDetached } from '../kube/names.js';
import { TAKEN_FROM_ANNOTATION, GIVEN_BACK_ANNOTATION, type TakenFrom } from '../kube/take-over.js';
import type { Crd } from '../schema/crd.js';
import { findSchemaDifference } from '../schema/version-difference.js';
import { caBundleOf, trustsAll } from './ca-bundle.js';

export interface ServiceTarget {
  readonly namespace: string;
  readonly name: string;
  readonly port: number;
  readonly path: string;
}

/** Where the apiserver finds this webhook, as a CRD's `clientConfig` says it. */
export type Target =
  /** `withInjector` means that a CA injector writes the same CA as the replicas do. */
  | { readonly service: ServiceTarget; readonly url?: undefined; readonly withInjector?: boolean }
  | { readonly url: string; readonly service?: undefined; readonly withInjector?: undefined };

const INJECTION_ANNOTATIONS = [
  'cert-manager.io/inject-ca-from',
  'cert-manager.io/inject-ca-from-secret',
  'cert-manager.io/inject-apiserver-ca',
  'service.beta.openshift.io/inject-cabundle',
];

/** The name that the apiserver expects in the certificate. */
export function hostOf({ service, url }: Target): string {
  return service ? `${service.name}.${service.namespace}.svc` : new URL(url).hostname.replace(/^\[|\]$/g, '');
}

/** Whether the CRD names this webhook, whatever its port, path and caBundle. */
export function namesTarget(crd: Crd, target: Target): boolean {
  const { url, service } = crd.spec.conversion?.webhook?.clientConfig ?? {};
  return (
    url === target.url && service?.name === target.service?.name && service?.namespace === target.service?.namespace
  );
}

export function namesOtherWebhook(crd: Crd, target: Target): boolean {
  const { url, service } = crd.spec.conversion?.webhook?.clientConfig ?? {};
  return (url ?? service) !== undefined && !namesTarget(crd, target);
}

/** Whether the CRD sends its reviews to exactly this target, and trusts all of these CAs. */
export function isAttached(crd: Crd, target: Target, authorities: readonly X509Certificate[]): boolean {
  const { url, service } = crd.spec.conversion?.webhook?.clientConfig ?? {};
  return (
    url === target.url &&
    (['namespace', 'name', 'port', 'path'] as const).every((key) => service?.[key] === target.service?.[key]) &&
    trustsAll(caBundleOf(crd), authorities)
  );
}

/**
 * The error to report if another webhook converts the CRD, a CA injector writes its caBundle, or a controller owns it.
 * `wasOurs` says that it has named this webhook before. If its controller removes the stanza, giving up would lose data.
 * A take-over that was undone does not count.
 */
export function ownershipConflict(crd: Crd, target: Target, wasOurs: boolean = false): CrdshiftError | undefined {
  const { url, service } = crd.spec.conversion?.webhook?.clientConfig ?? {};
  const injection = INJECTION_ANNOTATIONS.find((key) => crd.metadata.annotations?.[key] !== undefined);
  const undone = crd.metadata.annotations?.[GIVEN_BACK_ANNOTATION];
  const refusal = (message: string, remedy: string): CrdshiftError =>
    new CrdshiftError('attach-refused', message, {
      where: crd.metadata.name,
      help: undone
        ? `a take-over was undone (${undone}); mend that, and upgrade again or remove the annotation ${GIVEN_BACK_ANNOTATION}`
        : `${remedy}, or pass --take-over ${crd.metadata.name} (in the chart, takeOver=true)`,
    });

  if (namesOtherWebhook(crd, target)) {
    const other = url ?? `Service ${service?.namespace}/${service?.name}`;
    return refusal(`the CRD is converted by another webhook, ${other}`, "name this webhook in the CRD's manifest");
  }
  if (injection && !target.withInjector)
    return refusal(`${injection} has another controller write the caBundle`, 'remove that annotation');
  const controller = controllerOf(crd);
  if (!controller || isXrd(controller) || (wasOurs && undone === undefined) || namesTarget(crd, target))
    return undefined;
  const owner = `${controller.kind} ${controller.name}`;
  return refusal(`the CRD is controlled by ${owner}, which may undo the stanza`, `have ${owner} name this webhook`);
}

/** Comparing the schemas of a large CRD takes too long for every pass. */
const needsWebhook = new WeakMap<Crd, boolean>();

/**
 * Whether the mark that `detach` set still holds. It does not once the CRD has versions with different fields again,
 * and nothing converts it or is about to: its strategy is None, or a manifest has named this webhook with no caBundle.
 */
export function staysDetached(crd: Crd, target: Target): boolean {
  if (!isMarkedDetached(crd)) return false;
  const isConverted = crd.spec.conversion?.strategy === 'Webhook' && (!namesTarget(crd, target) || caBundleOf(crd));
  if (isConverted || ownershipConflict(crd, target)) return true;
  if (!needsWebhook.has(crd)) needsWebhook.set(crd, findSchemaDifference(crd) !== undefined);
  return !needsWebhook.get(crd);
}

/** Whether this webhook judges writes to the CRD's objects: it converts them, or is about to. */
export function isGuardedBy(crd: Crd, target: Target): boolean {
  return !staysDetached(crd, target) && (namesTarget(crd, target) || ownershipConflict(crd, target) === undefined);
}

/** What to write to a CRD. */
export interface CrdChange {
  /** With a caBundle, the whole conversion stanza is written. */
  readonly caBundle?: string | undefined;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** A merge patch that changes the CRD as it was read. It fails with 409 if the CRD has changed since. */
export function patchFor(crd: Crd, target: Target, { caBundle, annotations }: CrdChange): object {
  const { url, service } = target;
  const { resourceVersion } = crd.metadata;
  if (caBundle === undefined) return { metadata: { resourceVersion, annotations } };
  const noInjection = target.withInjector ? {} : Object.fromEntries(INJECTION_ANNOTATIONS.map((key) => [key, null]));
  const takeOver = service && ownershipConflict(crd, target) && { [TAKEN_FROM_ANNOTATION]: describeBefore(crd) };
  return {
    metadata: {
      resourceVersion,
      annotations: { [DETACHED_ANNOTATION]: null, ...noInjection, ...takeOver, ...annotations },
    },
    spec: {
      conversion: {
        strategy: 'Webhook',
        webhook: {
          conversionReviewVersions: crd.spec.conversion?.webhook?.conversionReviewVersions ?? ['v1'],
          clientConfig: { url: url ?? null, service: service ?? null, caBundle },
        },
      },
    },
  };
}

/** What the chart's hook needs to undo a take-over. */
function describeBefore({ metadata, spec }: Crd): string {
  const injection = Object.entries(metadata.annotations ?? {}).filter(([key]) => INJECTION_ANNOTATIONS.includes(key));
  const time = new Date().toISOString();
  const before: TakenFrom = { time, conversion: spec.conversion, annotations: Object.fromEntries(injection) };
  return JSON.stringify(before);
}
