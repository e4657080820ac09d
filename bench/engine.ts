// What conversion and the guard cost without TLS and HTTP, and how that grows.
import { execFileSync } from 'node:child_process';
import { crdOf, integer, listMap, listOf, objectOf, struct, text } from '../test/support/schemas.js';
import { median } from './load.js';
import { cronJob, GROUP } from './objects.js';
import { fromRoot, writeWorkFile } from './process.js';
import { RULES_CONFIG } from './subjects.js';
import {
  celRules,
  convertAll,
  cronJobs,
  edits,
  realConversion,
  singles,
  TUNED_CONFIG,
  tunedJobs,
} from './workloads.js';
import type { Workload } from './workloads.js';

interface Cost {
  readonly cpu: number;
  readonly elapsed: number;
  readonly mebibytes: number;
}

/** The workloads take turns in one new process. */
function costsOf(workloads: readonly Workload[], turnMilliseconds: number = 300): Cost[] {
  const cases = workloads.map(({ bodies, expected = '"status":"Success"', ...rest }) => ({
    ...rest,
    expected,
    bodies: bodies.map(String),
  }));
  const file = writeWorkFile('calls.json', JSON.stringify({ cases, turnMilliseconds }));
  const command = [fromRoot('bench/in-process.mjs'), file];
  return JSON.parse(execFileSync(process.execPath, command, { encoding: 'utf8' })) as Cost[];
}

async function engineWorkloads(): Promise<[name: string, workload: Workload, against?: string][]> {
  const [plain, hidden] = [tunedJobs(false), tunedJobs(true)];
  const [plainV1, savedV1] = [
    await convertAll(TUNED_CONFIG, plain, 'v1'),
    await convertAll(TUNED_CONFIG, hidden, 'v1'),
  ];
  const real = realConversion();
  return [
    ['One 2 kB object', singles(cronJobs(100, 2))],
    ['One 10 kB object', singles(cronJobs(100, 10))],
    ['The guard on it', edits(RULES_CONFIG, cronJobs(100, 10)), 'One 10 kB object'],
    ['No hidden leaves, to v1', singles(plain, 'v1', TUNED_CONFIG)],
    ['Saving 50', singles(hidden, 'v1', TUNED_CONFIG), 'No hidden leaves, to v1'],
    ['No hidden leaves, to v2', singles(plainV1, 'v2', TUNED_CONFIG)],
    ['Restoring 50', singles(savedV1, 'v2', TUNED_CONFIG), 'No hidden leaves, to v2'],
    ['The guard on an object with 50', edits(TUNED_CONFIG, savedV1), 'Restoring 50'],
    ['CEL rules', celRules()],
    ...(real ? [['A real conversion', real] as [string, Workload]] : []),
  ];
}

export async function measureEngine(): Promise<string> {
  const named = await engineWorkloads();
  const costs = costsOf(named.map(([, workload]) => workload));
  const cpuOf = (name: string): number => costs[named.findIndex(([other]) => other === name)]!.cpu;
  const rows = named.map(([name, , against]) => {
    const ratio = against ? `× ${(cpuOf(name) / cpuOf(against)).toFixed(1)} of "${against}"` : '';
    return `| ${name} | ${cpuOf(name).toPrecision(3)} | ${ratio} |`;
  });
  const refusals = tooLarge().map(([name, workload]) => {
    const { cpu, elapsed } = costsOf([workload], 0)[0]!;
    return `| ${name} | ${cpu.toFixed(0)} | answered in ${elapsed.toFixed(0)} ms |`;
  });
  return ['| In process | CPU, ms | |', '| --- | --- | --- |', ...rows, ...refusals].join('\n');
}

let configs = 0;

/** A YAML config, written as JSON, for a Widget with these two specs. */
function configFor(v1: object, v2: object, steps: readonly object[] = []): string {
  const name = `widget-${++configs}`;
  const crd = writeWorkFile(
    `${name}.json`,
    JSON.stringify(crdOf('Widget', { v1: { spec: v1 }, v2: { spec: v2 } }, { group: GROUP })),
  );
  return writeWorkFile(`${name}.config.yaml`, JSON.stringify({ crd, between: [{ from: 'v1', to: 'v2', steps }] }));
}

const widget = (version: string, spec: object): Record<string, any> => objectOf('Widget', version, { spec }, GROUP);
const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const items = (count: number, fields: (index: number) => object): object => ({
  items: range(count).map((index) => ({ name: `item-${index}`, ...fields(index) })),
});
const fields = <T>(count: number, prefix: string, value: T): Record<string, T> =>
  Object.fromEntries(range(count).map((index) => [`${prefix}${index}`, value]));

const hidingConfig = (): string =>
  configFor(struct({ items: listMap('name', {}) }), struct({ items: listMap('name', { b: text }) }));

