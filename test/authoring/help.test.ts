// Following a finding's help clears it. Where the help spells a rule or an option, that very text is run.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as crdshift from 'crdshift';
import {
  added,
  at,
  cel,
  compute,
  fill,
  lenient,
  mapValues,
  move,
  obsolete,
  oneWay,
  removed,
  reverse,
  split,
  when,
} from 'crdshift';
import { checkLaws } from 'crdshift/testing';
import { expect, onTestFinished, test } from 'vitest';
import { checkConversion } from '../../src/authoring/check/check.js';
import type { Law } from '../../src/authoring/check/finding.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { flag, integer, listOf, mapOf, objectOf, struct, text } from '../support/schemas.js';
import { startWebhook } from '../support/server.js';
import { conversionOf } from './planted.js';

interface Setup {
  v1: object;
  v2: object;
  steps: any[];
  options?: object;
  objects?: object[];
}
/** The severity and id of the finding, what causes it, and what its help says to change. */
type Case = [finding: string, setup: Setup, follow: (help: string, setup: Setup) => Partial<Setup>];

// oxlint-disable-next-line typescript/no-implied-eval -- the help is meant to be pasted into a config
const run = (code: string) => new Function(...Object.keys(crdshift), `return ${code}`)(...Object.values(crdshift));
const appending =
  (pattern: RegExp, value = '') =>
  (help: string, { steps }: Setup) => ({
    steps: [...steps, run(pattern.exec(help)![0].replace(/VALUE|FIELD/, value))],
  });
const sampling = (values: string) => (help: string) => ({
  options: run(`{ ${/samples: .*?\} \}/.exec(help)![0].replace('…', values)} }`),
});
const saying = (words: RegExp, change: Partial<Setup>) => (help: string) => {
  expect(help).toMatch(words);
  return change;
};

const same = (value) => value;
const pair = (forward, backward = same) => ({ forward, backward });
const both = (fields, ...steps) => ({ v1: struct(fields), v2: struct(fields), steps });
const versions = (v1, v2, ...steps) => ({ v1: struct(v1), v2: struct(v2), steps });
const TOLERATE = /tolerate\(.*?\)/;
const hard = { ...text, 'x-kubernetes-validations': [{ rule: 'self.size() == 41' }] };
const frozen = (fields) => struct(fields, { 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] });
const withDefault = { ...text, default: 'x' };
const fromRef = oneWay(at('spec', { forward: ({ ref, url }) => ({ url: url ?? ref }) }));
const restating = compute('spec.b', "self.spec.a == 'x' ? optional.of(true) : optional.none()");
const byChance = both(
  { a: text, b: text },
  at(
    'spec.a',
    pair(same, () => String(Math.random())),
  ),
);
let calls = 0;
const counting = both(
  { a: text, b: text },
  at(
    'spec',
    pair(same, (spec) => (calls++ % 3 ? spec : { ...spec, b: 'z' })),
  ),
);
const movedParent = versions(
  { p: struct({ a: text }, { required: ['a'] }) },
  { q: struct({ a: text }) },
  move('spec.p', 'spec.q'),
);
const fillBack = reverse(fill('spec.p.a', 'x'));
const digits = pair((a) => (/^\d+$/.test(a) ? a : a.no.such));

