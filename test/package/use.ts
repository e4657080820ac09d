// What test/package/run compiles against the installed package, and runs.
import { match } from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { createConverter } from 'crdshift';
import { serve } from 'crdshift/server';
import { assertLaws } from 'crdshift/testing';
import conversion from './crdshift.config.js';

const job = { apiVersion: 'batch.example.com/v1', kind: 'CronJob', spec: { schedule: '7 * * * *' } };
match((await createConverter(conversion)).convert(job, 'v2').spec.schedule.minute, /^7$/);
await assertLaws(conversion, { runs: 50 });

const command = spawn('crdshift', ['serve', '--dev', '--port=0', '--metrics-port=0'], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
process.once('exit', () => command.kill('SIGKILL'));
let url: string | undefined;
for await (const line of createInterface(command.stdout)) if ((url = /https:\S+/.exec(line)?.[0])) break;

const server = await serve({ conversions: conversion, host: '127.0.0.1', port: 0, metricsPort: 0, drainSeconds: 0 });
const review = { uid: '1', desiredAPIVersion: 'batch.example.com/v2', objects: [job] };
for (const target of [url!, `https://127.0.0.1:${server.port}/convert`]) {
  const headers = { 'content-type': 'application/json', accept: 'application/vnd.kubernetes.protobuf' };
  const call = request(target, { method: 'POST', headers, ca: readFileSync('certs/ca.crt') });
  call.end(JSON.stringify({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview', request: review }));
  match(await text((await once(call, 'response'))[0]), /^k8s[^]*"minute":"7"[^]*Success/);
}
await server.close();
process.exit();
