import { added, defineConversion, move, type Step } from 'crdshift';
import { expect, test } from 'vitest';
import { entriesOf } from '../remainder/support.js';
import { crdOf, integer, objectOf, struct, text } from '../support/schemas.js';
import { APPLY, describeCluster, until, useCluster } from './support.js';
import { useWebhooks } from './webhook.js';

// v1 is stored, so entries that one webhook wrote lie in etcd for the next.
describeCluster('stored entries outlive a change of webhook or CRD', () => {
  const cluster = useCluster();
  const serve = useWebhooks(cluster);

  function api(group: string) {
    const at = (version: string, rest = '') => `/apis/${group}/${version}/namespaces/default/widgets/a${rest}`;
    const crd = (v1: object, v2: object) =>
      crdOf(
        'Widget',
        { v1: { spec: struct({ a: text, ...v1 }) }, v2: { spec: struct({ a: text, ...v2 }) } },
        { group },
      );
    const send = async (...args: Parameters<typeof cluster.request>) => {
      const { code, body, text } = await cluster.request(...args);
      expect(code, text).toBeLessThan(300);
      return body;
    };
    return {
      crd,
      get: (version: string) => send('GET', at(version)),
      patch: (version: string, spec: object) => send('PATCH', at(version), { spec }),
      apply: (version: string, spec: object) =>
        send('PATCH', at(version, `?fieldManager=${version}`), objectOf('Widget', version, { spec }, group), APPLY),
      /** Starts a webhook that has `copy` of the CRD, and waits until the cluster, which has `live`, calls it. */
      deploy: async (copy: object, steps: Step[], live = copy) => {
        const webhook = await serve(defineConversion({ crd: copy }).between('v1', 'v2', ...steps), [live]);
        await until(async () => {
          await cluster.request(
            'POST',
            `${at('v2').slice(0, -2)}?dryRun=All`,
            objectOf('Widget', 'v2', { metadata: { name: 'probe' } }, group),
          );
          return (await webhook.metrics()).includes('crdshift_reviews_total{');
        });
        return webhook;
      },
    };
  }

  test.concurrent("the webhook's copy of the CRD lacks new fields", async () => {
    const { crd, deploy, apply, patch, get } = api('stale.example.com');
    const live = crd({}, { colour: text, limits: struct({ cpu: integer, memory: integer }) });
    const { logs } = await deploy(crd({}, {}), [], live);
    await apply('v2', { colour: 'red', limits: { cpu: 1, memory: 2 } });
    await apply('v1', { a: '1' });
    await patch('v1', { a: '2' });
    expect((await get('v2')).spec).toEqual({ a: '2', colour: 'red', limits: { cpu: 1, memory: 2 } });
    await apply('v2', { colour: 'red', limits: { cpu: 1 } });
    expect(logs).toContainEqual(
      expect.objectContaining({ level: 'warn', code: 'unknown-field', field: 'spec.colour' }),
    );

    await deploy(live, []);
    expect((await get('v2')).spec).toEqual({ a: '2', colour: 'red', limits: { cpu: 1 } });
  });

  test.concurrent.each([
    ['added becomes move', 'moved.example.com', 'hue', [move('spec.hue', 'spec.colour')]],
    ['a field is backported', 'backported.example.com', 'colour', []],
  ])('%s', async (_name, group, field, steps) => {
    const { crd, deploy, apply, patch, get } = api(group);
    await deploy(crd({}, { colour: text }), [added('spec.colour')]);
    await apply('v2', { a: 'a', colour: 'red' });

    await deploy(crd({ [field]: text }, { colour: text }), steps);
    expect((await get('v2')).spec).toEqual({ a: 'a', colour: 'red' });
    await patch('v1', { a: '1' });
    expect((await get('v2')).spec).toEqual({ a: '1', colour: 'red' });
    await patch('v2', { a: '2' });
    expect((await get('v1')).spec).toEqual({ a: '2', [field]: 'red' });
    expect(entriesOf(await get('v1'))).toEqual({});
    await patch('v1', { [field]: null });
    expect((await get('v2')).spec).toEqual({ a: '2' });
  });
});
