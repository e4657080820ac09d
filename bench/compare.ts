import { deepStrictEqual } from 'node:assert';
import { drive } from './load.js';
import { bodyOf } from './objects.js';
import { crdshift, Subject, using, type Launch } from './process.js';
import type { Samples } from './samples.js';
import { baselineOf, RULES_CONFIG, SUBJECTS } from './subjects.js';
import { celRules, cronJobs, edits, realConversion, singles, TUNED_CONFIG, tunedJobs } from './workloads.js';
import type { Workload } from './workloads.js';

const TURNS = 5;

/** The calls of one row. Each server may need its own, since each saves hidden fields in its own way. */
type Row = readonly [name: string, workloadFor: (subject: Subject) => Workload | Promise<Workload>, calls: number];

async function convert(subject: Subject, objects: readonly object[], version: string): Promise<any[]> {
  const { chunks } = await subject.post(bodyOf(objects, version));
  return JSON.parse(Buffer.concat(chunks).toString()).response.convertedObjects;
}

/** Throws unless crdshift and the peer give the same objects, in both directions, and both restore what they hid. */
export async function checkAnswers(): Promise<void> {
  const objects = [...cronJobs(50, 2), ...cronJobs(50, 10)];
  // Go's types write an empty `resources`, whether it came or not.
  const tidy = (list: object[]): unknown => JSON.parse(JSON.stringify(list).replaceAll(',"resources":{}', ''));
  const expected = tidy(await using(SUBJECTS.peer, (peer) => convert(peer, objects, 'v2'))) as object[];
  for (const name of ['peer', 'functions', 'rules'] as const) {
    await using(SUBJECTS[name], async (subject) => {
      deepStrictEqual(tidy(await convert(subject, objects, 'v2')), expected);
      deepStrictEqual(tidy(await convert(subject, expected, 'v1')), objects);
    });
  }
  for (const launch of [SUBJECTS.peer, crdshift(TUNED_CONFIG)]) {
    await using(launch, async (subject) => {
      const saved = await convert(subject, tunedJobs(true), 'v1');
      deepStrictEqual(tidy(await convert(subject, saved, 'v2')), tunedJobs(true));
    });
  }
}

export async function compare(samples: Samples, rounds: number): Promise<void> {
  const { peer } = SUBJECTS;
  const withRules = (config: string): Record<string, Launch> => ({
    rules: crdshift(config),
    ...baselineOf(crdshift(config)),
  });
  const saved = (subject: Subject): Promise<object[]> => convert(subject, tunedJobs(true), 'v1');
  const others = { 'A real conversion': realConversion(), 'CEL rules': celRules() };

  for (let round = 0; round < rounds; round++) {
    await measure(samples, { ...SUBJECTS, ...withRules(RULES_CONFIG) }, true, [
      ['One 2 kB object', () => singles(cronJobs(100, 2)), 2000],
      ['One 10 kB object', () => singles(cronJobs(100, 10)), 1000],
      ['One review of 1,500', () => ({ config: RULES_CONFIG, bodies: [bodyOf(cronJobs(1500, 10))] }), 1],
    ]);
    await measure(samples, { peer, ...withRules(TUNED_CONFIG) }, false, [
      ['10 kB, saving 50 hidden leaves', () => singles(tunedJobs(true), 'v1'), 500],
      ['10 kB, restoring them', async (subject) => singles(await saved(subject)), 500],
    ]);
    await measure(samples, { rules: SUBJECTS.rules }, false, [
      ['The guard, on an edit of 10 kB', () => edits(RULES_CONFIG, cronJobs(100, 10)), 1000],
    ]);
    await measure(samples, { rules: crdshift(TUNED_CONFIG) }, false, [
      ['The guard, with 50 hidden leaves', async (subject) => edits(TUNED_CONFIG, await saved(subject)), 300],
    ]);
    for (const [name, workload] of Object.entries(others)) {
      if (workload) await measure(samples, withRules(workload.config), false, [[name, () => workload, 1000]]);
    }
  }
}

/** Starts the servers afresh, and gives each row to all of them in short turns: a shared machine's speed keeps changing. */
async function measure(
  samples: Samples,
  launches: Record<string, Launch>,
  notesStart: boolean,
  rows: readonly Row[],
): Promise<void> {
  const subjects = new Map<string, Subject>();
  for (const [name, launch] of Object.entries(launches)) {
    const subject = await Subject.start(launch);
    subjects.set(name, subject);
    if (notesStart) samples.add('Time to ready, ms', name, subject.readyMilliseconds);
  }
  for (const [row, workloadFor, calls] of rows) {
    const connections = Math.min(calls, 4);
    const workloads = new Map<Subject, Workload>();
    for (const subject of subjects.values()) {
      workloads.set(subject, await workloadFor(subject));
      // V8 needs many thousands of calls to compile the code.
      await drive(subject, workloads.get(subject)!, {
        calls: calls * (subject.isNode && calls > 1 ? 8 : 1),
        connections,
      });
    }
    for (let turn = 0; turn < TURNS; turn++) {
      for (const [name, subject] of subjects) {
        const { cpu, p99 } = await drive(subject, workloads.get(subject)!, { calls, connections });
        samples.add(`${row}: CPU, ms`, name, cpu);
        if (notesStart && calls > 1) samples.add(`${row}: p99, ms`, name, p99);
      }
    }
  }
  for (const [name, subject] of subjects) {
    if (notesStart) samples.add('Peak memory, MiB', name, subject.mebibytes('VmHWM'));
    await subject.stop();
  }
}