/** Objects under the apiserver's limit of 3 MiB, whose remainder cannot fit. */
function tooLarge(): [string, Workload][] {
  const config = hidingConfig();
  const noise = (length: number): string => crypto.getRandomValues(Buffer.alloc(length)).toString('base64');
  const refusalOf = (count: number, length: number): Workload => ({
    ...singles(
      [
        widget(
          'v2',
          items(count, () => ({ b: noise(length) })),
        ),
      ],
      'v1',
      config,
    ),
    expected: 'remainder-too-large',
  });
  return [
    ['Refusing 20,000 hidden leaves', refusalOf(20_000, 6)],
    ['Refusing 80,000 hidden leaves', refusalOf(80_000, 3)],
    ['Refusing 100 hidden leaves of 20 kB', refusalOf(100, 15_000)],
  ];
}

function movesOf(count: number): Workload {
  const steps = range(count).map((index) => ({ move: [`spec.a${index}`, `spec.b${index}`] }));
  const config = configFor(struct(fields(count, 'a', integer)), struct(fields(count, 'b', integer)), steps);
  return singles([widget('v1', fields(count, 'a', 1))], 'v2', config);
}

const DIMENSIONS: Record<string, (scale: number) => Workload | Promise<Workload>> = {
  'Object size, from 100 kB': (scale) => singles([cronJob(1, 100 * scale)]),
  'Rules, from 50 moves': (scale) => movesOf(50 * scale),
  'Rules, from 200 moves': (scale) => movesOf(200 * scale),
  'List items, from 1,000': (scale) => {
    const [v1, v2] = ['a', 'b'].map((key) => struct({ items: listOf(struct({ name: text, [key]: integer })) }));
    const config = configFor(v1!, v2!, [{ move: ['spec.items[].a', 'spec.items[].b'] }]);
    return singles(
      [
        widget(
          'v1',
          items(1000 * scale, () => ({ a: 1 })),
        ),
      ],
      'v2',
      config,
    );
  },
  'Hidden leaves saved, from 100': (scale) =>
    singles(
      [
        widget(
          'v2',
          items(100 * scale, () => ({ b: 'x' })),
        ),
      ],
      'v1',
      hidingConfig(),
    ),
  'Hidden leaves restored, from 100': async (scale) => {
    const config = hidingConfig();
    return singles(
      await convertAll(
        config,
        [
          widget(
            'v2',
            items(100 * scale, () => ({ b: 'x' })),
          ),
        ],
        'v1',
      ),
      'v2',
      config,
    );
  },
  // v1 shows each `5m` as 300 seconds, and a client then changes every one.
  'Conflicting edits, from 50': async (scale) => {
    const [v1, v2] = [integer, text].map((wait) => struct({ items: listMap('name', { wait }) }));
    const config = configFor(v1!, v2!, [{ at: ['spec.items[].wait', { reverse: [{ duration: ['s'] }] }] }]);
    const [saved] = await convertAll(
      config,
      [
        widget(
          'v2',
          items(50 * scale, () => ({ wait: '5m' })),
        ),
      ],
      'v1',
    );
    return singles([{ ...saved, spec: items(50 * scale, () => ({ wait: 60 })) }], 'v2', config);
  },
};

/** A table of how many times the cost grows when the input grows tenfold. */
export async function measureScaling(): Promise<string> {
  const rows = ['| Ten times the | CPU | Memory |', '| --- | --- | --- |'];
  for (const [name, workloadAt] of Object.entries(DIMENSIONS)) {
    const workloads = [await workloadAt(1), await workloadAt(10)];
    // Taking turns cancels out drift in the machine's speed. Memory needs a process for each.
    const together = costsOf(workloads, 200);
    const apart = workloads.flatMap((workload) => costsOf([workload], 100));
    const growth = ([small, large]: Cost[], key: keyof Cost): string => `× ${(large![key] / small![key]).toFixed(1)}`;
    rows.push(`| ${name} | ${growth(together, 'cpu')} | ${growth(apart, 'mebibytes')} |`);
  }
  return [
    ...rows,
    `| Members, from 200, in JSON.parse and JSON.stringify alone | × ${growthOfJson().toFixed(1)} | |`,
  ].join('\n');
}

/** The floor for the moves: V8 itself is slower for each member of a wider object. */
function growthOfJson(): number {
  const cpuOf = (members: number): number => {
    const json = JSON.stringify(fields(members, 'a', 1));
    const calls = 400_000 / members;
    const before = process.cpuUsage();
    for (let call = 0; call < calls; call++) JSON.stringify(JSON.parse(json));
    const { user, system } = process.cpuUsage(before);
    return (user + system) / calls;
  };
  return median(range(9).map(() => cpuOf(2000) / cpuOf(200)));
}
