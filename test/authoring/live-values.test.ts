import { at, defineConversion } from 'crdshift';
import { expect, test } from 'vitest';
import { checkConversion } from '../../src/authoring/check/check.js';
import { hideWebhookMessage } from '../../src/authoring/live-values.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { ApiError } from '../../src/kube/status.js';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';

// Only a value that no generator makes shows these faults, so shrinking cannot replace it.
const isReal = (value: string) => value.length === 7 && value.endsWith('r2');
const refuse = (value: string) => {
  if (isReal(value)) throw new Error(`cannot read ${value}`);
  return value;
};

test.each([
  ['refuses', refuse],
  ['changes', (value: string) => (isReal(value) ? btoa(value) : value)],
])("a report shows a manifest's value that a step %s, and never a live object's", async (_name, forward) => {
  const version = { spec: struct({ token: text }) };
  const { compiled } = await prepareConversions(
    defineConversion({ crd: crdOf('Widget', { v1: version, v2: version }) }).between(
      'v1',
      'v2',
      at('spec.token', { forward, backward: (value) => value }),
    ),
  );
  const object = objectOf('Widget', 'v1', { spec: { token: 'hunter2' } });
  const reportOn = async (input: object) =>
    JSON.stringify(await checkConversion(compiled[0]!, { seed: 1, runs: 1, inputs: [{ object, ...input }] }));
  expect(await reportOn({})).toContain('hunter2');
  const live = await reportOn({ isStored: true });
  expect(live).toContain('"token":"▒"');
  expect(live).not.toMatch(/hunter2|aHVudGVyMg/);
});

test("a failed list keeps why the webhook could not be called, and not the webhook's own words", () => {
  const failed = 'conversion webhook for example.com/v1, Kind=Widget failed';
  const shown = (cause: string) =>
    hideWebhookMessage(new ApiError({ code: 500, message: `${failed}: ${cause}` }, 'GET /')).message;
  expect(shown('cannot read "hunter2"\nat spec.token')).toBe(`${failed}; \`crdshift doctor\` says why`);
  expect(shown('Post "https://a/convert": connection refused')).toContain('connection refused');
});
