import { readdirSync, readFileSync } from 'node:fs';
import { defineConversion, move, parseJson, stringifyJson } from 'crdshift';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { protobuf } from '../../src/wire/protobuf.js';
import { decodeReview, encodeReview } from '../support/protobuf.js';
import { crdOf, free, integer, struct, text } from '../support/schemas.js';
import { startWebhook, type Webhook } from '../support/server.js';
import { fromRoot } from '../support/shared.js';

describe('requests recorded from an apiserver', () => {
  const fields = { a: text, b: text, replicas: integer, big: integer, free };
  const parts = { spec: struct(fields), status: struct({ replicas: integer, s: text }), Alpha: text, aaa: text };
  const { a: _a, ...renamed } = { ...fields, alpha: text };
  const conversions = ['Widget', 'Gizmo', 'Gadget', 'Subrich', 'Blobrich', 'Blobpoor'].map((kind) =>
    defineConversion({ crd: crdOf(kind, { v1: parts, v2: parts, v3: { ...parts, spec: struct(renamed) } }) })
      .between('v1', 'v2')
      .between('v2', 'v3', move('spec.a', 'spec.alpha')),
  );
  let webhook: Webhook;
  beforeAll(async () => void (webhook = await startWebhook(conversions)));
  afterAll(() => webhook.close());

  const files = readdirSync(fromRoot('test/server/fixtures/reviews')).filter((file) => file.endsWith('.json'));
  test.each(files)('%s', async (file) => {
    const bytes = readFileSync(fromRoot(`test/server/fixtures/reviews/${file}`));
    const { apiVersion, request } = parseJson(bytes.toString()) as any;
    const expected = request.objects.map((object: any) => {
      const { a, ...rest } = object.spec ?? {};
      const moved = request.desiredAPIVersion.endsWith('v3') && { spec: { ...rest, alpha: a } };
      return { metadata: {}, ...object, apiVersion: request.desiredAPIVersion, ...moved };
    });
    const { body } = await webhook.post(bytes);
    expect(body).toMatchObject({ apiVersion, response: { uid: request.uid, result: { status: 'Success' } } });
    expect(body.response.convertedObjects).toEqual(expected);
    expect(stringifyJson(body.response.convertedObjects[0].spec?.free)).toBe(stringifyJson(expected[0].spec?.free));
  });
});

describe.each(['v1', 'v1beta1'])('the %s review that Go encoded', (version) => {
  const read = (extension: string) =>
    readFileSync(fromRoot(`test/wire/fixtures/${version}.ConversionReview.${extension}`));

  test('decodes to its JSON twin, and encodes back to the same bytes', () => {
    const twin = JSON.parse(read('json').toString());
    expect(decodeReview(read('pb'))).toEqual(twin);
    expect(encodeReview(twin)).toEqual(read('pb'));
  });

  test("is read, and its response written, the same by the server's codec", () => {
    const { request, ...twin } = JSON.parse(read('json').toString());
    const review = protobuf.read(read('pb'), 10);
    const objects = review.objects.map(({ bytes }) => JSON.parse(bytes.toString()));
    expect({ ...review, objects }).toEqual({ apiVersion: twin.apiVersion, ...request });

    const object = Buffer.from(JSON.stringify(twin.response.convertedObjects[0]));
    expect(Buffer.concat(protobuf.write(review, twin.response.result, [object]))).toEqual(encodeReview(twin));
  });
});
