import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CrdshiftError } from '../../src/errors.js';
import { canonicalJson, parseJson, stringifyJson } from '../../src/json/text.js';
import type { Format } from '../../src/wire/format.js';
import { json } from '../../src/wire/json.js';
import { decodeObject, encodeObject, scanObject } from '../../src/wire/object.js';
import { protobuf } from '../../src/wire/protobuf.js';
import { Scanner } from '../../src/wire/scanner.js';
import { runs } from '../support/property.js';
import { decodeReview, encodeReview } from '../support/protobuf.js';

const space = fc.constantFrom('', '', '', ' ', '\n', '\t\r ');
const KEYS = [
  'metadata',
  'metad\\u0061ta',
  'managedFields',
  'managed\\u0046ields',
  'spec',
  'kind',
  '__proto__',
  '7',
  'é',
];
const NUMBERS = ['0', '-0', '1.5', '1e3', '-2E-2', '9007199254740993', '-9223372036854775808', '0.12345678901234567'];
const STRINGS = ['""', '"\\""', '"\\\\"', '"0}}"', '"\\ud800"', '"\\/\\b"', '"😀"', '"12345678901234567890"'];

/** JSON text in every spelling, rich in the keys that the scanner looks for, repeated ones included. */
const { value: anyText, object: objectText } = fc.letrec<Record<'value' | 'object' | 'list', string>>((tie) => ({
  value: fc
    .tuple(
      space,
      fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom('true', 'false', 'null', ...NUMBERS, ...STRINGS),
        tie('object'),
        tie('object'),
        tie('list'),
      ),
      space,
    )
    .map((parts) => parts.join('')),
  object: fc
    .array(fc.tuple(space, fc.constantFrom(...KEYS), space, tie('value')), { maxLength: 4 })
    .map((members) => `{${members.map(([a, key, b, value]) => `${a}"${key}"${b}:${value}`).join()}}`),
  list: fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items.join()}]`),
}));

/** The bytes with a few deleted, inserted or replaced. */
const damaged = (source: fc.Arbitrary<Buffer>, alphabet: fc.Arbitrary<number>) =>
  fc
    .tuple(source, fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.array(alphabet, { maxLength: 1 })), { maxLength: 3 }))
    .map(([whole, edits]) => {
      const bytes = [...whole];
      for (const [at, count, inserted] of edits) bytes.splice(at % (bytes.length + 1), count, ...inserted);
      return Buffer.from(bytes);
    });
const syntax = fc.constantFrom(...Buffer.from('{}[]",:\\/-+.0129eEutn \n\0'), 0x1f, 0x7f, 0xc3, 0xff);

/** What `read` gives, or `undefined` if it refuses in the proper way. */
function attempt<T>(read: () => T) {
  try {
    return read();
  } catch (error) {
    if (error instanceof CrdshiftError) return undefined;
    throw error;
  }
}

function readAll(format: Format, bytes: Buffer) {
  const review = format.read(bytes, 100);
  return { ...review, objects: review.objects.map((raw) => parseJson(raw.bytes.toString())) };
}

test('the scanner accepts just what JSON.parse does, but for numbers beyond a float64', () => {
  fc.assert(
    fc.property(
      damaged(
        anyText.map((text) => Buffer.from(text)),
        syntax,
      ),
      (bytes) => {
        const scanner = new Scanner(bytes, 100);
        const accepted = attempt(() => (scanner.skip(), scanner.finish(), true)) ?? false;
        const isValid = attempt(() => parseJson(bytes.toString())) !== undefined;
        const numbers =
          bytes
            .toString()
            .replace(/"(\\.|[^"\\])*"/g, '')
            .match(/\d[\d.]*[eE][-+]?\d+/g) ?? [];
        expect(accepted).toBe(isValid && numbers.every((number) => Number.isFinite(Number(number))));
      },
    ),
    runs(8000),
  );
});

test('in a string, the scanner judges every pair of bytes as JSON.parse does', () => {
  const wrong = [];
  for (let pair = 0; pair < 1 << 16; pair++) {
    const bytes = Buffer.from([0x22, ...Buffer.alloc(pair % 5, 'a'), pair >> 8, pair & 0xff, 0x22]);
    const scanner = new Scanner(bytes, 1);
    const accepted = attempt(() => (scanner.skip(), scanner.finish(), true)) ?? false;
    if (accepted !== (attemptAny(() => JSON.parse(bytes.toString('latin1'))) !== undefined)) wrong.push(pair);
  }
  expect(wrong).toEqual([]);
});

test('skipping managedFields gives the same object as parsing and writing it all', () => {
  const member = fc.tuple(
    fc.constantFrom(...KEYS, 'managedFields', 'managedFields'),
    fc.oneof(
      anyText,
      anyText.map((text) => `[${text},"${'é'.repeat(600)}"]`),
    ),
  );
  const part = fc
    .array(member, { maxLength: 4 })
    .map((members) => `{${members.map(([key, value]) => `"${key}":${value}`).join()}}`);
  const texts = fc
    .array(fc.tuple(fc.constantFrom('metadata', 'metad\\u0061ta', 'spec', 'status'), fc.oneof(part, part, anyText)), {
      maxLength: 4,
    })
    .map((members) => `{${members.map(([key, value]) => `"${key}":${value}`).join()}}`);
  const edits = fc.constantFrom(
    (object: any) => ({ ...object }),
    (object: any) => ({ ...object, spec: undefined }),
    (object: any) => ({ ...object, spec: { ...Object(object.spec), kind: object.spec?.['7'], 7: 'edited' } }),
  );
  let copied = 0;
  fc.assert(
    fc.property(texts, edits, (text, edit) => {
      const raw = scanObject(new Scanner(Buffer.from(text), 100));
      if (raw.managedFields) copied++;
      const decoded = decodeObject(raw);
      const written = encodeObject(edit(decoded), decoded, raw);
      expect(canonicalJson(parseJson(written.toString()))).toBe(canonicalJson(edit(parseJson(text))));
    }),
    runs(3000),
  );
  expect(copied).toBeGreaterThan(300);
});

const reviews = fc.array(objectText, { maxLength: 3 }).map((texts) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'ConversionReview',
  request: { uid: 'u', desiredAPIVersion: 'a/v1', objects: texts.map(parseJson) },
}));

test.each([
  { format: json, encode: stringifyJson, reference: (bytes: Buffer) => parseJson(bytes.toString()), alphabet: syntax },
  { format: protobuf, encode: encodeReview, reference: decodeReview, alphabet: fc.nat(255) },
])(
  'a damaged review in $format.mediaType is refused, or read as the reference reads it',
  ({ format, encode, reference, alphabet }) => {
    let read = 0;
    fc.assert(
      fc.property(
        damaged(
          reviews.map((review) => Buffer.from(encode(review))),
          alphabet,
        ),
        (bytes) => {
          const result = attempt(() => readAll(format, bytes));
          // The reference also decodes the response, which the server passes over.
          const whole = result && (format === json ? reference(bytes) : attemptAny(() => reference(bytes)));
          if (!whole || (format === json && !isUtf8(bytes))) return;
          read++;
          const { uid, desiredAPIVersion, objects } = whole.request;
          expect(stringifyJson(result)).toBe(
            stringifyJson({ apiVersion: whole.apiVersion, uid, desiredAPIVersion, objects: objects ?? [] }),
          );
        },
      ),
      runs(3000),
    );
    expect(read).toBeGreaterThan(500);
  },
);

function attemptAny<T>(read: () => T) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

test('exact JSON reads back what it wrote', () => {
  const values = fc.anything({
    values: [
      fc.bigInt({ min: 2n ** 53n }),
      fc.bigInt({ max: -(2n ** 53n) }),
      fc.integer(),
      fc.double({ noNaN: true, min: -1e15, max: 1e15 }),
      fc.string({ unit: 'binary' }),
      fc.constant(null),
    ],
  });
  fc.assert(
    fc.property(values, (value) => {
      expect(parseJson(stringifyJson(value))).toEqual(value);
    }),
    runs(1000),
  );
});
