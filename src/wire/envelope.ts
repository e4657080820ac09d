import type protobuf from 'protobufjs';
import { CrdshiftError, messageOf } from '../errors.js';
import { lazy } from '../lazy.js';
import { ownFilesIn, readOwnFile } from '../own-files.js';

/** Kubernetes wraps each protobuf message in a `runtime.Unknown`, which names its type. */
export interface Envelope {
  readonly apiVersion: string;
  readonly kind: string;
  readonly raw: Uint8Array;
}

const MAGIC = Buffer.from('k8s\0');
const LENGTH_DELIMITED = 2;
/** `raw` is field 2 of the envelope. */
const RAW_TAG = (2 << 3) | LENGTH_DELIMITED;

const library = lazy<typeof protobuf>('protobufjs');
let root: protobuf.Root | undefined;

/** A message of proto/, by its short name. protobufjs loads on first use, since the apiserver sends only JSON. */
export function messageType(name: string): protobuf.Type {
  root ??= loadRoot();
  return root.lookupType(name);
}

function loadRoot(): protobuf.Root {
  const { Root, parse } = library();
  const loaded = new Root();
  for (const file of ownFilesIn('proto')) parse(readOwnFile(file), loaded, { keepCase: true });
  return loaded.resolveAll() as protobuf.Root;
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
    throw damaged(cause);
  }
}

/** The strings, bytes and messages in a message, by name, undecoded. Fields that proto/ lacks are skipped. */
export function* rawFieldsOf(name: string, bytes: Uint8Array): Generator<[name: string, bytes: Buffer]> {
  const { fieldsById } = messageType(name);
  const reader = library().Reader.create(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  try {
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      const id = tag >>> 3;
      const wireType = tag & 7;
      const field = fieldsById[id];
      if (id === 0) throw new Error(`${name} has a field numbered 0`);
      if (!field) reader.skipType(wireType);
      else if (wireType === LENGTH_DELIMITED) yield [field.name, reader.bytes() as Buffer];
      else throw new Error(`${name}.${field.name} has the wrong wire type`);
    }
  } catch (cause) {
    throw damaged(cause);
  }
}

function damaged(cause: unknown): CrdshiftError {
  return invalidProtobuf(`the protobuf is damaged or cut short: ${messageOf(cause)}`, cause);
}

function invalidProtobuf(message: string, cause?: unknown): CrdshiftError {
  return new CrdshiftError('invalid-protobuf', message, { cause });
}

export function openEnvelope(bytes: Uint8Array): Envelope {
  if (!isProtobuf(bytes)) throw invalidProtobuf('not Kubernetes protobuf, which begins with "k8s\\0"');
  const { typeMeta, raw, contentEncoding } = decodeMessage('Unknown', bytes.subarray(MAGIC.length)) as {
    typeMeta: { apiVersion: string; kind: string } | null;
    raw: Uint8Array;
    contentEncoding: string;
  };
  if (contentEncoding)
    throw invalidProtobuf('the protobuf envelope has a contentEncoding, which Kubernetes never sets');
  // protobufjs decodes an absent `raw` as a plain array.
  return {
    apiVersion: typeMeta?.apiVersion ?? '',
    kind: typeMeta?.kind ?? '',
    raw: raw.length ? raw : Buffer.alloc(0),
  };
}

/** The bytes of the envelope before and after a message of this length. */
export function envelopeAround(typeMeta: Omit<Envelope, 'raw'>, length: number): [Uint8Array, Uint8Array] {
  const encode = (fields: object): Uint8Array => messageType('Unknown').encode(fields).finish();
  // Only the tag and length of `raw` are written here, so that a large message is not copied.
  const rawHead = library().Writer.create().uint32(RAW_TAG).uint32(length).finish();
  const opening = Buffer.concat([MAGIC, encode({ typeMeta }), rawHead]);
  // Go writes the two empty fields too.
  return [opening, encode({ contentEncoding: '', contentType: '' })];
}