// Golden files have tests of their own. Another webhook needs a server, so its tests are at the end.
const cases: Record<Exclude<Law, 'golden' | 'webhook-differs'>, Case[]> = {
  unmapped: [
    ['error unmapped spec.a', versions({ a: text, c: text }, { c: text }), appending(/removed\(.*\)/)],
    ['error unmapped spec.a', versions({ c: text }, { a: text, c: text }), appending(/added\(.*\)/)],
    [
      'error unmapped spec.a.y',
      versions({ a: struct({ x: text, y: text }) }, { b: struct({ x: text }) }, move('spec.a', 'spec.b')),
      appending(/removed\(.*\)/),
    ],
    [
      'error unmapped spec.a.y',
      versions(
        { a: struct({ x: text, y: text }) },
        { x: text },
        at(
          'spec',
          pair(
            ({ a }) => ({ x: a?.x }),
            ({ x }) => ({ a: x === undefined ? x : { x } }),
          ),
        ),
      ),
      appending(/removed\(.*\)/),
    ],
  ],
  'invalid-output': [
    ['error invalid-output spec.a', versions({ a: text }, { a: { ...text, maxLength: 3 } }), appending(TOLERATE)],
    [
      'error invalid-output spec.a',
      versions({ a: integer }, { a: { ...integer, format: 'int32' } }),
      appending(TOLERATE),
    ],
    [
      'error invalid-output spec.a',
      versions({ a: { type: 'number' } }, { a: { type: 'number', format: 'float' } }),
      appending(TOLERATE),
    ],
    [
      'error invalid-output spec.a',
      versions({ a: text }, { a: { ...text, format: 'k8s-short-name' } }),
      appending(TOLERATE),
    ],
    [
      'error invalid-output spec.a',
      { ...both({ a: text }), v2: struct({ a: text }, { required: ['a'] }) },
      appending(/fill\(.*?\)/, "'x'"),
    ],
    [
      'error invalid-output spec.a',
      { ...both({ a: text }), v1: struct({ a: text }, { required: ['a'] }) },
      appending(/reverse\(.*?\)\)/, "'x'"),
    ],
    [
      'error invalid-output spec.p.a',
      movedParent,
      (help, { steps }) => ({
        steps: [run(/(reverse\(.*?\)\)) as the first step/.exec(help)![1]!.replace('VALUE', "'x'")), ...steps],
      }),
    ],
    [
      'error invalid-output spec.a',
      versions({ a: { 'x-kubernetes-int-or-string': true } }, { a: text }),
      appending(/at\(.*\)/),
    ],
  ],
  refused: [
    [
      'error refused spec.a',
      both({ a: text }, at('spec.a', digits)),
      saying(/inside lenient/, { steps: [at('spec.a', lenient(digits))] }),
    ],
    [
      'error refused spec',
      versions(
        { a: text, b: text },
        { a: { ...text, enum: ['1'] }, b: text },
        at(
          'spec',
          pair((spec) => (spec.a === undefined ? spec : { ...spec, a: digits.forward(spec.a) })),
        ),
      ),
      sampling("'1'"),
    ],
  ],
  fragment: [
    [
      'error fragment spec',
      {
        v1: struct({ a: text }, { required: ['a'] }),
        v2: struct({ a: text }, { required: ['a'] }),
        steps: [
          at(
            'spec',
            pair(({ a }) => ({ a: a.concat() })),
          ),
        ],
      },
      saying(/leave it missing/, {
        steps: [
          at(
            'spec',
            pair(({ a }) => ({ a: a?.concat() })),
          ),
        ],
      }),
    ],
    [
      'warning fragment spec.a',
      both({ k: text, a: text, b: text }, at('spec', when("self.k == 'x'", move('a', 'b')))),
      (help, { v1 }) => saying(/map-type: atomic/, { v1: { ...v1, 'x-kubernetes-map-type': 'atomic' } })(help),
    ],
  ],
  'pruned-output': [
    [
      'error pruned-output spec.nmae',
      both(
        { name: text },
        at(
          'spec',
          pair(({ name }) => ({ nmae: name })),
        ),
      ),
      saying(/did you mean name/, {
        steps: [
          at(
            'spec',
            pair(({ name }) => ({ name })),
          ),
        ],
      }),
    ],
  ],
  'no-result': [
    [
      'error no-result spec',
      both({ a: text }, at('spec', cel({ forward: "{'a': self.a}", backward: 'self' }))),
      saying(/self\.\?a/, { steps: [at('spec', cel({ forward: "{?'a': self.?a}", backward: 'self' }))] }),
    ],
    [
      'warning no-result spec.a',
      versions({ a: text }, { b: flag }, added('spec.b'), restating, obsolete('spec.a')),
      saying(/removed in place of obsolete/, { steps: [added('spec.b'), restating, removed('spec.a')] }),
    ],
  ],
  'not-inverse': [
    [
      'error not-inverse spec.a',
      both(
        { a: text },
        at(
          'spec.a',
          pair(() => 'x'),
        ),
      ),
      appending(TOLERATE),
    ],
    [
      'error not-inverse spec.a',
      both(
        { a: flag },
        at(
          'spec.a',
          pair((on) => !on),
        ),
      ),
      appending(TOLERATE),
    ],
  ],
  fragile: [
    [
      'error fragile spec.a',
      both(
        { a: flag },
        at(
          'spec.a',
          pair((on) => on || undefined),
        ),
      ),
      appending(TOLERATE),
    ],
  ],
  respelled: [
    [
      'warning respelled spec.a',
      both(
        { a: text },
        at(
          'spec.a',
          pair((a) => a.trim()),
        ),
      ),
      appending(TOLERATE),
    ],
  ],
  carried: [
    [
      'warning carried spec.a',
      both(
        { a: text },
        at(
          'spec.a',
          pair((a) => (a === 'web' ? undefined : a)),
        ),
      ),
      appending(TOLERATE),
    ],
    [
      'warning carried spec.m.*',
      both(
        { m: mapOf(text) },
        at(
          'spec.m',
          pair((map) => Object.fromEntries(Object.entries(map).slice(0, 1))),
        ),
      ),
      appending(TOLERATE),
    ],
    [
      'warning carried spec.m["example.com/key"]',
      both(
        { m: mapOf(text) },
        at(
          'spec.m',
          pair((map) => ({ ...map, 'example.com/key': undefined })),
        ),
      ),
      appending(TOLERATE),
    ],
  ],
  'round-trip': [['error round-trip spec.b', counting, saying(/not on the clock, on chance/, { steps: [] })]],
  'edit-lost': [['error edit-lost spec.a', byChance, saying(/not on the clock, on chance/, { steps: [] })]],
  impure: [
    ['error impure spec.a', byChance, saying(/not on the clock, on chance/, { steps: [] })],
    [
      'error impure spec.a',
      both(
        { a: listOf(text) },
        at(
          'spec.a',
          pair(
            (list) => list.reverse(),
            (list) => list.toReversed(),
          ),
        ),
      ),
      saying(/return a copy/, {
        steps: [
          at(
            'spec.a',
            pair(
              (list) => list.toReversed(),
              (list) => list.toReversed(),
            ),
          ),
        ],
      }),
    ],
  ],
  invented: [
    [
      'warning invented spec.a',
      both({ a: text }, fill('spec.a', 'x')),
      saying(/give the schema a default/, both({ a: withDefault })),
    ],
  ],
  'idle-rule': [
    [
      'error idle-rule spec.p.a',
      { ...movedParent, steps: [...movedParent.steps, fillBack] },
      saying(/only step 1 \(move\) makes spec.p: .* put this step before it/, {
        steps: [fillBack, ...movedParent.steps],
      }),
    ],
    [
      'error idle-rule spec.a',
      both({ a: { ...text, enum: ['x', 'y'] } }, mapValues('spec.a', { p: 'q' })),
      saying(/own type and spelling/, { steps: [mapValues('spec.a', { x: 'y', y: 'x' })] }),
    ],
    [
      'error idle-rule spec.a',
      versions({ a: text }, { b: text }, removed('spec.a'), move('spec.a', 'spec.b')),
      saying(/step 1 \(removed\) has already dropped spec.a: put it after/, {
        steps: [move('spec.a', 'spec.b'), removed('spec.a')],
      }),
    ],
  ],
  'unseen-input': [
    [
      'error unseen-input spec.ref',
      versions({ ref: text, url: text }, { url: text }, removed('spec.ref'), fromRef),
      saying(/put step 1 \(removed\) after the pair/, { steps: [fromRef, removed('spec.ref')] }),
    ],
  ],
  untested: [
    [
      'warning untested spec.a',
      versions({ a: hard, c: text }, { c: text }, removed('spec.a')),
      sampling("'x'.repeat(41)"),
    ],
  ],
  limit: [
    [
      'warning new-default spec.a',
      versions({ a: text }, { a: withDefault }),
      saying(/same default/, { v1: struct({ a: withDefault }) }),
    ],
    [
      'warning immutable-default spec.p.b',
      versions({ p: frozen({ a: text, b: text }) }, { p: frozen({ a: text, b: withDefault }) }),
      saying(/give v1 the same default/, { v1: struct({ p: frozen({ a: text, b: withDefault }) }) }),
    ],
    [
      'warning folded spec.a',
      versions(
        { a: text },
        { l: listOf(struct({ name: text, value: text })) },
        added('spec.l'),
        move('spec.a', 'spec.l[name=a].value'),
      ),
      saying(/a field of its own in v2/, versions({ a: text }, { b: text }, move('spec.a', 'spec.b'))),
    ],
    [
      'warning folded spec.a',
      versions(
        { a: struct({ x: { ...text, enum: ['1'] }, y: { ...text, enum: ['2'] } }) },
        { a: { ...text, enum: ['1 2', '1 *', '* 2', '* *'] } },
        at('spec.a', reverse(split(' ', { fields: ['x', 'y'], blank: '*' }))),
      ),
      saying(/a field of its own in v2/, both({ a: struct({ x: text, y: text }) })),
    ],
    [
      'warning unnamed-items spec.l[].b',
      versions({ l: listOf(struct({ a: text, b: text })) }, { l: listOf(struct({ a: text })) }, removed('spec.l[].b')),
      appending(/identify\(.*?\)/, "'a'"),
    ],
    [
      'warning emptied-parent spec.p.b',
      versions({ p: struct({ a: text, b: text }) }, { p: struct({ a: text }) }, removed('spec.p.b')),
      saying(/default: \{\}/, { v1: struct({ p: struct({ a: text, b: text }, { default: {} }) }) }),
    ],
    [
      'warning not-stored spec.b',
      versions({ a: text }, { a: text, b: text }, added('spec.b')),
      saying(/store a version that has every field/, versions({ a: text, b: text }, { a: text }, removed('spec.b'))),
    ],
    [
      'warning no-remainder spec.b',
      { ...versions({ a: text, b: text }, { a: text }, removed('spec.b')), options: { remainder: false } },
      saying(/remove the option/, { options: {} }),
    ],
  ],
  'invalid-input': [
    [
      'warning invalid-input spec.nmae',
      { ...both({ name: text }), objects: [objectOf('Widget', 'v1', { spec: { nmae: 'a' } })] },
      saying(/did you mean name/, { objects: [objectOf('Widget', 'v1', { spec: { name: 'a' } })] }),
    ],
  ],
  'unused-acceptance': [
    [
      'warning unused-acceptance folded',
      { ...both({ a: text }), options: { accept: { folded: 'why' } } },
      saying(/remove it/, { options: {} }),
    ],
  ],
};

