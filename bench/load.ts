import type { Reply, Subject } from './process.js';
import type { Workload } from './workloads.js';

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * share), values.length - 1)]!;
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);

function check({ code, chunks, milliseconds }: Reply): number {
  const failed =
    chunks.length < 3 &&
    chunks.some((chunk) => chunk.includes('"status":"Failure"') || chunk.includes('"allowed":false'));
  if (code !== 200 || failed) throw new Error(`${code}: ${Buffer.concat(chunks).toString().slice(0, 500)}`);
  return milliseconds;
}

export interface Load {
  readonly calls: number;
  readonly connections?: number;
}

/** Sends the bodies in turn, as fast as they are answered. Gives CPU per call and p99 latency, in milliseconds. */
export async function drive(
  subject: Subject,
  { bodies, phases }: Pick<Workload, 'bodies' | 'phases'>,
  { calls, connections = 1 }: Load,
): Promise<{ cpu: number; p99: number }> {
  const before = subject.cpuMilliseconds;
  const latencies: number[] = [];
  let sent = 0;
  const caller = async (): Promise<void> => {
    while (sent < calls) {
      const body = bodies[sent++ % bodies.length]!;
      for (const phase of phases ?? ['']) latencies.push(check(await subject.post(body, { phase })));
    }
  };
  await Promise.all(Array.from({ length: connections }, caller));
  return { cpu: (subject.cpuMilliseconds - before) / calls, p99: quantile(latencies, 0.99) };
}
