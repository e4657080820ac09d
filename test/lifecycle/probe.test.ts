import { expect, test } from 'vitest';
import { ApiError } from '../../src/kube/status.js';
import { WebhookProbe } from '../../src/lifecycle/job/probe.js';
import { pointingAt, widget, widgetCrd } from '../cluster/widgets.js';

test('a dry run that admission denies is passed over, and one that meets a busy apiserver is not', async () => {
  const crd: any = widgetCrd('example.com', ['v1', 'v2'], pointingAt({ url: 'https://127.0.0.1:1' }));
  const roundTrip = (code: number) => {
    const client: any = { patch: () => Promise.reject(new ApiError({ code }, 'PATCH')) };
    return new WebhookProbe(client, crd).roundTrip(widget('example.com', 'v2', 'a') as any, 'v2');
  };
  expect(await roundTrip(422)).toBeUndefined();
  for (const code of [429, 503]) await expect(roundTrip(code)).rejects.toThrow(`HTTP ${code}`);
});
