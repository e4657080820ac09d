import { expect, it } from 'vitest';
import { rewrite } from '../../src/lifecycle/job/rewrite.js';
import { gadgetCrd } from './gadgets.js';

const entry = (version: string, fieldsV1: any = { 'f:spec': {} }) => ({ apiVersion: `g.io/${version}`, fieldsV1 });
const [old, moved] = [[entry('v1')], [entry('v3')]];

/** The cluster tests have no apiserver from 1.37, so its answers are given here. Returns what each patch was. */
async function patches(answers: object[][], change: object = { managedFields: moved }, managedFields = old) {
  const sent: string[] = [];
  const patch = (_path: string, _type: string, _body: object, { query }: any) =>
    Promise.resolve({ metadata: { managedFields: answers[sent.push(query.dryRun ? 'dry run' : 'write') - 1] } });
  const job: any = { client: { patch }, pace: () => {}, patience: 0 };
  const item = { metadata: { name: 'a', resourceVersion: '1', managedFields } };
  await rewrite(job, gadgetCrd('g.io', 'v2') as any, item, { through: 'v2', change });
  return sent;
}

it('refuses a patch after which the old managedFields would stay', async () => {
  await expect(patches([old])).rejects.toThrow('would not update its managedFields: it does not convert to v3');
});

it('writes the managedFields again if the old ones stayed after a good dry run', async () => {
  expect(await patches([moved, old, moved])).toEqual(['dry run', 'write', 'write']);
  await expect(patches([moved, old, old])).rejects.toThrow('did not update its managedFields');
});

it('does not take the end of the last owner for an erasure', async () => {
  expect(await patches([[], []], { managedFields: [{}] })).toEqual(['dry run', 'write']);
  const annotator = [entry('v2', { 'f:metadata': { 'f:annotations': { 'f:x': {} } } })];
  expect(await patches([[], []], { annotations: { x: null } }, annotator)).toEqual(['dry run', 'write']);
});
