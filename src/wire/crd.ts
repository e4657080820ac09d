import type protobuf from 'protobufjs';
import { CrdshiftError } from '../errors.js';
import { parseJson } from '../json/text.js';
import { isList, isObject, narrowInteger, put, type Json, type JsonObject, type Members } from '../json/value.js';
import { decodeMessage, messageType, openEnvelope } from './envelope.js';

/** Go's protobuf holds zero values that its JSON leaves out. In these fields, JSON keeps a zero too. */
const KEEPS_ZERO: Readonly<Record<string, readonly string[]>> = {
  ObjectMeta: ['deletionGracePeriodSeconds'],
  OwnerReference: ['controller', 'blockOwnerDeletion'],
  CustomResourceDefinitionNames: ['plural', 'kind'],
  CustomResourceDefinitionVersion: ['served', 'storage', 'deprecationWarning'],
  CustomResourceSubresourceScale: ['labelSelectorPath'],
  ServiceReference: ['path', 'port'],
  ValidationRule: ['reason', 'optionalOldSelf'],
  JSONSchemaProps: [
    'maximum',
    'minimum',
    'multipleOf',
    'maxLength',
    'minLength',
    'maxItems',
    'minItems',
    'maxProperties',
    'minProperties',
    'ref',
    'xKubernetesPreserveUnknownFields',
  ],
};

/** The CRDs in a protobuf CustomResourceDefinition or a list of them, as the apiserver gives them in JSON. */
export function decodeCrds(bytes: Uint8Array): JsonObject[] {
  const { apiVersion, kind, raw } = openEnvelope(bytes);
  if (apiVersion !== 'apiextensions.k8s.io/v1' || !/^CustomResourceDefinition(List)?$/.test(kind)) {
    const content = kind ? `a ${kind} of ${apiVersion}` : 'no object';
    const help = 'save the CRD with `kubectl get crd NAME -o yaml`';
    throw new CrdshiftError('unusable-crd', `this protobuf holds ${content}, not a v1 CRD`, { help });
  }
  const decoded = messageToJson(decodeMessage(kind, raw), messageType(kind)) as JsonObject;
  const crds = kind.endsWith('List') ? ((decoded.items ?? []) as JsonObject[]) : [decoded];
  return crds.map((crd) => ({ apiVersion, kind: 'CustomResourceDefinition', ...crd }));
}

function messageToJson(message: object, type: protobuf.Type): Json {
  const fields = message as Record<string, unknown>;
  const members: Members = {};
  for (const field of type.fieldsArray) {
    if (!Object.hasOwn(fields, field.name)) continue;
    const value = fieldToJson(fields[field.name], field);
    const isZero = field.repeated || field.map ? !Object.keys(value as object).length : !field.resolvedType && !value;
    if (isZero && !KEEPS_ZERO[type.name]?.includes(field.name)) continue;
    put(members, (field.options?.json_name as string | undefined) ?? field.name, value);
  }
  return unwrap(members, type.name);
}

function fieldToJson(held: unknown, field: protobuf.Field): Json {
  const one = (value: unknown): Json => {
    if (field.resolvedType) return messageToJson(value ?? {}, field.resolvedType as protobuf.Type);
    if (field.type === 'bytes')
      return Buffer.from(value as Uint8Array).toString(field.name === 'raw' ? 'utf8' : 'base64');
    if (field.type === 'int64') return narrowInteger(BigInt(String(value as number)));
    // Go prints a large whole double in digits, which read back as an integer.
    return field.type === 'double' && value ? parseJson(JSON.stringify(value)) : (value as Json);
  };
  if (field.repeated) return (held as unknown[]).map(one);
  if (!field.map) return one(held);
  return Object.fromEntries(Object.entries(held as object).map(([key, value]) => [key, one(value)]));
}

/** Gives the few message types whose JSON is not an object of their fields their special form. */
function unwrap(members: Members, typeName: string): Json {
  switch (typeName) {
    case 'JSON':
    case 'FieldsV1':
      return members.raw ? parseJson(members.raw as string) : null;
    case 'Time':
      return members.seconds ? new Date(Number(members.seconds) * 1000).toJSON()?.replace('.000', '') : null;
    case 'JSONSchemaPropsOrBool':
      return members.schema ?? members.allows ?? false;
    case 'JSONSchemaPropsOrArray':
    case 'JSONSchemaPropsOrStringArray':
      return Object.values(members).find(isList) ?? Object.values(members).find(isObject) ?? null;
    case 'CustomResourceDefinitionStatus':
      return { conditions: null, storedVersions: null, ...members };
    default:
      return members;
  }
}
