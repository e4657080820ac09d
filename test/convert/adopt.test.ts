import { at, cel, createConverter, defineConversion, duration, move, oneWay } from 'crdshift';
import { expect, test } from 'vitest';
import { convertPaths } from '../../src/authoring/upgrade/files.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { findStashes } from '../../src/convert/stashes.js';
import { findWiringMistakes } from '../../src/convert/wiring.js';
import { stringifyJson } from '../../src/json/text.js';
import { guardOf } from '../guard/support.js';
import { crdOf, flag, integer, listMap, listOf, objectOf, struct, text } from '../support/schemas.js';

const KEY = 'cluster.x-k8s.io/conversion-data';
const adopt = { annotation: KEY, version: 'v3' };
const crd = crdOf('Widget', {
  v1: { spec: struct({ size: integer, seconds: integer, ports: listMap('name', {}) }) },
  v2: { spec: struct({ size: integer, seconds: integer, zone: text, ports: listMap('name', {}) }) },
  v3: { spec: struct({ count: integer, timeout: text, zone: text, ports: listMap('name', { weight: integer }) }) },
});
const conversionWith = (options: object) =>
  defineConversion({ crd, ...options })
    .between('v1', 'v2')
    .between('v3', 'v2', move('spec.count', 'spec.size'), move('spec.timeout', 'spec.seconds', duration('s')));
const { convert }: any = await createConverter(conversionWith({ adopt }));
const stashed = (version: string, spec: object, stash: unknown) => {
  const annotations = { [KEY]: typeof stash === 'string' ? stash : stringifyJson(stash), mine: 'x' };
  return objectOf('Widget', version, { metadata: { name: 'a', annotations }, spec });
};
const [web, dns] = [
  { name: 'web', weight: 2n ** 63n - 1n },
  { name: 'dns', weight: 2 },
];
const SPEC = { count: 3, timeout: '5m', zone: 'eu', ports: [web, dns] };
const SHOWN = { size: 3, seconds: 300, ports: [{ name: 'web' }, { name: 'dns' }] };

test.for<[string, object, object]>([
  ['all is restored, spellings too', SHOWN, SPEC],
  ['an edit wins', { ...SHOWN, size: 4, seconds: 60 }, { ...SPEC, count: 4, timeout: '1m0s' }],
  ['a deletion wins', { ports: [{ name: 'web' }] }, { zone: 'eu', ports: [web] }],
])('%s, also by way of a middle version', ([, shown, expected]) => {
  const object = stashed('v1', shown, { apiVersion: 'example.com/v3', kind: 'Widget', spec: SPEC });
  const middle = convert(object, 'v2');
  expect([middle.spec.zone, middle.metadata.annotations[KEY]]).toEqual(['eu', undefined]);
  for (const result of [convert(object, 'v3'), convert(middle, 'v3')]) {
    expect([result.spec, result.metadata.annotations.mine, result.metadata.annotations[KEY]]).toEqual([
      expected,
      'x',
      undefined,
    ]);
  }
});

test('a zero value that Go left out is no deletion, and gives way to an edit', () => {
  const stash = { spec: { count: 0, zone: '', ports: [] } };
  const object = stashed('v1', {}, stash);
  for (const source of [object, convert(object, 'v2')]) expect(convert(source, 'v3').spec).toEqual(stash.spec);
  const edited = convert(stashed('v1', { size: 2 }, stash), 'v3');
  expect([edited.spec, JSON.stringify(edited.metadata)]).toEqual([
    { ...stash.spec, count: 2 },
    expect.not.stringContaining('overruled'),
  ]);
});

test('a zero value comes back in an item of an atomic list, beside its hidden fields', async () => {
  const versionWith = (more) => ({ spec: struct({ rules: listOf(struct({ name: text, on: flag, ...more })) }) });
  const rules = [
    { name: 'a', on: false, note: 'x' },
    { name: 'b', on: true },
  ];
  const own = crdOf('Widget', { v1: versionWith({}), v3: versionWith({ note: text }) });
  const converter: any = await createConverter(defineConversion({ crd: own, adopt }).between('v1', 'v3'));
  const object = stashed('v1', { rules: [{ name: 'a' }, rules[1]] }, { spec: { rules } });
  expect(converter.convert(object, 'v3').spec).toEqual({ rules });
});

