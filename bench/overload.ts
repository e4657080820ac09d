// npm run bench:overload -- [PATTERN]: hostile mixes of requests. It fails if one would end the pod.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type TLSSocket } from 'node:tls';
import { parseYaml } from '../src/yaml/text.js';
import { crdOf, free, integer, listOf, struct, text } from '../test/support/schemas.js';
import { encodeReview, PROTOBUF } from '../test/support/protobuf.js';
import { drive } from './load.js';
import { bodyOf, cronJob, GROUP, reviewOf } from './objects.js';
import { CA, crdshift, fromRoot, using, writeWorkFile, type Launch, type Subject } from './process.js';

const MiB = 1 << 20;
/** In MiB. The chart gives it in Gi. */
const LIMIT =
  1024 *
  parseFloat((parseYaml(readFileSync(fromRoot('charts/crdshift/values.yaml'), 'utf8')) as any).resources.limits.memory);

const parts = (more: object): Record<string, object> => ({
  spec: struct({ schedule: text, jobTemplate: free, ...more }, free),
  status: free,
});
const crd = crdOf(
  'CronJob',
  {
    v1: parts({ rows: listOf(struct({ a: integer, hidden: integer })) }),
    v2: parts({ rows: listOf(struct({ a: integer })) }),
  },
  { group: GROUP },
);
const config = `import { defineConversion } from 'crdshift';
  const copy = (job) => ({ ...job, spec: { ...job.spec } });
  export default defineConversion({ crd: ${JSON.stringify(crd)} }).between('v1', 'v2', { forward: copy, backward: copy });`;
const serve = crdshift(writeWorkFile('overload.config.ts', config));

/** Inside BENCH_CGROUP, a cgroup with the chart's memory limit. Without one, the heap is limited as Node would there. */
const launch: Launch = (port) => {
  const { command } = serve(port);
  const cgroup = process.env.BENCH_CGROUP;
  if (!cgroup) return { command, env: { NODE_OPTIONS: `--max-old-space-size=${LIMIT / 2}` } };
  return { command: ['sh', '-c', 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup, ...command] };
};

const small = bodyOf([cronJob(1, 2)]);
const withSpec = (json: string): Buffer =>
  Buffer.from(
    bodyOf([{ ...cronJob(1, 2), spec: 'SPEC' }])
      .toString()
      .replace('"SPEC"', () => json),
  );
const repeated = (item: string, count: number): string => `[${`${item},`.repeat(count - 1)}${item}]`;
const jobs = (count: number): Buffer => bodyOf(Array.from({ length: count }, (_, serial) => cronJob(serial, 10)));

/**
 * Retries as client-go does: eleven attempts, each after the Retry-After of the last. Returns the final status.
 * The apiserver also gives up after 30 s in all, so compare the printed seconds with that.
 */
async function retrying(subject: Subject, body: Buffer): Promise<number> {
  for (let attempt = 1; ; attempt++) {
    const { code, retryAfter, chunks } = await subject.post(body);
    // A Failure comes as HTTP 200, with its own code in its result.
    if (code === 200)
      return Number(/"code":(\d+)/.exec(Buffer.concat(chunks.slice(-2)).toString().split('"result":').at(-1)!)![1]);
    if (!retryAfter || attempt === 11) return code;
    await sleep(retryAfter * 1000);
  }
}

/** Gives the final status of each call. */
type Load = (subject: Subject) => Promise<number[]>;

const atOnce =
  (count: number, body: () => Buffer): Load =>
  (subject) => {
    const bytes = body();
    return Promise.all(Array.from({ length: count }, () => retrying(subject, bytes)));
  };

/** Callers that misbehave in some way for five seconds. Afterwards a large review must pass. */
const misbehaving =
  (count: number, act: (socket: TLSSocket) => unknown) =>
  async (subject: Subject): Promise<number[]> => {
    const sockets: TLSSocket[] = [];
    while (sockets.length < count) {
      const socket = connect({ host: '127.0.0.1', port: subject.port, ca: CA, allowHalfOpen: true }).on(
        'error',
        () => {},
      );
      await once(socket, 'secureConnect');
      sockets.push(socket);
      act(socket);
    }
    await sleep(5000);
    for (const socket of sockets) socket.destroy();
    return [await retrying(subject, medium)];
  };
const head = (length: number): string =>
  `POST /convert HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: ${length}\r\n\r\n`;
const medium = jobs(1500);

