// npm run bench -- [compare] [engine] [scaling] [cluster] [idle] [--rounds N] [--chart FILE]
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { relative } from 'node:path';
import { parseArgs } from 'node:util';
import { drawChart } from './chart.js';
import { measureCluster } from './cluster.js';
import { checkAnswers, compare } from './compare.js';
import { measureEngine, measureScaling } from './engine.js';
import { measureIdleMemory } from './idle.js';
import { Samples } from './samples.js';
import { CRD_FILE } from './subjects.js';

const { values, positionals } = parseArgs({
  options: { rounds: { type: 'string', default: '3' }, chart: { type: 'string' } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
const parts = positionals.length ? positionals : ['compare', 'engine', 'scaling'];
const wanted = (part: string): boolean => parts.includes(part);
const print = (text: string): void => console.log(`${process.stderr.isTTY ? '\r\x1b[K' : ''}${text}\n`);

print(
  `Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]!.model}, ${rounds} rounds, ${relative('.', CRD_FILE)}`,
);
if (wanted('compare')) {
  await checkAnswers();
  print('crdshift and the peer give the same answers. Cells are: median = ratio to the peer (its range).');
}

const samples = new Samples();
if (wanted('compare')) await compare(samples, rounds);
if (wanted('cluster')) await measureCluster(samples, rounds);
if (wanted('idle')) await measureIdleMemory(samples);
if (samples.rows.size) print(samples.table());
if (values.chart) writeFileSync(values.chart, drawChart(samples));
if (wanted('engine')) print(await measureEngine());
if (wanted('scaling')) print(await measureScaling());