test("the guard keeps a stash's zero values for a writer who drops it, until their field is written", () => {
  const guard = guardOf(conversionWith({ adopt }), crd);
  const old = stashed('v1', { seconds: 1 }, { spec: { count: 0, zone: 'eu' } });
  const dropped = guard.write(old, { ...old, metadata: { name: 'a' }, spec: { seconds: 2 } });
  expect(guard.convert(dropped, 'v3').spec).toEqual({ count: 0, timeout: '2s', zone: 'eu' });
  expect(guard.convert(guard.edit(old, { size: 1 }, {}), 'v3').spec).toEqual({ zone: 'eu' });
});

test("a value comes back that is a zero value only in the object's version", () => {
  const own = crdOf('Widget', { v1: { spec: struct({ off: flag }) }, v3: { spec: struct({ on: flag }) } });
  const invert = move('spec.off', 'spec.on', cel({ forward: '!self', backward: '!self' }));
  const guard = guardOf(defineConversion({ crd: own, adopt }).between('v1', 'v3', invert), own);
  expect(guard.convert(stashed('v1', {}, { spec: { on: true } }), 'v3').spec).toEqual({ on: true });
  expect(guard.convert(stashed('v1', { off: true }, { spec: { on: true } }), 'v3').spec).toEqual({ on: false });
});

test('a zero value comes back beside a hidden field, in a struct that the steps make', () => {
  const own = crdOf('Widget', {
    v1: { spec: struct({ size: integer, name: text }) },
    v3: { spec: struct({ scale: struct({ count: integer, mode: text }), name: text }) },
  });
  const guard = guardOf(
    defineConversion({ crd: own, adopt }).between('v1', 'v3', move('spec.size', 'spec.scale.count')),
    own,
  );
  const spec = { scale: { count: 0, mode: 'auto' }, name: 'a' };
  const old = stashed('v1', { name: 'a' }, { spec });
  const dropped = guard.write(old, { ...old, metadata: { name: 'a' } });
  for (const object of [old, dropped]) expect(guard.convert(object, 'v3').spec).toEqual(spec);
  expect(guard.convert(guard.edit(old, { size: 2 }), 'v3').spec).toEqual({ scale: { count: 2, mode: 'auto' } });
});

test('a zero value comes back though the steps drop it on the way up only', () => {
  const unlessZero = oneWay(cel({ forward: 'optional.ofNonZeroValue(self)' }));
  const common = { paused: flag, name: text, rules: listOf(struct({ name: text, on: flag })) };
  const own = crdOf('Widget', {
    v1: { spec: struct({ ...common, size: integer }) },
    v3: { spec: struct({ ...common, scale: struct({ count: integer }) }) },
  });
  const steps = [at(['spec.paused', 'spec.rules[].on'], unlessZero), move('spec.size', 'spec.scale.count', unlessZero)];
  const guard = guardOf(defineConversion({ crd: own, adopt }).between('v1', 'v3', ...steps), own);
  const spec = { paused: false, rules: [{ name: 'a', on: false }], scale: { count: 0 } };
  const shown = { rules: [{ name: 'a' }] };
  const old = stashed('v1', shown, { spec });
  const dropped = guard.write(old, { ...old, metadata: { name: 'a' } });
  const returned = guard.convert(guard.convert(old, 'v3'), 'v1');
  for (const object of [old, dropped, returned]) expect(guard.convert(object, 'v3').spec).toEqual(spec);

  const specAfter = (...edits: object[]) => guard.convert(guard.edit(old, ...edits), 'v3').spec;
  expect(specAfter({ ...shown, name: 'b' })).toEqual({ ...spec, name: 'b' });
  expect(specAfter({ ...shown, paused: true })).toEqual({ ...spec, paused: true });
  expect(specAfter({ ...shown, paused: true }, shown)).toEqual({ ...spec, paused: undefined });
});

