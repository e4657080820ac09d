import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { createConverter } from 'crdshift';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { CONVERSION_KEYS, readYamlConfig } from '../../src/config/yaml.js';
import { explain } from '../../src/errors.js';
import { definitions } from '../../src/rules/definitions.js';
import { KEYWORDS } from '../../src/rules/tolerance.js';
import { parseYaml, parseYamlDocuments } from '../../src/yaml/text.js';
import { crdOfRoots, object } from '../support/crds.js';
import { fromRoot } from '../support/shared.js';

const text = { type: 'string' };
const crd = crdOfRoots({
  v1: object({ spec: object({ size: text, wait: text }) }),
  v2: object({ spec: object({ replicas: text, wait: { type: 'integer' } }) }),
});
const withSteps = (...steps) =>
  `crd: ./crd.json\nbetween:\n  - from: v1\n    to: v2\n    steps:\n${steps.map((step) => `      - ${step}\n`).join('')}`;

async function load(config: string) {
  const folder = mkdtempSync(join(tmpdir(), 'crdshift-yaml-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'crd.json'), JSON.stringify(crd));
  writeFileSync(join(folder, 'crdshift.config.yaml'), config);
  return createConverter(await loadConfig(join(folder, 'crdshift.config.yaml')));
}

const mistakesOf = (config: string) =>
  load(config).then(
    () => 'none',
    (error) => explain(error).replace(/\S+\/crdshift\.config/g, 'crdshift.config'),
  );

test('converts, with the CRD found beside the config, and places the step that refuses', async () => {
  const converter = await load(withSteps('move: [spec.size, spec.replicas]', 'at: [spec.wait, duration: [s]]'));
  const widget = (wait) => ({ apiVersion: 'example.com/v1', kind: 'Widget', spec: { size: 'a', wait } });
  expect(converter.convert(widget('1m0s'), 'v2').spec).toEqual({ replicas: 'a', wait: 60 });
  expect(() => converter.convert(widget('soon'), 'v2')).toThrow('step 2.1 (duration) at line 7, column 25');
});

test('reads every document, with options, anchors and exact numbers', () => {
  const config =
    '---\nname: a\nremainder: false\n---\n# nothing\n---\nname: b\nbetween:\n' +
    '- { from: v1, to: v2, steps: [&same { fill: [a, 9007199254740993] }, *same] }\n';
  const [first, second, ...rest] = readYamlConfig(config, 'config.yaml');
  expect([first.options, second.options, rest]).toEqual([{ name: 'a', remainder: false }, { name: 'b' }, []]);
  const fill = { rule: 'fill', args: ['a', 9007199254740993n] };
  expect(second.edges[0].steps).toMatchObject([fill, fill]);
});

describe('a mistake is placed by line and column', () => {
  test.each([
    [withSteps('move: [spec.sise, spec.replicas]'), 'line 6, column 9', 'did you mean spec.size?'],
    [withSteps('at: [spec, added: [replica]]'), 'line 6, column 20', 'v2 has no field spec.replica'],
    [withSteps('added: [spec.replica]').replaceAll('\n', '\r\n'), 'line 6, column 9', 'did you mean spec.replicas?'],
    [withSteps('compute: [spec.replicas, self.spec.sise]'), 'line 6, column 9', 'did you mean spec.size?'],
    [withSteps('at: [spec.size, when: [slef == 1, list: []]]'), 'line 6, column 25', 'did you mean self?'],
    [withSteps('mvoe: [a, b]'), 'line 6, column 9', 'did you mean move?'],
    [withSteps('move: [spec.size]'), 'line 6, column 9', 'it takes from, to, ...steps'],
    [withSteps('removed: spec.size'), 'line 6, column 9', 'write removed: [path, ...paths]'],
    [withSteps('at: [spec.wait, list]'), 'line 6, column 25', 'a step is a map with one key'],
    [withSteps('{ added: [a], removed: [b] }'), 'line 6, column 9', 'a step is a map with one key'],
    [withSteps('at: [spec.wait, wrap]'), 'line 6, column 25', 'write wrap: [key]'],
    [withSteps('lenient: [spec.wait]'), 'line 6, column 19', 'put the rule inside at'],
    [withSteps('{ move: [spec.a, spec.b], list: [] }'), 'line 6, column 9', 'or put it in the list of move'],
    [withSteps('{ from: v2, to: v3 }'), 'line 6, column 9', 'indent it as far as the other edges'],
    [withSteps('cel: { forward: self }'), 'line 6, column 9', 'write cel: [{ forward: expression, backward:'],
    [withSteps("split: [spec.size, ',']"), 'line 6, column 9', 'put it inside at or move'],
    [withSteps('split: [,]'), 'line 6, column 17', 'a separator needs quotes'],
    [withSteps('{ added: [a], added: [b] }'), 'line 6, column 23', 'the key added is repeated'],
    [withSteps('mapValues: [spec.size, { on: a }]'), 'line 6, column 34', 'does not read the key on as text'],
    [withSteps('removed: [spec.a[].b]'), 'line 6, column 25', 'needs quotes'],
    [withSteps('removed: [*.b]'), 'line 6, column 19', 'needs quotes'],
    ['crd: ./crd.json\nbetwen: []', 'line 2, column 1', 'did you mean between?'],
    ['crd: ./crd.json\nenforce: all', 'line 2, column 1', "enforce must be 'types' or 'constraints'"],
    ['crd: ./crd.json\nbetween: v1', 'line 2, column 1', 'between must be a list'],
    ['crd: ./crd.json\nbetween:\n- from: v1', 'line 3, column 3', 'names its two versions'],
    ['crd: ./crd.json\nbetween:\n- {from: v1, to: v2, step: []}', 'line 3, column 22', 'did you mean steps?'],
    ['crd: ./crd.json\nbetween:\n- {from: v1, to: v2}\n- {from: v2, to: v1}', 'line 4, column 3', 'is repeated'],
    ['name: a\n---\n- name: b', 'line 3, column 1', 'a conversion is a map'],
  ])('case %#: $2', async (config, position, words) => {
    const mistakes = await mistakesOf(config);
    expect(mistakes).toMatch(new RegExp(`in crdshift.config.yaml, .*${position}\\b`));
    expect(mistakes).toContain(words);
    expect(mistakes.match(/^error/gm)).toHaveLength(1);
  });

  test('and all are reported together', async () => {
    expect((await mistakesOf(withSteps('added: a', 'removed: b'))).match(/line \d/g)).toEqual(['line 6', 'line 7']);
  });
});

test.each([
  ['crd: ./crd.json\nbetween:\n\t- from: v1', 'indent with spaces'],
  [`\`\`\`yaml\n${withSteps('added: [a]')}\`\`\`\n`, 'remove the Markdown fence'],
  [withSteps('added: [a]').replace('crd: ', 'crd:\u00a0'), 'replace the no-break spaces'],
])('a mistake from pasting gets the hint that a CRD file gets (%#)', async (config, hint) => {
  expect(await mistakesOf(config)).toContain(`help: ${hint}`);
});

test('an empty config says so', async () => {
  expect(await mistakesOf('# to do\n')).toContain('the config defines no conversion');
});

describe('the JSON Schema for editors', () => {
  const read = (file) => readFileSync(fromRoot(file), 'utf8');
  const schema = JSON.parse(read('schemas/config.schema.json'));
  const validate = new Ajv({ allowUnionTypes: true, strictTuples: false }).compile(schema);
  const rules = schema.definitions.step.properties;

  test('has the keys and rules that a config takes', () => {
    expect(Object.keys(schema.properties)).toEqual(CONVERSION_KEYS);
    expect(Object.keys(rules)).toEqual(Object.keys(definitions));
    expect(schema.definitions.tolerance.properties.keywords.items.enum).toEqual(KEYWORDS);
  });

  test.each(Object.entries(definitions))('gives %s its parameters', (name, { parameters }) => {
    const { description, minItems = 0, items, additionalItems, maxItems } = rules[name];
    const most = maxItems ?? (additionalItems === false ? items.length : Infinity);
    expect([description.split(':')[0], minItems, most]).toEqual([
      `[${parameters.join(', ')}]`,
      parameters.filter((parameter) => /^\w+$/.test(parameter)).length,
      parameters.some((parameter) => parameter.startsWith('...')) ? Infinity : parameters.length,
    ]);
  });

  test('accepts the example and the reference', () => {
    const steps = [...read('docs/rules.md').matchAll(/```yaml\n(.*?)```/gs)].flatMap(([, block]) => parseYaml(block));
    const configs = parseYamlDocuments(read('examples/koordinator/crdshift.config.yaml'));
    expect(steps.length).toBeGreaterThanOrEqual(Object.keys(definitions).length);
    for (const config of [...configs, { name: 'a', between: [{ from: 'v1', to: 'v2', steps }] }]) {
      expect(validate(config) || validate.errors).toBe(true);
    }
  });

  test.each(['mvoe: [a, b]', 'move: [a]', 'at: [a, duration: [h]]', 'mapValues: [a]', 'added: a', '{}'])(
    'refuses %s',
    (step) => {
      expect(validate(parseYaml(withSteps(step)))).toBe(false);
    },
  );
});
