import { crdOf, integer, listMap, listOf, struct, text } from '../test/support/schemas.js';
import { convert } from './compare.js';
import { drive } from './load.js';
import { bodyOf, cronJob, GROUP } from './objects.js';
import { crdshift, using, writeWorkFile, type Launch } from './process.js';
import { CRD, SUBJECTS } from './subjects.js';

/** Time, and memory above the idle process's. */
type Cost = readonly [milliseconds: number, mebibytes: number];

function serving(crds: readonly object[], steps = ''): Launch {
  const files = crds.map((crd, index) => writeWorkFile(`scaling-${index}.json`, JSON.stringify(crd)));
  const config = `import { at, defineConversion, move, split } from 'crdshift';
    export default ${JSON.stringify(files)}.map((crd) => defineConversion({ crd }).between('v1', 'v2', ${steps}));`;
  return crdshift(writeWorkFile('scaling.config.ts', config));
}

/** The cost of a call with what `objectFor` gives. */
function costOf(
  launch: Launch,
  version: string,
  objectFor: (there: (object: object) => Promise<object>) => object | Promise<object>,
): Promise<Cost> {
  return using(launch, async (subject) => {
    const idle = subject.mebibytes('VmRSS');
    const bodies = [bodyOf([await objectFor(async (object) => (await convert(subject, [object], 'v1'))[0])], version)];
    const { cpu } = await drive(subject, bodies, { calls: 30 });
    const load = { calls: Math.ceil(3000 / Math.max(cpu, 1)) };
    await drive(subject, bodies, load);
    return [(await drive(subject, bodies, load)).cpu, subject.mebibytes('VmHWM') - idle];
  });
}

const widget = (version: string, count: number, fields: object): object => ({
  apiVersion: `${GROUP}/${version}`,
  kind: 'Widget',
  metadata: { name: 'a' },
  spec: { items: Array.from({ length: count }, (_, index) => ({ name: `item-${index}`, ...fields })) },
});
const widgets = (v1: object, v2: object): object[] => [
  crdOf('Widget', { v1: { spec: struct({ items: v1 }) }, v2: { spec: struct({ items: v2 }) } }, { group: GROUP }),
];
const renamed = widgets(listOf(struct({ name: text, a: integer })), listOf(struct({ name: text, b: integer })));
const hidden = widgets(listMap('name', {}), listMap('name', { b: integer }));

function startUpWith(count: number): Promise<Cost> {
  const crds = Array.from({ length: count }, (_, index) => ({
    ...CRD,
    metadata: { name: `cronjobs.g${index}.example.com` },
    spec: { ...CRD.spec, group: `g${index}.example.com` },
  }));
  return using(serving(crds), async (subject) => [subject.cpuMilliseconds, subject.mebibytes('VmHWM')]);
}

const DIMENSIONS: Record<string, (scale: number) => Promise<Cost>> = {
  'Object size, from 100 kB': (scale) => costOf(SUBJECTS.functions, 'v2', () => cronJob(1, 100 * scale)),
  'List length, from 1,000': (scale) =>
    costOf(serving(renamed, "move('spec.items[].a', 'spec.items[].b')"), 'v2', () =>
      widget('v1', 1000 * scale, { a: 1 }),
    ),
  'Entries saved, from 100': (scale) => costOf(serving(hidden), 'v1', () => widget('v2', 100 * scale, { b: 1 })),
  'Entries restored, from 100': (scale) =>
    costOf(serving(hidden), 'v2', (there) => there(widget('v2', 100 * scale, { b: 1 }))),
  // Beyond what the first one costs, most of which is the process itself.
  'CRDs at start-up, from 20': async (scale) => {
    const [one, many] = [await startUpWith(1), await startUpWith(1 + 20 * scale)];
    return [many[0] - one[0], many[1] - one[1]];
  },
};

/** A table of how many times the cost grows when the input grows tenfold. */
export async function measureScaling(): Promise<string> {
  const rows = ['| Ten times the | CPU | Memory |', '| --- | --- | --- |'];
  for (const [name, measure] of Object.entries(DIMENSIONS)) {
    const [small, large] = [await measure(1), await measure(10)];
    rows.push(`| ${name} | ${large.map((cost, index) => `× ${(cost / small[index]!).toFixed(1)}`).join(' | ')} |`);
  }
  return rows.join('\n');
}
