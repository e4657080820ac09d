import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { parseGeneratedYaml } from '../../src/yaml/generated.js';
import { parseAnyYaml } from '../../src/yaml/text.js';
import { corpusCrdFile, corpusNames } from '../support/corpus.js';
import { runs } from '../support/property.js';
import { hasShared } from '../support/shared.js';

const PIECES = [
  ...'ab \n\n:-#\'"\\|>\té{}[],&*!%'.split(''),
  ': ',
  '- ',
  '  ',
  '\n  ',
  '---',
  '...',
  '|-',
  'no',
  '010',
  '1e3',
  '.inf',
  '\\n',
  '\\\n',
  '<<',
  '~',
];
const words = fc
  .array(fc.constantFrom(...PIECES, ...Array<string>(30).fill('word ')), { maxLength: 12 })
  .map((pieces) => pieces.join(''));
const key = fc.constantFrom('a', 'b', 'c', 'x-y.z/w', '$ref', '__proto__');
const { object } = fc.letrec((tie) => ({
  object: fc.dictionary(key, tie('value'), { maxKeys: 3 }),
  value: fc.oneof(
    { maxDepth: 3 },
    words,
    words.map((text) => text.trim()),
    fc.constantFrom(1, -0.5, true, null),
    tie('object'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
}));
const layout = fc.record({
  indentSeq: fc.boolean(),
  lineWidth: fc.constantFrom(0, 20),
  minContentWidth: fc.constant(5),
  doubleQuotedMinMultiLineLength: fc.constant(5),
  defaultKeyType: fc.constant('PLAIN' as const),
  blockQuote: fc.constant('literal' as const),
  defaultStringType: fc.constantFrom(
    'PLAIN' as const,
    'QUOTE_SINGLE' as const,
    'QUOTE_DOUBLE' as const,
    'BLOCK_LITERAL' as const,
  ),
});
const slips = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...PIECES)), { maxLength: 3 });

test('whatever the fast path reads, the library reads the same', () => {
  let read = 0;
  fc.assert(
    fc.property(fc.array(object, { minLength: 1, maxLength: 2 }), layout, slips, (documents, options, edits) => {
      const text = edits.reduce(
        (whole, [at, count, piece]) =>
          whole.slice(0, at % whole.length) + piece + whole.slice((at % whole.length) + count) || '\n',
        documents.map((document) => stringify(document, options)).join('---\n'),
      );
      const fast = parseGeneratedYaml(text);
      if (!fast) return;
      read++;
      expect(fast, JSON.stringify(text)).toEqual(parseAnyYaml(text));
    }),
    runs(5000),
  );
  expect(read).toBeGreaterThan(500);
});

test.skipIf(!hasShared)('it reads most real CRDs, and the same', () => {
  const texts = corpusNames.map((name) => readFileSync(corpusCrdFile(name), 'utf8')).filter(parseGeneratedYaml);
  expect(texts.length).toBeGreaterThan(corpusNames.length / 2);
  for (const text of texts) expect(parseGeneratedYaml(text)).toEqual(parseAnyYaml(text));
});
