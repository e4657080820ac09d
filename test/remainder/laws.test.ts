import { compileSchema, createConverter, defineConversion, parseJson, stringifyJson } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { CompiledConversion } from '../../src/convert/compiled.js';
import { decodeEntries } from '../../src/remainder/encoding.js';
import { fieldsOf, withValueAt } from '../../src/json/field.js';
import { canonicalJson } from '../../src/json/text.js';
import { get, isList, isObject } from '../../src/json/value.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, integer, listMap, objectOf, struct, text } from '../support/schemas.js';
import { AWKWARD } from './awkward.js';
import { entriesOf, unlessRefused, withEntries } from './support.js';

const CASES = 120 * SCALE;

const JUNK = [
  null,
  0,
  -1,
  1e9,
  'spec',
  true,
  [],
  [[]],
  {},
  { name: 'a' },
  ['spec', 'other'],
  [{ from: 0, edits: [{ path: [], value: 1 }] }],
  [{ value: [] }, 0, 0],
];
const MEMBERS = ['value', 'absent', 'create', 'order', 'edits', 'items', 'base', 'key', 'over', 'path'];

/** `texts` are all of the object's entries. */
const DAMAGE: Record<string, (entry: string, random: Random, texts: string[]) => string> = {
  'at the top': (entry, random, texts) =>
    random.pick([
      () => entry,
      () => entry.slice(0, random.below(entry.length)),
      () => random.pick(texts),
      () => stringifyJson({ ...(parseJson(entry) as object), [random.pick(MEMBERS)]: random.pick(JUNK) }),
      () => stringifyJson({ path: (parseJson(entry) as any).path, [random.pick(MEMBERS)]: random.pick(JUNK) }),
    ])(),
  'deep inside': (entry, random) => {
    const whole = parseJson(entry);
    const fields = fieldsOf(whole);
    const others = fields.map(([, value]) => value);
    const value = random.pick<any>(random.chance(0.5) ? others : [...JUNK, undefined]);
    return stringifyJson(withValueAt(whole, random.pick(fields)[0], value));
  },
};

/** Whether the entry can be read, and may give a value to a place that the object lacks. */
function setsMissingField(key: string, text: string, object: object): boolean {
  const isNamedBy = (segment: any) => (item: any) =>
    Array.isArray(segment) ? item === segment[0] : Object.keys(segment).every((name) => item[name] === segment[name]);
  const step = (parent: any, segment: any) =>
    typeof segment === 'string' ? get(parent, segment) : parent?.find?.(isNamedBy(segment));
  const isMissing = (value: unknown) => value === undefined || (isList(value) && value.length === 0);
  return decodeEntries(new Map([[key.split('/')[1]!, text]])).some(
    ({ path, value, create, items }) =>
      items !== undefined || ((value !== undefined || create) && isMissing(path.reduce(step, object))),
  );
}

/** Leaves out the members and items that `old` lacks, if they can be told apart. Whatever else differs still shows. */
function withoutNewMembers(value: any, old: any): any {
  if (isList(value) && isList(old)) {
    if (old.length === 0) return [];
    const items = value.filter((item: any) => !item?.name || old.some((other: any) => other?.name === item.name));
    return items.map((item, index) => withoutNewMembers(item, old[index]));
  }
  if (!isObject(value) || !isObject(old)) return value;
  const kept = Object.keys(value).filter((key) => Object.hasOwn(old, key));
  return Object.fromEntries(kept.map((key) => [key, withoutNewMembers(value[key], old[key])]));
}

