import { createConverter, defineConversion } from 'crdshift';
import { expect, test } from 'vitest';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, integer, listOf, objectOf, struct, text } from '../support/schemas.js';

const fields = { name: text, a: text, b: text, c: text };
const crd = crdOf('Widget', {
  v1: { spec: struct({ list: listOf(struct(fields)) }) },
  v2: { spec: struct({ list: listOf(struct({ ...fields, tag: integer })) }) },
});
const { convert } = await createConverter(defineConversion({ crd }).between('v1', 'v2'));

type Sort = 'named' | 'distinct' | 'alike';

/** Edits an atomic list through the version that cannot see its items' tags, and tells what became of them, in percent. */
function measure(sort: Sort, edits: number) {
  const random = new Random(SEED);
  let serial = 0;
  const value = () => (sort === 'distinct' ? `v${serial++}` : random.pick(['x', 'y', 'z']));
  const newItem = () => ({ ...(sort === 'named' && { name: `n${serial++}` }), a: value(), b: value(), c: value() });
  const tally = { items: 0, lost: 0, wrong: 0, twin: 0 };

  while (tally.items < 3000 * SCALE) {
    const original = Array.from({ length: 1 + random.below(6) }, newItem);
    let list: { item: object; tag?: number }[] = original.map((item, tag) => ({ item, tag }));
    const poor = convert(
      objectOf('Widget', 'v2', { spec: { list: list.map(({ item, tag }) => ({ ...item, tag })) } }),
      'v1',
    );
    for (let count = 0; count < edits; count++) {
      const [at, to] = [random.below(list.length), random.below(list.length + 1)];
      const change = { [random.pick(['a', 'b', 'c'])]: value() };
      list = random.pick([
        () => list.toSpliced(to, 0, { item: newItem() }),
        () => list.toSpliced(at, 1),
        () => list.toSpliced(at, 1).toSpliced(to, 0, ...list.slice(at, at + 1)),
        () => list.map((each, index) => (index === at ? { ...each, item: { ...each.item, ...change } } : each)),
      ])();
    }

    const { spec } = convert({ ...poor, spec: { list: list.map(({ item }) => item) } }, 'v2');
    for (const [index, { tag, ...shown }] of spec.list.entries()) {
      expect(shown).toEqual(list[index]!.item);
      if (list[index]!.tag !== undefined) tally.items++;
      if (tag === list[index]!.tag) continue;
      tally[tag === undefined ? 'lost' : JSON.stringify(shown) === JSON.stringify(original[tag]) ? 'twin' : 'wrong']++;
    }
  }
  return [tally.lost, tally.wrong, tally.twin].map((count) => Math.round((count / tally.items) * 1000) / 10);
}

// The shares are: lost, on the wrong item, on an item that looks identical. docs/remainder.md has them.
test.each([
  ['named', 1],
  ['named', 3],
  ['distinct', 1],
] as const)('hidden fields of %s items all follow their item through %i edits at once', (sort, edits) => {
  expect(measure(sort, edits)).toEqual([0, 0, 0]);
});

// The bounds leave room for the sample's noise.
test.each([
  ['distinct', 3, [2, 0, 0]],
  ['alike', 1, [4.5, 0, 1]],
  ['alike', 3, [13, 2.4, 2.8]],
] as const)('hidden fields of %s items mostly follow their item through %i edits at once', (sort, edits, bounds) => {
  const shares = measure(sort, edits);
  if (SCALE > 1) console.log(sort, edits, shares);
  expect(shares.map((share, index) => Math.max(share, bounds[index]!))).toEqual(bounds);
});
