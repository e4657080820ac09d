// The guard's objects. charts/crdshift/templates/guard-policy.yaml has the same policy, and a test compares the two.
import { guardPathOf, PHASES, webhooksFor, type Phase } from '../../guard/webhooks.js';
import { newStanzaWebhookFor, stanzaWebhookFor } from '../../kube/definition-webhooks.js';
import { ADMISSION_GROUP, CONFIGURATION_KINDS } from '../../kube/guard.js';
import { stringifyYaml } from '../../yaml/text.js';
import type { Component } from './component.js';

const PINNED_METADATA = ['labels', 'annotations', 'ownerReferences', 'finalizers'];
const PINNED_WEBHOOK_FIELDS = [
  'name',
  'rules',
  'matchConditions',
  'matchPolicy',
  'namespaceSelector',
  'objectSelector',
  'failurePolicy',
  'timeoutSeconds',
  'sideEffects',
  'reinvocationPolicy',
  'admissionReviewVersions',
  'clientConfig.?url',
  'clientConfig.?service',
];

/** kustomize cannot rename within an expression. The pods' ServiceAccount is named as the Service that they stand behind. */
const IS_POD =
  'dyn(oldObject).?webhooks.orValue([]).exists(w, has(w.clientConfig.service) && request.userInfo.username == ' +
  "'system:serviceaccount:' + w.clientConfig.service['namespace'] + ':' + w.clientConfig.service.name)";

export function printGuard({ crds }: Component): string {
  const documents = [...PHASES.map((phase) => configurationOf(phase, crds)), POLICY, BINDING];
  return `# The guard keeps writers from dropping or forging the fields that their version lacks.
# The policy lets crdshift's pods change nothing in its configurations but the caBundle.
${documents.map(stringifyYaml).join('---\n')}`;
}

function headOf(kind: string): object {
  return { apiVersion: `${ADMISSION_GROUP}/v1`, kind, metadata: { name: 'crdshift' } };
}

function configurationOf(phase: Phase, crds: readonly string[]): object {
  const service = { namespace: 'system', name: 'crdshift', path: guardPathOf('/convert', phase) };
  // `make install` applies the CRDs without their stanza.
  const forDefinitions = phase === 'mutate' ? [stanzaWebhookFor, newStanzaWebhookFor] : [];
  return {
    ...headOf(CONFIGURATION_KINDS[phase]),
    webhooks: [
      ...crds.flatMap((crd) => webhooksFor(crd, phase, { service })),
      ...forDefinitions.map((webhookFor) => webhookFor(crds, { service })),
    ],
  };
}

/** A list of all that the pods may not change in an object. `dyn` lets one expression serve both kinds. */
function pinnedIn(object: string): string {
  const metadata = PINNED_METADATA.map((field) => `dyn(${object}.metadata.?${field})`).join(', ');
  const webhook = PINNED_WEBHOOK_FIELDS.map((field) => `dyn(w.?${field})`).join(', ');
  return `[${metadata}, dyn(dyn(${object}).?webhooks.orValue([]).map(w, [${webhook}]))]`;
}

const POLICY = {
  ...headOf('ValidatingAdmissionPolicy'),
  spec: {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [
        {
          apiGroups: [ADMISSION_GROUP],
          apiVersions: ['v1'],
          resources: ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'],
          resourceNames: ['crdshift'],
          operations: ['UPDATE'],
        },
      ],
    },
    matchConditions: [{ name: 'pods', expression: IS_POD }],
    validations: [
      {
        expression: `${pinnedIn('object')} == ${pinnedIn('oldObject')}`,
        reason: 'Forbidden',
        message: "crdshift's pods may change only the caBundle",
      },
    ],
  },
};

const BINDING = {
  ...headOf('ValidatingAdmissionPolicyBinding'),
  spec: { policyName: 'crdshift', validationActions: ['Deny'] },
};
