import { expect, test } from 'vitest';
import { parseJson } from '../../src/json/text.js';
import { parseYaml, stringifyYaml } from '../../src/yaml/text.js';
import { Cluster, describeCluster } from './support.js';

const SCALARS =
  `y Y yes Yes YES yEs n no NO on On off OFF true True tRUE false null Null NULL nULL ~ 0 -0 +1 007 010 08 0o17 0O17
0x1F 0X1f -0x1F 0b11 -0b11 0b2 0x 1_000 _1 1_ 1__0 0_7 1.0 1.5 1. .5 -.5 +.5 . 1e3 1E3 1e+3 1.5e-3 1e 1e18 1e21 1e999 1_0.5 ._5 .5_0 -._5 .5_ .5__0
9007199254740993 9223372036854775807 -9223372036854775809 1:30 190:20:30.15 1.2.3 1,000 2024-01-01 2024-01-01T00:00:00Z
.infinity inf NaN = 50% 1Gi 'yes' "1"`.split(/\s+/);
const DOCUMENTS = [
  '!!str 1',
  '!!float 1',
  '!!int "1"',
  '!!binary YQ==',
  '{ y: 1, on: 2, 010: 3, 1.5: 4, no: 5 }',
  '{ a: 1, a: 2 }',
  '[&a { x: 1, z: 1 }, { <<: *a, x: 2 }, { x: 2, <<: *a }, { <<: [{ x: 3 }, *a] }]',
  '"\\x41\\u00e9\\e\\_\\N"',
  '>\n      folded\n      text\n\n       kept',
  '|+\n      kept\n',
];

describeCluster('YAML, judged by kubectl', () => {
  const kubectl = async (text: string) => {
    const { kubectl } = Object.assign(new Cluster(), { plane: { kubeconfig: '/dev/null' } });
    const { stdout, stderr } = await kubectl('label', '--local', '-f-', '-ojson', 'a=b', { input: text });
    expect(stderr).toBe('');
    return (parseJson(stdout) as any).values;
  };
  const header = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'a' } };

  test('reads the same', async () => {
    const written = [...SCALARS, ...DOCUMENTS];
    const text = `${stringifyYaml(header)}values:\n${written.map((each) => `  - ${each}\n`).join('')}`;
    const beside = (values: unknown[]) => values.map((value, index) => [written[index], value]);
    expect(beside((parseYaml(text) as any).values)).toEqual(beside(await kubectl(text)));
  });

  test('is written so that it reads back', async () => {
    const texts = [...SCALARS, '', '<<', ' a\n', 'a \n\n', '\u0085\u2028', '- a', 'a: b', '#', '---'];
    const values = [
      ...texts,
      Object.fromEntries(texts.filter((t) => t !== '<<').map((t) => [t, 1])),
      2n ** 62n + 1n,
      1e-7,
      1e21,
    ];
    expect(await kubectl(stringifyYaml({ ...header, values }))).toEqual(values);
  });
});
