import { envelopeAround, messageType, openEnvelope } from '../../src/wire/envelope.js';
import { parseJson, stringifyJson } from '../../src/json/text.js';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

// These go through protobufjs as whole messages, and so are independent of how the server reads and writes.

export function encodeReview({ apiVersion, kind, request, response }: any) {
  const wrap = (objects?: unknown[]) =>
    objects?.map((object) => ({ raw: Buffer.isBuffer(object) ? object : Buffer.from(stringifyJson(object)) }));
  const message = {
    request: request && { ...request, objects: wrap(request.objects) },
    response: response && { ...response, convertedObjects: wrap(response.convertedObjects) },
  };
  const type = messageType('ConversionReview');
  const raw = type.encode(type.fromObject(message)).finish();
  const [opening, closing] = envelopeAround({ apiVersion, kind }, raw.length);
  return Buffer.concat([opening, raw, closing]);
}

export function decodeReview(bytes: Uint8Array): any {
  const { raw, ...typeMeta } = openEnvelope(bytes);
  const type = messageType('ConversionReview');
  const review = type.toObject(type.decode(raw), { longs: Number });
  const unwrap = (objects: any[]) => objects.map(({ raw }) => parseJson(raw.toString()));
  if (review.request?.objects) review.request.objects = unwrap(review.request.objects);
  if (review.response?.convertedObjects) review.response.convertedObjects = unwrap(review.response.convertedObjects);
  return { ...typeMeta, ...review };
}
