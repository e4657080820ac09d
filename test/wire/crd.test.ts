import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseJson } from '../../src/json/text.js';
import { decodeCrds } from '../../src/wire/crd.js';
import { fromRoot } from '../support/shared.js';

const fixture = (name: string) => readFileSync(fromRoot(`test/wire/fixtures/${name}`));

describe("Go's fixtures, which set every field", () => {
  test('a CRD decodes to its JSON', () => {
    const json = parseJson(fixture('v1.CustomResourceDefinition.json').toString());
    expect(decodeCrds(fixture('v1.CustomResourceDefinition.pb'))).toEqual([json]);
  });

  test.each(['v1beta1.CustomResourceDefinition', 'v1.ConversionReview'])('%s is refused by name', (name) => {
    expect(() => decodeCrds(fixture(`${name}.pb`))).toThrow(
      name.split('.').reverse().join(' of apiextensions.k8s.io/'),
    );
  });
});
