import { CrdshiftError } from '../errors.js';
import { envelopeAround, messageType, openEnvelope, rawFieldsOf } from './envelope.js';
import type { Format } from './format.js';
import { checkItem, scanObject, type RawObject } from './object.js';
import { checkReview } from './review.js';
import { MAX_TEXT, Scanner } from './scanner.js';

export const protobuf: Format = {
  mediaType: 'application/vnd.kubernetes.protobuf',

  // Field by field, so that the limit on objects applies before millions of them are decoded.
  read(body, maxDepth) {
    const { apiVersion, kind, raw } = openEnvelope(body);
    let request: Record<string, unknown> | undefined;
    const objects: RawObject[] = [];
    for (const [name, message] of rawFieldsOf('ConversionReview', raw)) {
      if (name !== 'request') continue;
      request ??= { objects };
      for (const [field, bytes] of rawFieldsOf('ConversionRequest', message)) {
        const index = objects.length;
        if (field === 'objects') objects.push(checkItem(scanRawExtension(bytes, index, maxDepth), index));
        else request[field] = bytes.length <= MAX_TEXT ? bytes.toString() : undefined;
      }
    }
    return checkReview({ apiVersion, kind, request });
  },

  write({ apiVersion, uid }, result, objects) {
    const response = { uid, convertedObjects: objects.map((raw) => ({ raw })), result };
    const review = messageType('ConversionReview').encode({ response }).finish();
    const [opening, closing] = envelopeAround({ apiVersion, kind: 'ConversionReview' }, review.length);
    return [opening, review, closing];
  },
};

function scanRawExtension(rawExtension: Buffer, index: number, maxDepth: number): RawObject {
  let text: Buffer = Buffer.alloc(0);
  for (const [, bytes] of rawFieldsOf('RawExtension', rawExtension)) text = bytes;
  try {
    const scanner = new Scanner(text, maxDepth);
    const object = scanObject(scanner);
    scanner.finish();
    return object;
  } catch (error) {
    if (!(error instanceof CrdshiftError)) throw error;
    // The scanner counts bytes from the start of this object, so say which one it is.
    throw new CrdshiftError(error.code, `request.objects[${index}]: ${error.message}`, { help: error.help });
  }
}
