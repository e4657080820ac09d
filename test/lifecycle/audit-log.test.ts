import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readAuditLogs } from '../../src/lifecycle/readers/audit-log.js';
import { folder } from '../support/server.js';

const event = (verb: string, second: number, more = {}) => ({
  auditID: 'a',
  verb,
  user: { username: 'zoë' },
  userAgent: 'velero/v1 (linux)',
  objectRef: { apiGroup: 'example.com', apiVersion: 'v1', resource: 'widgets' },
  stageTimestamp: `2026-01-01T00:00:0${second}Z`,
  ...more,
});
const events = [event('watch', 2), event('list', 1), event('patch', 3, { userAgent: 'crdshift' })];
const eachLine = (wrap: (line: string) => string) => events.map((each) => `${wrap(JSON.stringify(each))}\n`).join('');
const LOG = eachLine((line) => line);

async function read(content: string | Buffer, name = 'audit.log') {
  const file = join(folder(), name);
  writeFileSync(file, content);
  const warnings: string[] = [];
  const clients = await readAuditLogs([file], (text) => warnings.push(text));
  return { clients: [...clients.get('example.com/v1/widgets')!.values()], warnings };
}
const clients = [{ user: 'zoë', program: 'velero/v1', verbs: ['list', 'watch'], last: '2026-01-01T00:00:02Z' }];

test.for<[string, string | Buffer]>([
  ['plain.log', LOG],
  ['windows.log', `\ufeff${LOG.replaceAll('\n', '\r\n')}`.trimEnd()],
  ['powershell.log', Buffer.from(`\ufeff${LOG}`, 'utf16le')],
  ['rotated.log.gz', gzipSync(LOG.repeat(1000))],
  ['node-logs.log', eachLine((line) => `master-0 ${line}`)],
  ['kubectl-logs.log', eachLine((line) => `[pod/kube-apiserver-a/audit] 2026-01-01T00:00:00Z ${line}`)],
  ['docker.log', eachLine((line) => JSON.stringify({ log: `${line}\n`, stream: 'stdout' }))],
  ['collector.json', eachLine((line) => JSON.stringify({ category: 'kube-audit', properties: { log: line } }))],
  ['array.json', JSON.stringify(events)],
  ['webhook.json', JSON.stringify({ kind: 'EventList', items: events })],
])('%s reads the same', async ([name, content]) => {
  expect(await read(content, name)).toEqual({ clients, warnings: [] });
});

test('a cut line is counted, and a file with no events is refused', async () => {
  expect(await read(`${LOG}{"auditID":`)).toEqual({ clients, warnings: [expect.stringContaining('skipped 1 of')] });
  await expect(read(JSON.stringify(events[0], null, 2))).rejects.toThrow('the file has no audit events');
  await expect(read(LOG, 'plain.gz')).rejects.toThrow('as gzip: incorrect header check');
  await expect(read(gzipSync(LOG).subarray(0, 50), 'cut.gz')).rejects.toThrow('as gzip: unexpected end of file');
  await expect(readAuditLogs([folder()], () => {})).rejects.toThrow('cannot read the file');
});
