import { deepStrictEqual } from 'node:assert';
import { drive, latenciesDuring, quantile } from './load.js';
import { bodyOf, cronJob } from './objects.js';
import { Subject, using } from './process.js';
import type { Samples } from './samples.js';
import { BASELINES, SUBJECTS } from './subjects.js';

const TURNS = 5;

const many = (count: number, kilobytes: number): object[] =>
  Array.from({ length: count }, (_, n) => cronJob(n, kilobytes));
export const singles = (kilobytes: number): Buffer[] => many(100, kilobytes).map((object) => bodyOf([object]));

export async function convert(subject: Subject, objects: readonly object[], version: string): Promise<any[]> {
  const { chunks } = await subject.post(bodyOf(objects, version));
  return JSON.parse(Buffer.concat(chunks).toString()).response.convertedObjects;
}

/** Throws unless crdshift and the peer give the same objects, in both directions. */
export async function checkAnswers(): Promise<void> {
  const objects = [...many(50, 2), ...many(50, 10)];
  // Go's types write an empty `resources`, whether it came or not.
  const tidy = (list: object[]): unknown => JSON.parse(JSON.stringify(list).replaceAll(',"resources":{}', ''));
  const expected = tidy(await using(SUBJECTS.peer, (peer) => convert(peer, objects, 'v2'))) as object[];
  for (const name of ['peer', 'functions', 'rules'] as const) {
    await using(SUBJECTS[name], async (subject) => {
      deepStrictEqual(tidy(await convert(subject, objects, 'v2')), expected);
      deepStrictEqual(tidy(await convert(subject, expected, 'v1')), objects);
    });
  }
}

/** Each round starts every server afresh, and gives each workload to all of them in turn. */
export async function compare(samples: Samples, rounds: number): Promise<void> {
  const small = { 2: singles(2), 10: singles(10) };
  const large = { '1,500': bodyOf(many(1500, 10)), '10,000': bodyOf(many(10_000, 10)) };
  const launches = Object.entries({ ...SUBJECTS, ...BASELINES });

  for (let round = 0; round < rounds; round++) {
    const subjects = new Map<string, Subject>();
    const inTurn = async (
      measure: (subject: Subject, note: (row: string, value: number) => void) => Promise<unknown>,
    ): Promise<void> => {
      for (const [name, subject] of subjects) await measure(subject, (row, value) => samples.add(row, name, value));
    };
    for (const [name, launch] of round % 2 ? launches.toReversed() : launches) {
      subjects.set(name, await Subject.start(launch));
    }

    await inTurn(async (subject, note) => {
      note('Time to ready, ms', subject.readyMilliseconds);
      note('Idle memory, MiB', subject.mebibytes('VmRSS'));
      note('First 300 calls, 2 kB: CPU, ms', (await drive(subject, small[2], { calls: 300 })).cpu);
    });
    // After a warm-up, in short turns: a shared machine's speed changes from second to second.
    for (const [kilobytes, bodies] of Object.entries(small)) {
      const load = { calls: kilobytes === '2' ? 2000 : 1000, connections: 4 };
      await inTurn((subject) => drive(subject, bodies, { ...load, calls: kilobytes === '2' ? 20_000 : 4000 }));
      for (let turn = 0; turn < TURNS; turn++) {
        await inTurn(async (subject, note) => {
          const { cpu, p99 } = await drive(subject, bodies, load);
          note(`One ${kilobytes} kB object: CPU, ms`, cpu);
          note(`One ${kilobytes} kB object: p99, ms`, p99);
        });
      }
    }
    await inTurn((subject) => drive(subject, [large['1,500']], { calls: 4 }));
    for (const count of [...Array<'1,500'>(TURNS).fill('1,500'), '10,000'] as const) {
      await inTurn(async (subject, note) => {
        note(`${count} objects of 10 kB: CPU, ms`, (await drive(subject, [large[count]], { calls: 1 })).cpu);
      });
    }
    await inTurn(async (subject, note) => {
      const busy = (): Promise<unknown> => drive(subject, [large['10,000']], { calls: 1 });
      const latencies = await latenciesDuring(subject, small[2][0]!, busy);
      note('Small calls during the 10,000: p99, ms', quantile(latencies, 0.99));
      note('Peak memory on the 10,000, MiB', subject.mebibytes('VmHWM'));
      await subject.stop();
    });
  }
}
