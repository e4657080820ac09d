import type { Format, Task } from './format.js';
import { scanObject, type RawObject } from './object.js';
import { checkReview, invalidReview } from './review.js';
import { Scanner } from './scanner.js';

/** The review, its request and the list lie around each object. */
const WRAPPERS = 3;

export const json: Format = {
  mediaType: 'application/json',

  *read(body, maxDepth) {
    const scanner = new Scanner(body, maxDepth, WRAPPERS);
    const review: Record<string, unknown> = {};
    if (!scanner.openObject()) {
      scanner.skip();
      throw invalidReview('the body is not a JSON object');
    }
    for (let key; (key = scanner.nextKey('apiVersion', 'kind', 'request')) !== undefined;) {
      review[key] = key === 'request' ? yield* readRequest(scanner) : scanner.readText();
    }
    scanner.finish();
    return checkReview(review);
  },

  beforeObject: (index) => (index === 0 ? ',"convertedObjects":[' : ','),

  around({ apiVersion, uid }, result, length) {
    const head = `{"apiVersion":"${apiVersion}","kind":"ConversionReview","response":{"uid":${JSON.stringify(uid)}`;
    const listEnd = length > 0 ? ']' : result.status === 'Success' ? ',"convertedObjects":[]' : '';
    return [head, `${listEnd},"result":${JSON.stringify(result)}}}\n`];
  },
};

function* readRequest(scanner: Scanner): Task<object | undefined> {
  if (!scanner.openObject()) {
    scanner.skip();
    return undefined;
  }
  const request: Record<string, unknown> = {};
  for (let key; (key = scanner.nextKey('uid', 'desiredAPIVersion', 'objects')) !== undefined;) {
    request[key] = key === 'objects' ? yield* readObjects(scanner) : scanner.readText();
  }
  return request;
}

function* readObjects(scanner: Scanner): Task<RawObject[]> {
  const objects: RawObject[] = [];
  if (!scanner.openList()) {
    const start = scanner.at;
    scanner.skip();
    if (scanner.bytes.toString('latin1', start, start + 4) === 'null') return objects;
    throw invalidReview('request.objects must be a list');
  }
  while (scanner.nextItem()) {
    if (objects.length > 0) yield;
    objects.push(scanObject(scanner, objects.length));
  }
  return objects;
}
