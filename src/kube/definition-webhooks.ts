// The mutating webhooks that keep the stanza of a CRD or an XRD. The chart's _definition-webhooks.tpl renders the same,
// and a test compares the two. For each of them the apiserver decodes every CRD that anyone writes, so one serves all CRDs.
import { CROSSPLANE_GROUP, XRD_PLURAL } from '../crossplane/xrd.js';
import type { JsonObject } from '../json/value.js';
import { DETACHED_ANNOTATION, FIELD_MANAGER } from './names.js';

const TIMEOUT_SECONDS = 10;
const CRDS = { apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'] };
const XRDS = { apiGroups: [CROSSPLANE_GROUP], resources: [XRD_PLURAL] };
const IS_OWN = `(has(request.options.fieldManager) && request.options.fieldManager == '${FIELD_MANAGER}')`;

interface DefinitionWebhook {
  readonly name: string;
  readonly failurePolicy: 'Fail' | 'Ignore';
  readonly rule: JsonObject;
  readonly expression: string;
}

export function xrdWebhookNameOf(xrdName: string): string {
  return `xrd.${xrdName}`;
}

/** Crossplane's packages must be able to write an XRD while the pods are down. */
export function xrdWebhookFor(xrdName: string, clientConfig: JsonObject): JsonObject {
  return webhookOf(clientConfig, {
    name: xrdWebhookNameOf(xrdName),
    failurePolicy: 'Ignore',
    rule: { ...XRDS, operations: ['CREATE', 'UPDATE'] },
    expression: isAmong([xrdName]),
  });
}

/** A new CRD has no objects yet, and may be applied before the first pod is ready. A detached one must not need a pod. */
export function newStanzaWebhookFor(crdNames: readonly string[], clientConfig: JsonObject): JsonObject {
  const isNewOrDetached = `(oldObject == null || oldObject.metadata.?annotations[?'${DETACHED_ANNOTATION}'].hasValue())`;
  return webhookOf(clientConfig, {
    name: 'new-stanza.crdshift.io',
    failurePolicy: 'Ignore',
    rule: { ...CRDS, operations: ['CREATE', 'UPDATE'] },
    expression: `${isAmong(crdNames)} && ${isUnconverted('object')} && ${isNewOrDetached} && !${IS_OWN}`,
  });
}

/** An update that would leave several versions with no conversion fails while the pods are down, unless it is our own. */
export function stanzaWebhookFor(crdNames: readonly string[], clientConfig: JsonObject): JsonObject {
  return webhookOf(clientConfig, {
    name: 'stanza.crdshift.io',
    failurePolicy: 'Fail',
    rule: { ...CRDS, operations: ['UPDATE'] },
    expression: `${isAmong(crdNames)} && ${isUnconverted('object')} && !${isUnconverted('oldObject')} && !${IS_OWN}`,
  });
}

function isAmong(names: readonly string[]): string {
  return `object.metadata.?name.orValue('') in ${JSON.stringify(names)}`;
}

function isUnconverted(crd: string): string {
  return `(size(${crd}.spec.?versions.orValue([])) > 1 && ${crd}.spec.conversion.strategy != 'Webhook')`;
}

function webhookOf(clientConfig: JsonObject, { name, failurePolicy, rule, expression }: DefinitionWebhook): JsonObject {
  return {
    name,
    admissionReviewVersions: ['v1'],
    clientConfig,
    failurePolicy,
    timeoutSeconds: TIMEOUT_SECONDS,
    sideEffects: 'None',
    matchPolicy: 'Exact',
    rules: [{ ...rule, apiVersions: ['*'], scope: '*' }],
    matchConditions: [{ name: 'ours', expression }],
  };
}