async function findingsOf({ steps, options, objects, ...schemas }: Setup) {
  const { crds } = await checkLaws(conversionOf(schemas, steps, options), { runs: 40, objects });
  return crds[0]!.findings.map((finding) => ({ ...finding, name: `${finding.severity} ${finding.id}` }));
}

test.each(Object.entries(cases).flatMap(([law, list]) => list.map((each) => [law, ...each] as const)))(
  '%s: %s (%#)',
  async (law, name, setup, follow) => {
    const before = await findingsOf(setup);
    expect(before.map((each) => each.name)).toContain(name);
    const { code, help, from } = before.find((each) => each.name === name)!;
    expect(code).toBe(law);
    const after = await findingsOf({ ...setup, ...follow(help!, setup) });
    expect(after.filter((each) => each.severity === 'error' || (each.name === name && each.from === from))).toEqual([]);
  },
);

const toUpperCase = at(
  'spec.a',
  pair((a) => a.toUpperCase()),
);
const onlyDigits = { samples: { v1: { 'spec.a': ['1'] }, v2: { 'spec.a': ['2'] } } };

test.each([
  ['error', toUpperCase, /change the steps/, [toUpperCase], {}],
  ['warning', at('spec.a', digits), /give samples/, [], onlyDigits],
])('webhook-differs: %s', async (severity, theirStep, words, steps, options) => {
  const schemas = { v1: struct({ a: text }), v2: struct({ a: text }) };
  const theirs = await startWebhook(conversionOf(schemas, [theirStep]));
  onTestFinished(() => theirs.close());
  const webhook = { url: theirs.url, ca: readFileSync(join(theirs.certDir, 'ca.crt'), 'utf8') };
  const differencesOf = async (conversion) => {
    const { compiled } = await prepareConversions(conversion);
    const { findings } = await checkConversion(compiled[0]!, { seed: 1, runs: 30, webhook });
    return findings.filter(({ code }) => code === 'webhook-differs');
  };
  expect(await differencesOf(conversionOf(schemas, []))).toMatchObject([
    { severity, help: expect.stringMatching(words) },
  ]);
  expect(await differencesOf(conversionOf(schemas, steps, options))).toEqual([]);
});