const escaped = (): Buffer => withSpec(`{"schedule":"${'\\u003c'.repeat(3 * MiB)}"}`);
const crowded = (): Buffer => withSpec(`{"jobTemplate":{"a":${repeated('{}', 999_000)}}}`);
const hiding = (count: number): Buffer => withSpec(`{"rows":${repeated('{"a":1,"hidden":2}', count)}}`);
/** Objects that fill V8's heap, together with bodies that fill buffers. */
const mixed: Load = async (subject) => {
  const loads = [
    atOnce(10, crowded),
    atOnce(5, () => hiding(20_000)),
    atOnce(10, escaped),
    atOnce(3, () => jobs(10_000)),
  ];
  return (await Promise.all(loads.map((load) => load(subject)))).flat();
};

/** One call after the other, each on a connection that stays open until `meanwhile` is done. */
const lingering =
  (count: number, bytes: number, meanwhile?: Load): Load =>
  async (subject) => {
    const body = withSpec(`{"schedule":"${'x'.repeat(bytes)}"}`);
    const agents = Array.from({ length: count }, () => new Agent({ keepAlive: true, ca: CA }));
    const codes: number[] = [];
    for (const agent of agents) codes.push((await subject.post(body, { agent })).code);
    codes.push(...((await meanwhile?.(subject)) ?? []));
    for (const agent of agents) agent.destroy();
    return codes;
  };

const inProtobuf: Load = async (subject) => {
  const review = reviewOf(Array.from({ length: 10_000 }, (_, serial) => cronJob(serial, 10)));
  return [(await subject.post(encodeReview(review), { type: PROTOBUF })).code];
};

/** More work than one replica can do within the callers' retries. Some may give up, but not all. */
const beyondCapacity: Load = async (subject) => {
  const codes = await atOnce(20, () => jobs(10_000))(subject);
  return codes.includes(200) ? codes.filter((code) => code !== 429) : codes;
};

const CASES: [name: string, expected: number, run: Load][] = [
  ['20 objects of 3 MB that arrive as 18 MB', 200, atOnce(20, escaped)],
  ['20 reviews of 10,000 objects', 200, beyondCapacity],
  ['A review of 10,000 objects in protobuf', 200, inProtobuf],
  ['20 objects of a million values', 200, atOnce(20, crowded)],
  ['3 objects with 100,000 hidden fields', 413, atOnce(3, () => hiding(100_000))],
  ['3 objects with 20,000 hidden fields', 200, atOnce(3, () => hiding(20_000))],
  ['28 large objects and reviews of those kinds together', 200, mixed],
  ['60 idle connections that each had a reply of 18 MB', 200, lingering(60, 18 * MiB)],
  ['Those 28 after 1,700 callers that keep their connections', 200, lingering(1700, 200_000, mixed)],
  ['200 reviews of 1 MB', 200, atOnce(200, () => jobs(100))],
  ['3 bodies at the limit', 200, atOnce(3, () => Buffer.concat([jobs(10_000), Buffer.alloc(MiB << 6, ' ')], MiB << 7))],
  ['3 bodies over the limit', 413, atOnce(3, () => Buffer.alloc(200 * MiB, ' '))],
  ['3 objects with too many values', 413, atOnce(3, () => withSpec(repeated('[]', 6_000_000)))],
  ['3 objects nested too deeply', 400, atOnce(3, () => withSpec('['.repeat(MiB) + ']'.repeat(MiB)))],
  ['500 callers with unfinished headers', 200, misbehaving(500, (socket) => socket.write('POST /convert HT'))],
  ['50 callers with unfinished bodies', 200, misbehaving(50, (socket) => socket.write(head(medium.length) + '{'))],
  ['50 half-closed callers', 200, misbehaving(50, (socket) => socket.end(head(medium.length) + '{'))],
  [
    '20 callers that take no reply',
    200,
    misbehaving(20, (socket) => (socket.write(head(medium.length)), socket.write(medium))),
  ],
];

await using(launch, async (subject) => {
  console.log('| Load | Seconds | Slowest small call, ms | Peak memory so far, MiB |\n| --- | --- | --- | --- |');
  for (const [name, expected, run] of CASES.filter(([name]) => new RegExp(process.argv[2] ?? '').test(name))) {
    const running = run(subject);
    const started = performance.now();
    // This throws if a small call fails.
    let slowest = 0;
    while (!(await Promise.race([running, sleep(10)])))
      slowest = Math.max(slowest, (await drive(subject, { bodies: [small] }, { calls: 1 })).p99);
    const peak = subject.mebibytes('VmHWM');
    console.log(
      `| ${name} | ${((performance.now() - started) / 1000).toFixed(1)} | ${slowest.toFixed(0)} | ${peak.toFixed(0)} |`,
    );
    const codes = await running;
    if (codes.some((code) => code !== expected)) throw new Error(`expected ${expected}, got ${codes.join()}`);
    if (peak > LIMIT) throw new Error(`over the chart's limit of ${LIMIT} MiB`);
  }
});