describe.each(Object.entries(AWKWARD))('%s', async (_name, { specs, steps = [] }) => {
  const versions = specs.map((_, index) => `v${index + 1}`);
  const parts = specs.map((fields, index) => ({
    spec: struct({ ...fields, other: text }),
    status: struct({ phase: text, conditions: listMap('type', { reason: text, seen: index > 0 && integer }) }),
  }));
  const crd = crdOf('Widget', Object.fromEntries(versions.map((version, index) => [version, parts[index]!])));
  const conversion = versions
    .slice(1)
    .reduce(
      (chain, to, index) => chain.between(versions[index]!, to, ...steps.slice(index, index + 1)),
      defineConversion({ crd }),
    );
  const { convert } = await createConverter(conversion);
  const live = new CompiledConversion(conversion, crd, { live: true });

  const schemas = parts.map((each) => compileSchema(struct(each)));
  const indexOf = (object: any) => versions.indexOf(object.apiVersion.split('/')[1]);
  const defaulted = (object: any) => schemas[indexOf(object)]!.applyDefaults(object);
  /** What a client of the object's version makes of it. */
  const seen = (object: any) => canonicalJson(defaulted(withEntries(object, {})));

  /** Runs a law on objects that the steps accept, each with the version that it comes from and the one it went to. */
  function forAll(
    law: (trip: { random: Random; source: any; target: any; from: string; to: string }) => void,
    { asApplied = false } = {},
  ) {
    const random = new Random(SEED);
    let accepted = 0;
    for (let count = 0; count < CASES; count++) {
      const [from, to] = random.shuffle(versions) as [string, string];
      const made = objectOf('Widget', from, random.value(struct(parts[versions.indexOf(from)]!)));
      // Only server-side apply converts an object that has no defaults yet.
      const source = asApplied && random.chance(0.3) ? made : defaulted(made);
      const target = unlessRefused(() => convert(source, to));
      if (!target) continue;
      accepted++;
      try {
        law({ random, source, target: random.chance(0.7) ? defaulted(target) : target, from, to });
      } catch (cause) {
        throw new Error(`case ${count}: ${stringifyJson(source)} as ${stringifyJson(target)}`, { cause });
      }
    }
    expect(accepted).toBeGreaterThan(CASES / 2);
  }

  test('there and back is the same object', () => {
    forAll(
      ({ source, target, from }) => {
        expect(seen(convert(target, from))).toBe(seen(source));
      },
      { asApplied: true },
    );
  });

  test('any walk over the versions ends at the same object', () => {
    forAll(({ random, source, target, from }) => {
      const walked = random
        .shuffle([...versions, ...versions])
        .reduce((object, version) => defaulted(convert(object, version)), target);
      expect(seen(convert(walked, from))).toBe(seen(source));
    });
  });

  test('equal input gives equal annotations, and more trips add none', () => {
    forAll(({ source, from, to }) => {
      const target = convert(defaulted(source), to);
      const sorted = parseJson(canonicalJson(defaulted(source))) as object;
      expect(entriesOf(convert(sorted, to))).toEqual(entriesOf(target));
      expect(convert(defaulted(convert(target, from)), to)).toEqual(target);
    });
  });

  test('an edit reads back exactly through its version', () => {
    forAll(({ random, target, from, to }) => {
      let edited = target;
      for (let edits = 1 + random.below(3); edits > 0; edits--) {
        const part = random.chance(0.8) ? 'spec' : 'status';
        edited = { ...edited, [part]: random.edit(edited[part], parts[versions.indexOf(to)]![part]) };
      }
      const stored = unlessRefused(() => convert(defaulted(edited), from));
      if (stored) expect(seen(convert(defaulted(stored), to)), stringifyJson(edited)).toBe(seen(edited));
    });
  });

  test('saved data survives an edit to something else', () => {
    const edit = (object: any) => ({ ...object, status: { ...object.status, phase: 'edited' } });
    forAll(({ source, target, from }) => {
      const back = unlessRefused(() => convert(edit(target), from));
      if (back) expect(seen(back)).toBe(seen(edit(source)));
    });
  });

  test.each(Object.entries(DAMAGE))(
    'entries damaged %s fail nothing, change nothing that the writer gave, and give no wrong type',
    (_how, damage) => {
      forAll(({ random, target, from, to }) => {
        if (!unlessRefused(() => convert(withEntries(target, {}), from))) return;
        const texts = Object.values(entriesOf(target));
        const forged = withEntries(
          target,
          Object.fromEntries(
            Object.entries(entriesOf(target)).map(([key, entry]) => [key, damage(entry, random, texts)]),
          ),
        );
        // Under a copy of the CRD an entry may bring a field that the copy lacks. The live CRD rules that out.
        const stored = live.convert(forged, to, from).object;
        const schema = schemas[indexOf(stored)]!;
        expect(schema.prune(stored)).toEqual(stored);
        expect(
          schema.validate(stored).filter(({ message }) => /type/.test(message)),
          stringifyJson(forged),
        ).toEqual([]);

        // An entry that fills a gap looks like one from before an upgrade, so its field may show. No other entry may.
        const plain = convert(withEntries(target, {}), from);
        const fillsGap = Object.entries(entriesOf(forged)).some(([key, entry]) => setsMissingField(key, entry, plain));
        const shown = parseJson(seen(convert(stored, to)));
        const judged = fillsGap ? withoutNewMembers(shown, parseJson(seen(target))) : shown;
        expect(canonicalJson(judged), stringifyJson(forged)).toBe(seen(target));
      });
    },
  );
});
