import { expect, it } from 'vitest';
import { probeAll } from '../../src/cli/hook/probe.js';
import { ApiError } from '../../src/kube/status.js';
import { widgetCrd } from '../cluster/widgets.js';

// A real apiserver cannot be made to give these answers on demand.
it.each([429, 503, 504])("a hook does not take the apiserver's %i for an answer of the webhook", async (code) => {
  const refusal = new ApiError({ code, message: 'try again later' }, 'a dry run');
  const refuse = () => Promise.reject(refusal);
  const client: any = { list: () => [{ metadata: { name: 'a' } }], patch: refuse, create: refuse };
  const crdWith = (...versions: string[]): any => widgetCrd('example.com', versions);
  await expect(probeAll(client, crdWith('v1', 'v2'), 'hooks', false)).rejects.toBe(refusal);
  await expect(probeAll(client, crdWith('v1'), 'hooks', true)).rejects.toBe(refusal);
});
