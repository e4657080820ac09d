import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type protobuf from 'protobufjs';
import { CrdshiftError, messageOf } from '../errors.js';

/** A message, and the type that Kubernetes' protobuf keeps outside it. */
export interface Envelope {
  readonly apiVersion: string;
  readonly kind: string;
  readonly raw: Uint8Array;
}

const MAGIC = Buffer.from('k8s\0');

let root: protobuf.Root | undefined;
const types = new Map<string, protobuf.Type>();

/** A message of proto/, by its short name. protobufjs loads on first use, since the apiserver sends only JSON. */
export function messageType(name: string): protobuf.Type {
  if (!types.has(name)) types.set(name, (root ??= loadRoot()).lookupType(name));
  return types.get(name)!;
}

function loadRoot(): protobuf.Root {
  const { Root } = createRequire(import.meta.url)('protobufjs') as typeof protobuf;
  const files = ['conversion', 'crd'].map((name) =>
    fileURLToPath(new URL(`../../proto/${name}.proto`, import.meta.url)),
  );
  return new Root().loadSync(files, { keepCase: true }).resolveAll() as protobuf.Root;
}

export function isProtobuf(bytes: Uint8Array): boolean {
  return MAGIC.equals(bytes.subarray(0, MAGIC.length));
}

/** Decodes a message of proto/. A field that is absent is not an own member of the result. */
export function decodeMessage(name: string, bytes: Uint8Array): object {
  const type = messageType(name);
  try {
    return type.decode(bytes);
  } catch (cause) {
    throw new CrdshiftError('invalid-protobuf', `the protobuf is damaged or cut short: ${messageOf(cause)}`, { cause });
  }
}

export function openEnvelope(bytes: Uint8Array): Envelope {
  if (!isProtobuf(bytes))
    throw new CrdshiftError('invalid-protobuf', 'not Kubernetes protobuf, which begins with "k8s\\0"');
  const { typeMeta, raw, contentEncoding } = decodeMessage('Unknown', bytes.subarray(MAGIC.length)) as {
    typeMeta: { apiVersion: string; kind: string } | null;
    raw: Uint8Array;
    contentEncoding: string;
  };
  if (contentEncoding)
    throw new CrdshiftError(
      'invalid-protobuf',
      'the protobuf envelope has a contentEncoding, which Kubernetes never sets',
    );
  // An absent `raw` decodes as an empty array.
  return {
    apiVersion: typeMeta?.apiVersion ?? '',
    kind: typeMeta?.kind ?? '',
    raw: raw.length ? raw : Buffer.alloc(0),
  };
}

export function sealEnvelope({ apiVersion, kind, raw }: Envelope): Buffer {
  // Go writes the two empty fields too.
  const unknown = { typeMeta: { apiVersion, kind }, raw, contentEncoding: '', contentType: '' };
  return Buffer.concat([MAGIC, messageType('Unknown').encode(unknown).finish()]);
}
