// The fields that Crossplane 2 adds to the schemas of an XRD. They replace the author's fields of the same name.
import type { JSONSchemaProps } from '../schema/crd.js';
import type { XrdScope } from './xrd.js';

export type Fields = Readonly<Record<string, JSONSchemaProps>>;

export interface AddedFields {
  readonly spec: Fields;
  readonly status: Fields;
}

const TEXT = { type: 'string' };
const TIME = { type: 'string', format: 'date-time' };

const SELECTOR = {
  type: 'object',
  required: ['matchLabels'],
  properties: { matchLabels: { type: 'object', additionalProperties: TEXT } },
};

const CONDITIONS: JSONSchemaProps = {
  description: 'Conditions of the resource.',
  type: 'array',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['type'],
  items: {
    type: 'object',
    required: ['lastTransitionTime', 'reason', 'status', 'type'],
    properties: {
      lastTransitionTime: TIME,
      message: TEXT,
      observedGeneration: { type: 'integer', format: 'int64' },
      reason: TEXT,
      status: TEXT,
      type: TEXT,
    },
  },
};

const LEGACY_STATUS: Fields = {
  conditions: CONDITIONS,
  connectionDetails: { type: 'object', properties: { lastPublishedTime: TIME } },
  claimConditionTypes: { type: 'array', 'x-kubernetes-list-type': 'set', items: TEXT },
};

export function compositeFields(scope: XrdScope, defaultUpdatePolicy?: string): AddedFields {
  const resource = reference(['apiVersion', 'kind'], scope === 'Namespaced' ? ['name'] : ['name', 'namespace']);
  const fields: Fields = {
    ...compositionFields(defaultUpdatePolicy),
    resourceRefs: { type: 'array', 'x-kubernetes-list-type': 'atomic', items: resource },
  };
  if (scope !== 'LegacyCluster') {
    const description = 'Configures how Crossplane will reconcile this composite resource';
    return {
      spec: { crossplane: { type: 'object', description, properties: fields } },
      status: { conditions: CONDITIONS },
    };
  }
  const claimRef = reference(['apiVersion', 'kind', 'namespace', 'name']);
  return {
    spec: { ...fields, claimRef, writeConnectionSecretToRef: reference(['name', 'namespace']) },
    status: LEGACY_STATUS,
  };
}

export function claimFields(defaultDeletePolicy?: string): AddedFields {
  const spec = {
    ...compositionFields(undefined),
    compositeDeletePolicy: choice(['Background', 'Foreground'], defaultDeletePolicy),
    resourceRef: reference(['apiVersion', 'kind', 'name']),
    writeConnectionSecretToRef: reference(['name']),
  };
  return { spec, status: LEGACY_STATUS };
}

function compositionFields(defaultUpdatePolicy: string | undefined): Fields {
  return {
    compositionRef: reference(['name']),
    compositionSelector: SELECTOR,
    compositionRevisionRef: reference(['name']),
    compositionRevisionSelector: SELECTOR,
    compositionUpdatePolicy: choice(['Automatic', 'Manual'], defaultUpdatePolicy),
  };
}

function reference(required: readonly string[], optional: readonly string[] = []): JSONSchemaProps {
  const properties = Object.fromEntries([...required, ...optional].map((name) => [name, TEXT]));
  return { type: 'object', required, properties };
}

function choice(values: readonly string[], fallback: string | undefined): JSONSchemaProps {
  return { type: 'string', enum: values, ...(fallback !== undefined && { default: fallback }) };
}
