// The mutating webhooks that keep the stanza of a CRD or an XRD. The chart's _definition-webhooks.tpl renders the same,
// and a test compares the two.
import { CROSSPLANE_GROUP, XRD_PLURAL } from '../crossplane/xrd.js';
import type { JsonObject } from '../json/value.js';
import { FIELD_MANAGER } from './names.js';

const TIMEOUT_SECONDS = 10;
const CRDS = { apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'] };
const XRDS = { apiGroups: [CROSSPLANE_GROUP], resources: [XRD_PLURAL] };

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
    expression: isNamed(xrdName),
  });
}

/** A new CRD has no objects yet, and may be applied before the first pod is ready. */
export function newCrdWebhookFor(crdName: string, clientConfig: JsonObject): JsonObject {
  return webhookOf(clientConfig, {
    name: `new-crd.${crdName}`,
    failurePolicy: 'Ignore',
    rule: { ...CRDS, operations: ['CREATE'] },
    expression: `${isNamed(crdName)} && ${isUnconverted('object')}`,
  });
}

/** An update that would leave several versions with no conversion fails while the pods are down, unless it is our own. */
export function stanzaWebhookFor(crdName: string, clientConfig: JsonObject): JsonObject {
  const isOwn = `(has(request.options.fieldManager) && request.options.fieldManager == '${FIELD_MANAGER}')`;
  return webhookOf(clientConfig, {
    name: `stanza.${crdName}`,
    failurePolicy: 'Fail',
    rule: { ...CRDS, operations: ['UPDATE'] },
    expression: `${isNamed(crdName)} && ${isUnconverted('object')} && !${isUnconverted('oldObject')} && !${isOwn}`,
  });
}

function isNamed(name: string): string {
  return `object.metadata.?name.orValue('') == '${name}'`;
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
