import { CrdshiftError } from '../errors.js';
import { envelopeAround, fieldHead, fieldsOf, messageType, openEnvelope } from './envelope.js';
import type { Format } from './format.js';
import { scanObject, type RawObject } from './object.js';
import { checkReview } from './review.js';
import { MAX_TEXT, Scanner } from './scanner.js';

/** Objects are read and written one field at a time, since whole messages would be copied at every level. */
export const protobuf: Format = {
  mediaType: 'application/vnd.kubernetes.protobuf',

  *read(body, maxDepth) {
    const { apiVersion, kind, raw } = openEnvelope(body);
    let request: Record<string, unknown> | undefined;
    const objects: RawObject[] = [];
    for (const [name, message] of fieldsOf('ConversionReview', raw)) {
      if (name !== 'request') continue;
      request ??= { objects };
      for (const [field, bytes] of fieldsOf('ConversionRequest', message)) {
        if (field === 'objects') objects.push(readObject(bytes, objects.length, maxDepth));
        else request[field] = bytes.length <= MAX_TEXT ? bytes.toString() : undefined;
        yield;
      }
    }
    return checkReview({ apiVersion, kind, request });
  },

  beforeObject(_index, length) {
    const raw = fieldHead('RawExtension', 'raw', length);
    return Buffer.concat([fieldHead('ConversionResponse', 'convertedObjects', raw.length + length), raw]);
  },

  around({ apiVersion, uid }, result, length) {
    const response = messageType('ConversionResponse');
    const [first, last] = [response.encode({ uid }).finish(), response.encode({ result }).finish()];
    const responseLength = first.length + length + last.length;
    const head = fieldHead('ConversionReview', 'response', responseLength);
    const [opening, closing] = envelopeAround({ apiVersion, kind: 'ConversionReview' }, head.length + responseLength);
    return [Buffer.concat([opening, head, first]), Buffer.concat([last, closing])];
  },
};

function readObject(rawExtension: Buffer, index: number, maxDepth: number): RawObject {
  let text: Buffer = Buffer.alloc(0);
  for (const [, bytes] of fieldsOf('RawExtension', rawExtension)) text = bytes;
  try {
    const scanner = new Scanner(text, maxDepth);
    const object = scanObject(scanner, index);
    scanner.finish();
    return object;
  } catch (error) {
    if (!(error instanceof CrdshiftError) || error.message.includes('request.objects')) throw error;
    throw new CrdshiftError(error.code, `request.objects[${index}]: ${error.message}`, { help: error.help });
  }
}
