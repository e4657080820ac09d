import type { Format } from './format.js';
import { checkItem, scanObject, type RawObject } from './object.js';
import { checkReview, invalidReview } from './review.js';
import { Scanner } from './scanner.js';

/** Each object is three levels deep: in the review, its request and the list. These do not count towards `maxDepth`. */
const WRAPPERS = 3;
const COMMA = Buffer.from(',');

export const json: Format = {
  mediaType: 'application/json',

  read(body, maxDepth) {
    const scanner = new Scanner(body, maxDepth, WRAPPERS);
    const review: Record<string, unknown> = {};
    const isObject = scanner.readMembers((key) => {
      if (key === 'apiVersion' || key === 'kind') review[key] = scanner.readText();
      else if (key === 'request') review.request = readRequest(scanner);
      else scanner.skip();
    });
    if (!isObject) throw invalidReview('the body is not a JSON object');
    scanner.finish();
    return checkReview(review);
  },

  write({ apiVersion, uid }, result, objects) {
    const head = `{"apiVersion":"${apiVersion}","kind":"ConversionReview","response":{"uid":${JSON.stringify(uid)}`;
    const tail = `,"result":${JSON.stringify(result)}}}\n`;
    if (result.status === 'Failure') return [Buffer.from(head + tail)];
    const parts: Buffer[] = [Buffer.from(`${head},"convertedObjects":[`)];
    for (const object of objects) {
      if (parts.length > 1) parts.push(COMMA);
      parts.push(object);
    }
    parts.push(Buffer.from(`]${tail}`));
    return parts;
  },
};

function readRequest(scanner: Scanner): object | undefined {
  const request: Record<string, unknown> = {};
  const isObject = scanner.readMembers((key) => {
    if (key === 'uid' || key === 'desiredAPIVersion') request[key] = scanner.readText();
    else if (key === 'objects') request.objects = readObjects(scanner);
    else scanner.skip();
  });
  return isObject ? request : undefined;
}

function readObjects(scanner: Scanner): RawObject[] {
  const objects: RawObject[] = [];
  const start = scanner.seek();
  const isList = scanner.readItems(() => objects.push(checkItem(scanObject(scanner), objects.length)));
  // Go writes an empty list as null.
  if (isList || scanner.bytes.toString('latin1', start, start + 4) === 'null') return objects;
  throw invalidReview('request.objects must be a list');
}