test('a stash may name no version or another one, and its metadata is ignored', () => {
  const bare = convert(stashed('v1', {}, { metadata: { labels: { a: 'b' } }, spec: { zone: 'eu', gone: 1 } }), 'v3');
  expect([bare.spec.zone, bare.metadata.labels]).toEqual(['eu', undefined]);
  const older = stashed('v1', { size: 1 }, { apiVersion: 'example.com/v2', spec: { size: 1, zone: 'eu' } });
  expect(convert(older, 'v3').spec).toEqual({ count: 1, zone: 'eu' });
});

test("a stash gives way to the object's own version, and to its entries", () => {
  const own = convert(stashed('v3', { count: 1 }, { spec: SPEC }), 'v1');
  expect([own.metadata.annotations, convert(own, 'v3').spec]).toEqual([{ mine: 'x' }, { count: 1 }]);
  const edited = convert(objectOf('Widget', 'v3', { spec: { zone: 'us' } }), 'v1');
  const annotations = { ...edited.metadata.annotations, [KEY]: '{"spec":{"zone":"eu"}}' };
  expect(convert({ ...edited, metadata: { annotations } }, 'v3').spec).toEqual({ zone: 'us' });
});

test.for([
  '{"spec":',
  '[]',
  '{"kind":"Gadget","spec":{"zone":"eu"}}',
  '{"apiVersion":"example.com/v9","spec":{"zone":"eu"}}',
  '{"spec":{"zone":"eu","timeout":"soon"}}',
  `{"spec":{"zone":"eu"},"a":${'['.repeat(20_000)}${']'.repeat(20_000)}}`,
])('a stash that cannot be adopted stays, and fails nothing: %#', (stash) => {
  const result = convert(stashed('v1', { size: 1 }, stash), 'v3');
  expect([result.spec, convert(result, 'v1').metadata.annotations[KEY]]).toEqual([{ count: 1 }, stash]);
});

test.for<[object, string]>([
  [{ adopt: KEY }, 'adopt must be { annotation, version }'],
  [{ adopt: { ...adopt, annotation: "a' || true" } }, 'adopt must be'],
  [{ adopt: { ...adopt, version: 'v9' } }, 'adopt names v9, which no edge has'],
  [{ adopt, remainder: false }, 'adopt needs the remainder'],
])('%j is a mistake', ([options, message]) => {
  expect(findWiringMistakes(conversionWith(options)).map((mistake) => mistake.message)).toEqual([
    expect.stringContaining(message),
  ]);
});

test('stashes are told from other annotations', () => {
  const whole = JSON.stringify(objectOf('Widget', 'v3', { spec: {} }));
  const stashes = {
    [KEY]: '{"spec":{}}',
    'internal.upjet.crossplane.io/field-conversions': '{"spec.a":1}',
    own: whole,
  };
  const others = {
    'kubectl.kubernetes.io/last-applied-configuration': whole,
    reference: '{"kind":"Widget","name":"a"}',
    foreign: whole.replace('example.com', 'other.io'),
  };
  expect(findStashes({ metadata: { annotations: { ...stashes, ...others } } }, crd)).toEqual(Object.keys(stashes));
});

test('convert restores an adopted stash, and notes any other without touching it', async () => {
  const object = stashed(
    'v2',
    { size: 3, seconds: 300 },
    objectOf('Widget', 'v3', { spec: { count: 3, timeout: '5m' } }),
  );
  const run = async (options: object, to: string) => {
    const { compiled } = await prepareConversions([conversionWith(options)]);
    const { files, notes } = await convertPaths(['-'], compiled, {
      to,
      mode: 'print',
      stdin: Buffer.from(JSON.stringify(object)),
    });
    return { ...JSON.parse(files[0]!.text), notes };
  };
  expect(await run({ adopt }, 'v3')).toEqual({
    ...objectOf('Widget', 'v3'),
    metadata: { name: 'a', annotations: { mine: 'x' } },
    spec: { count: 3, timeout: '5m' },
    notes: [],
  });
  expect(await run({}, 'v1')).toMatchObject({
    metadata: object.metadata,
    notes: [expect.stringMatching(/stay hidden.*adopt/)],
  });
});
