import { expect, test } from 'vitest';
import { prose } from '../../src/authoring/explain/markdown.js';
import { stringifyYaml } from '../../src/yaml/text.js';
import { crdOf, flag, integer, objectOf, struct, text } from '../support/schemas.js';
import { crdshift, folder } from '../support/server.js';

const crd = crdOf('Widget', {
  v1: { spec: struct({ wait: text, mode: { ...text, enum: ['a', 'b|c'], default: 'a' }, off: flag, note: text }) },
  v2: { spec: struct({ seconds: integer, mode: { ...text, enum: ['A', 'B'], default: 'B' }, on: flag }) },
  v3: {
    spec: struct({
      timing: struct({ seconds: integer }),
      mode: { ...text, enum: ['A', 'B'], default: 'B' },
      on: flag,
      zone: { ...text, description: 'A <zone> | or none. More text.' },
    }),
  },
});
const cwd = folder({
  'crd.json': JSON.stringify(crd),
  'crdshift.config.yaml': `crd: crd.json
between:
  - from: v1
    to: v2
    steps:
      - move: [spec.wait, spec.seconds, duration: [s]]
      - mapValues: [spec.mode, { a: A, b|c: B }]
      - move: [spec.off, spec.on, cel: [{ forward: '!self', backward: '!self', description: It means the opposite. }]]
  - { from: v2, to: v3, steps: [move: [spec.seconds, spec.timing.seconds], added: [spec.zone]] }`,
});
const explain = (args: string, object?: object) =>
  crdshift(['explain', ...args.split(' ')], { cwd, input: object && stringifyYaml(object), env: { NO_COLOR: '1' } });

test('each step, the pruning and the remainder are shown', async () => {
  const { code, stdout } = await explain(
    '- --to v3',
    objectOf('Widget', 'v1', { spec: { wait: '90s', note: 'n', mode: 'c' } }),
  );
  expect([code, stdout.split('The result')[0]]).toEqual([
    0,
    `Widget default/a, v1 -> v3

v1 -> v2
  step 1.1 (duration)  crdshift.config.yaml:6
    - spec.wait: "90s"
    + spec.wait: 90
  step 1 (move)  crdshift.config.yaml:6
    - spec.wait: "90s"
    + spec.seconds: 90
  pruned, since v2 has no such field
    - spec.note: "n"

v2 -> v3
  step 1 (move)  crdshift.config.yaml:9
    - spec.seconds: 90
    + spec.timing.seconds: 90

The remainder
  saved for v1:
    spec.note: "n"
    spec.wait: "90s" (the way back would give another value)

Invalid in v3
  spec.mode must be one of "A", "B"

`,
  ]);
});

test('what comes back from the remainder is shown', async () => {
  const input = stringifyYaml(objectOf('Widget', 'v3', { spec: { zone: 'z' } }));
  const kept = await crdshift(['convert', '--to=v2', '--remainder=keep', '--output=json'], { cwd, input });
  const { stdout } = await explain('- --to v3', JSON.parse(kept.stdout));
  expect(stdout).toContain('The remainder that it has\n  saved for v3:\n    spec.zone: "z"');
  expect(stdout).toContain('restored from the remainder\n    + spec.zone: "z"');
});

test('a refusal comes after the steps that ran', async () => {
  const { code, stdout, stderr } = await explain(
    '- --to v1',
    objectOf('Widget', 'v3', { spec: { timing: { seconds: 2n ** 62n } } }),
  );
  expect([code, stdout, stderr]).toEqual([
    1,
    expect.stringContaining('+ spec.seconds: 4611686018427387904'),
    expect.stringMatching(/step-failed.*292 years/),
  ]);
});

test('the guide follows fields over several edges, and keeps text as text', async () => {
  const { stdout } = await explain('--from v1 --to v3');
  expect(stdout.match(/^\| (?!-).*/gm)).toEqual([
    '| v1 | v3 | Change |',
    '| `spec.mode` | `spec.mode` | `"a"` becomes `"A"`, `"b\\|c"` becomes `"B"`. |',
    '| `spec.note` |  | Removed. |',
    '| `spec.off` | `spec.on` | Renamed. It means the opposite. |',
    '| `spec.wait` | `spec.timing.seconds` | Moved. From a Go duration to whole seconds. |',
    '|  | `spec.zone` | New. A \\<zone\\> \\| or none. |',
    '| Field in v3 | v1 | v3 |',
    '| `spec.mode` | `"A"` | `"B"` |',
    '| Field in v3 | v1 | v3 |',
    '| `spec.timing.seconds` | `type: string` | `type: integer`, `format: "int64"` |',
    '| `spec.mode` | `enum: ["a","b\\|c"]` | `enum: ["A","B"]` |',
  ]);
  expect(stdout).toMatch(/Before:.*example.com\/v1.*wait: .*After:.*example.com\/v3.*timing:/s);
});

test('a guide to an older version is the reverse', async () => {
  const { stdout } = await explain('--from v2 --to v1');
  expect(stdout).toContain('| `spec.seconds` | `spec.wait` | Renamed. From whole seconds to a Go duration. |');
  expect(stdout).toContain('`"A"` becomes `"a"`');
});

test.each([
  ['--to v2', 'either paths or --from'],
  ['--from v1 --to v9', 'widgets.example.com has v1, v2, v3'],
])('explain %s is bad usage', async (args, words) => {
  expect(await explain(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
});

const guideOf = async (versions, steps: string) => {
  const files = {
    'crd.json': JSON.stringify(crdOf('Widget', versions)),
    'crdshift.config.yaml': `crd: crd.json\nbetween: [{ from: v1, to: v2, steps: [${steps}] }]`,
  };
  return (await crdshift(['explain', '--from=v1', '--to=v2'], { cwd: folder(files) })).stdout;
};

test("a rule beside its field's move shares that row, and the example has an annotation that moves", async () => {
  const guide = await guideOf(
    { v1: { spec: struct({ a: text, c: text }) }, v2: { spec: struct({ b: text, d: text, tier: text }) } },
    `move: [spec.a, spec.b], mapValues: [spec.b, { p: q }], mapValues: [spec.c, { r: s }], move: [spec.c, spec.d],
      move: ['metadata.annotations["example.com/tier"]', spec.tier]`,
  );
  expect(guide.match(/^\| (?!-).*/gm)).toEqual([
    '| v1 | v2 | Change |',
    '| `metadata.annotations["example.com/tier"]` | `spec.tier` | Moved. |',
    '| `spec.a` | `spec.b` | Renamed. `"p"` becomes `"q"`. |',
    '| `spec.c` | `spec.d` | Renamed. `"r"` becomes `"s"`. |',
  ]);
  expect(guide).toMatch(/Before:.*example.com\/tier: my-tier.*After:.* tier: my-tier/s);
});

test('a guide has no example in which nothing changes', async () => {
  const versions = { v1: { status: struct({ a: text }) }, v2: { status: struct({ b: text }) } };
  const guide = await guideOf(versions, 'move: [status.a, status.b]');
  expect(guide).toContain('| `status.a` | `status.b` | Renamed. |');
  expect(guide).not.toContain('## Example');
});

test.each([
  ['`<b>` and ``a`<b>``', '`<b>` and ``a`<b>``'],
  ['`<img>```', '\\`\\<img\\>\\`\\`\\`'],
  ['~a~ $b$', '\\~a\\~ \\$b\\$'],
])('the description %s stays text', (description, markdown) => expect(prose(description)).toBe(markdown));
