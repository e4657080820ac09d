import fastify from 'fastify';
import { createConverter, defineConversion, parseJson, stringifyJson } from 'crdshift';
import { conversionWebhook } from 'crdshift/server';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { decodeReview, encodeReview, PROTOBUF } from '../support/protobuf.js';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';
import { reviewOf, startWebhook, type Webhook } from '../support/server.js';
import { widget, widgets } from '../support/widgets.js';

const JSON_TYPE = 'application/json';
const [V1, V2] = ['example.com/v1', 'example.com/v2'];
const spec = struct({ a: text });
const gadgets = defineConversion({ crd: crdOf('Gadget', { v1: { spec }, v2: { spec } }) }).between('v2', 'v1');

let webhook: Webhook;
beforeAll(async () => void (webhook = await startWebhook([widgets, gadgets])));
afterAll(() => webhook.close());

const formats = [
  { type: JSON_TYPE, encode: stringifyJson, decode: (bytes: Buffer): any => parseJson(bytes.toString()) },
  { type: PROTOBUF, encode: encodeReview, decode: decodeReview },
];

describe.each(formats.flatMap((format) => ['v1', 'v1beta1'].map((version) => ({ ...format, version }))))(
  '$version as $type',
  ({ type, encode, decode, version }) => {
    const send = (review: object) => webhook.post(encode(review), { headers: { 'content-type': type } });
    async function respond(objects: unknown[], desired: string) {
      const { code, headers, bytes } = await send(reviewOf(objects, desired, version));
      const { response, ...envelope } = decode(bytes);
      expect([code, headers['content-type']?.split(';')[0], response.uid]).toEqual([200, type, 'the-uid']);
      expect(envelope).toEqual({ apiVersion: `apiextensions.k8s.io/${version}`, kind: 'ConversionReview' });
      return response;
    }

    test('keeps the order of mixed kinds and versions, and leaves alone what is in the desired version', async () => {
      const already = widget('v2', { replicas: 'wrong', unknown: 1 }, 'b');
      const objects = [widget('v1', { size: 1 }), already, objectOf('Gadget', 'v1', { spec: { a: 'é😀' } })];
      expect(await respond(objects, V2)).toEqual({
        uid: 'the-uid',
        convertedObjects: [widget('v2', { replicas: 1 }), already, objectOf('Gadget', 'v2', { spec: { a: 'é😀' } })],
        result: { status: 'Success', code: 200 },
      });
    });

    test('answers a review of no objects', async () => {
      const { result, convertedObjects = [] } = await respond([], V2);
      expect([result.status, convertedObjects]).toEqual(['Success', []]);
    });

    test('answers a review of many objects', async () => {
      const sizes = Array.from({ length: 3000 }, (_, index) => index + 100);
      const note = 'é'.repeat(200);
      const { convertedObjects } = await respond(
        sizes.map((size) => widget('v1', { size, note })),
        V2,
      );
      expect(convertedObjects).toEqual(sizes.map((replicas) => widget('v2', { replicas, note })));
    });

    test('keeps every number exact, and odd keys as data', async () => {
      const free = parseJson(
        '{"__proto__":{"a":1},"constructor":-9223372036854775808,"f":[0.1,1e+21,-0,9007199254740993]}',
      );
      const [object] = (await respond([widget('v1', { size: 2n ** 63n - 1n, free })], V2)).convertedObjects;
      expect(object.spec.replicas).toBe(2n ** 63n - 1n);
      expect(stringifyJson(object.spec.free)).toBe(stringifyJson(free));
    });

    test('keeps the metadata, managedFields included', async () => {
      const metadata = { managedFields: [{ fieldsV1: { 'k:{"a":1}': {} } }], name: 'a', uid: 'u', finalizers: ['f'] };
      const { convertedObjects } = await respond([objectOf('Widget', 'v1', { metadata })], V2);
      expect(convertedObjects).toEqual([objectOf('Widget', 'v2', { metadata })]);
    });

    test('converts fragments, and absent stays absent but for metadata, which the apiserver demands', async () => {
      const fragments = [{ kind: 'Widget' }, { kind: 'Widget', metadata: { name: 'a' }, spec: {} }];
      const inVersion = (apiVersion: string) => fragments.map((fragment) => ({ apiVersion, ...fragment }));
      expect((await respond(inVersion(V2), V1)).convertedObjects).toEqual(
        inVersion(V1).map((each) => ({ metadata: {}, ...each })),
      );
    });

    test('fails the whole review, with a full Status, if a step throws', async () => {
      const response = await respond([widget('v1', { size: 1 }), widget('v1', { size: 13, note: 'x' }, 'b')], V2);
      expect(response).toEqual({
        uid: 'the-uid',
        result: {
          status: 'Failure',
          code: 422,
          reason: 'Invalid',
          message: expect.stringMatching(
            /^Widget default\/b, v1 -> v2: unlucky, and the note was x \[step-failed in v1 -> v2, step 1/,
          ),
          details: {
            group: 'example.com',
            kind: 'Widget',
            name: 'b',
            causes: [{ reason: 'step-failed', message: 'unlucky, and the note was x' }],
          },
        },
      });
    });

    test.each([
      [objectOf('Thing', 'v1'), V2, /^Thing default\/a, v1 -> v2: no conversion.*known: Widget.example.com, Gadget/],
      [widget('v9', {}), V2, /unknown version v9 \(known: v1, v2\)/],
      [widget('v1', {}), 'example.com/v9', /unknown version v9/],
      [widget('v1', {}), 'other.io/v2', /cannot convert to the group other.io/],
      [{ spec: {} }, V2, /has an apiVersion and a kind/],
    ])('fails on an unknown kind or version (%#)', async (object, desired, message) => {
      expect((await respond([object], desired)).result).toMatchObject({ status: 'Failure', message });
    });

    const review = reviewOf([], V2, version);
    test.each([
      [{ ...review, request: undefined }, /request is missing/],
      [{ ...review, kind: 'AdmissionReview' }, /kind must be ConversionReview/],
      [{ ...review, apiVersion: 'apiextensions.k8s.io/v2' }, /apiVersion must be/],
      [{ ...review, request: { desiredAPIVersion: V2 } }, /request.uid is missing/],
      [{ ...review, request: { uid: 'u'.repeat(5000), desiredAPIVersion: V2 } }, /request.uid .* short/],
      [{ ...review, request: { uid: 'u' } }, /request.desiredAPIVersion is missing/],
      [reviewOf([widget('v1', {}), 7], V2, version), /request.objects\[1\] is not an object/],
    ])('answers 400 to what is no review (%#)', async (body, message) => {
      expect(await send(body)).toMatchObject({
        code: 400,
        body: { apiVersion: 'v1', kind: 'Status', status: 'Failure', reason: 'BadRequest', code: 400, message },
      });
    });

    test('answers 400 to a body that is cut short', async () => {
      const whole = Buffer.from(encode(reviewOf([widget('v1', {})], V2, version)));
      for (const length of [0, 3, whole.length >> 1, whole.length - 7]) {
        const { code, body } = await webhook.post(whole.subarray(0, length), { headers: { 'content-type': type } });
        expect([code, body.message]).toEqual([
          400,
          expect.stringMatching(type === PROTOBUF ? /protobuf/ : /not valid JSON/),
        ]);
      }
    });

    test.each([
      [`${PROTOBUF}, ${JSON_TYPE}`, PROTOBUF],
      [`${JSON_TYPE}, */*`, JSON_TYPE],
      [`*/*, ${PROTOBUF}`, PROTOBUF],
      [`${PROTOBUF};q=0.5, ${JSON_TYPE}`, JSON_TYPE],
      ['*/*', type],
      ['text/html', type],
    ])('honours Accept: %s', async (accept, expected) => {
      const body = encode(reviewOf([widget('v1', { size: 1 })], V2, version));
      const { headers, bytes } = await webhook.post(body, { headers: { 'content-type': type, accept } });
      expect(headers['content-type']).toContain(expected);
      const { response } = formats.find((format) => format.type === expected)!.decode(bytes);
      expect(response.convertedObjects).toEqual([widget('v2', { replicas: 1 })]);
    });
  },
);

test.each([
  [{ method: 'PUT' }, 405, /method must be POST, not PUT/],
  [{ path: '/other' }, 404, /reviews go to the path \/convert/],
  [{ path: '/%zz' }, 404, /reviews go to the path \/convert/],
  [{ headers: { 'content-type': 'text/plain' } }, 415, /Content-Type must be application\/json or/],
  [{ headers: { 'content-type': '/;' } }, 415, /Content-Type must be/],
  [{ headers: { 'content-type': '' } }, 415, /Content-Type must be/],
  [{ headers: { 'content-encoding': 'gzip' } }, 415, /Content-Encoding/],
  [{ headers: { padding: 'x'.repeat(20_000) } }, 400, /HPE_HEADER_OVERFLOW/],
])('refuses a wrong request with a Status, and goes on serving (%#)', async (options, code, message) => {
  const reply = await webhook.post(reviewOf([], V2), options);
  expect(reply).toMatchObject({ code, body: { kind: 'Status', code, message } });
  expect((await webhook.review([], V2)).result.status).toBe('Success');
});

test('takes a charset, a query and a chunked body', async () => {
  const headers = { 'content-type': 'Application/JSON; charset=utf-8', 'transfer-encoding': 'chunked' };
  const note = 'x'.repeat(700_000);
  const { body } = await webhook.post(reviewOf([widget('v1', { note })], V2), {
    headers,
    path: '/convert?timeout=30s',
  });
  expect(body.response.convertedObjects).toEqual([widget('v2', { note })]);
});

test('createConverter and the Fastify plugin answer as the server does', async () => {
  const converter = await createConverter(widgets);
  const app = fastify().register(conversionWebhook, { conversions: widgets, prefix: '/hooks' });
  app.post('/own', async ({ body }) => body);
  for (const size of [1, 13]) {
    const payload = reviewOf([widget('v1', { size, note: 'x'.repeat(400_000) })], V2);
    const { body } = await webhook.post(payload);
    expect(converter.review(payload)).toEqual(body);
    expect((await app.inject({ method: 'POST', url: '/hooks/convert', payload })).json()).toEqual(body);
  }
  expect((await app.inject({ method: 'POST', url: '/own', payload: { a: 1 } })).json()).toEqual({ a: 1 });
});

test('QUERY, of which Fastify demands a body, is a wrong method like any other', async () => {
  const { code } = await webhook.post('', { method: 'QUERY', headers: { 'content-length': 0 } });
  // Older releases of Node do not know the method at all.
  expect([400, 405]).toContain(code);
});
