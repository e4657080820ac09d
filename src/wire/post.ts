import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { stringifyJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';

/** Asks a conversion webhook to convert one object, as the apiserver would. `options` has the TLS settings. */
export async function postReview(
  url: string,
  object: JsonObject,
  desiredAPIVersion: string,
  options: RequestOptions,
): Promise<{ readonly status: number; readonly body: string }> {
  const review = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'ConversionReview',
    request: { uid: randomUUID(), desiredAPIVersion, objects: [object] },
  };
  const call = request(url, { ...options, method: 'POST', headers: { 'content-type': 'application/json' } });
  const [reply] = (await once(call.end(stringifyJson(review)), 'response')) as [IncomingMessage];
  // From here on, a broken connection is reported by the reply's stream.
  call.on('error', () => {});
  return { status: reply.statusCode ?? 0, body: await text(reply) };
}
