import { readFileSync } from 'node:fs';
import { createConverter, defineConversion, parseJson } from 'crdshift';
import { expect, test } from 'vitest';
import { fromRoot } from '../support/shared.js';

// These objects stand for what lies in users' etcd. Never regenerate the file: a new format gets a file of its own.
const { crd, cases } = parseJson(readFileSync(fromRoot('test/remainder/fixtures/format-1.json'), 'utf8')) as any;

const { convert } = await createConverter(
  defineConversion({ crd }).between('v1', 'v2', {
    forward: (object) => ({ ...object, spec: { ...object.spec, filled: object.spec.filled ?? 'by the step' } }),
    backward({ spec, ...object }) {
      const shown = (items?: any[]) => items?.filter(({ hidden }) => !hidden);
      return {
        ...object,
        spec: {
          ...spec,
          mode: spec.mode?.toLowerCase(),
          filled: undefined,
          ports: shown(spec.ports),
          steps: shown(spec.steps),
        },
      };
    },
  }),
);

test.each<any>(cases)('format 1 opens whole: $name', ({ rich, stored }) => {
  expect(convert(stored, 'v2')).toEqual(rich);
});

// Compressed bytes may differ between releases of zlib.
test.each<any>(cases.filter(({ isPacked }: any) => !isPacked))(
  'format 1 is written the same: $name',
  ({ rich, stored }) => {
    expect(convert(rich, 'v1')).toEqual(stored);
  },
);
