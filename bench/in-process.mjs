// Answers the calls in a file, from bytes to bytes, with no TLS or HTTP. It loads dist/, as a server does.
// Prints, for each case, the CPU and the time for one call in milliseconds, and the memory that the process gained in MiB.
import { readFileSync } from 'node:fs';
import { loadConfig } from '../dist/config/load.js';
import { prepareConversions } from '../dist/config/prepare.js';
import { answerAdmission } from '../dist/server/review/admission.js';
import { Webhook } from '../dist/server/review/webhook.js';
import { createLog } from '../dist/server/telemetry/log.js';
import { Metrics } from '../dist/server/telemetry/metrics.js';
import { json } from '../dist/wire/json.js';

const TURNS = 7;
const { cases, turnMilliseconds } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const webhooks = new Map();
for (const config of new Set(cases.map((each) => each.config))) {
  const prepared = await prepareConversions(await loadConfig(config));
  webhooks.set(config, new Webhook(prepared, {}, createLog('silent'), new Metrics()));
}

async function answer(webhook, phase, body) {
  const call = { body, share: { hold() {}, release() {} }, started: performance.now(), pause: () => undefined };
  if (phase) return answerAdmission(webhook, phase, call);
  return Buffer.concat(await webhook.answer(call, { request: json, reply: json }));
}

async function takeTurn({ config, bodies, phases = [undefined], expected }) {
  const buffers = bodies.map((text) => Buffer.from(text));
  const before = process.cpuUsage();
  const started = performance.now();
  let calls = 0;
  let reply;
  for (const end = started + turnMilliseconds; calls === 0 || performance.now() < end; calls++) {
    for (const phase of phases) reply = await answer(webhooks.get(config), phase, buffers[calls % buffers.length]);
  }
  const { user, system } = process.cpuUsage(before);
  const elapsed = (performance.now() - started) / calls;
  if (!reply.includes(expected)) throw new Error(`expected ${expected} in ${reply.toString().slice(-500)}`);
  return { cpu: (user + system) / 1000 / calls, elapsed };
}

const idle = process.memoryUsage.rss();
const turns = cases.map(() => []);
for (let turn = 0; turn < TURNS; turn++) {
  for (const [index, each] of cases.entries()) turns[index].push(await takeTurn(each));
}
const mebibytes = (process.resourceUsage().maxRSS * 1024 - idle) / 2 ** 20;
// The first two turns are the warm-up.
const medianOf = (costs, key) => costs.slice(2).sort((a, b) => a[key] - b[key])[2][key];
const results = turns.map((costs) => ({ cpu: medianOf(costs, 'cpu'), elapsed: medianOf(costs, 'elapsed'), mebibytes }));
console.log(JSON.stringify(results));
process.exit(0);
