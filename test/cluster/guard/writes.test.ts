import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringifyJson } from '../../../src/json/text.js';
import { pack } from '../../../src/remainder/packing.js';
import { MERGE, RELEASE, useCluster } from '../support.js';
import { exported, RICH, SEEDED, startWorld, VISIBLE, withoutAnnotations, type World } from './world.js';

const { ready, reason, ...HIDDEN_SPEC } = SEEDED;
const noise = () => randomBytes(300_000).toString('base64');

describe.skipIf(RELEASE < 30)('the guard (from 1.30)', () => {
  const cluster = useCluster();
  const { request } = cluster;
  const kubectl = (verb: string, object: object) =>
    cluster.kubectl(verb, '--validate=false', '-f', '-', { input: stringifyJson(object) });

  describe.each(['v2', 'v1'])('with %s stored', (storage) => {
    let w: World;
    let count = 0;
    beforeAll(async () => void (w = await startWorld(cluster, storage)));
    afterAll(() => w.close());

    /** A test on a seeded object, which it gets as v1. */
    const seeded = (title: string, body: (name: string, object: any) => Promise<void>) =>
      test(title, async () => {
        const name = `o${count++}`;
        await body(name, await w.seed(name));
      });
    const forge = (name: string, entries: Record<string, string | null>, spec?: object) => {
      const annotations = Object.fromEntries(Object.entries(entries).map(([path, text]) => [w.keyOf(path), text]));
      return w.patch('v1', name, { metadata: { annotations }, spec });
    };
    const KEPT = { code: 200, warning: expect.stringContaining('crdshift kept fields that v1 cannot show') };
    const refused = (text: RegExp) => ({ code: 422, text: expect.stringMatching(text) });

    describe('keeps hidden fields and their owners', () => {
      seeded('under kubectl replace', async (name) => {
        const { code, stderr } = await kubectl('replace', w.doc('v1', name, VISIBLE));
        expect([code, stderr]).toEqual([0, expect.stringMatching(/^Warning: crdshift kept fields .*spec\.max/)]);
        expect(await w.hidden(name)).toEqual(SEEDED);
        expect((await w.get('v2', name)).spec.size).toBe(2);

        const { tier: _omitted, ...rest } = RICH;
        await w.apply(w.doc('v2', name, rest), 'app', '', true);
        expect(await w.hidden(name)).toEqual({ ...SEEDED, tier: undefined });
      });

      seeded("under a patch that drops the annotations, also in an applier's name", async (name) => {
        for (const manager of ['writer', 'app']) {
          const reply = await w.patch('v1', name, { metadata: { annotations: null } }, `?fieldManager=${manager}`);
          expect(reply).toMatchObject(KEPT);
          expect(await w.hidden(name)).toEqual(SEEDED);
        }
      });

      seeded('that are packed', async (name) => {
        await w.patch('v2', name, { spec: { note: 'x'.repeat(300_000) } });
        expect(await w.put(withoutAnnotations(await w.get('v1', name)))).toMatchObject(KEPT);
        expect([(await w.get('v2', name)).spec.note.length, await w.hidden(name)]).toEqual([300_000, SEEDED]);
      });

      // This shows that the apiserver can afford the webhooks' conditions, whichever version is stored.
      test.runIf(storage === 'v2')('that fill the annotations', async () => {
        const name = 'full';
        await w.seed(name);
        const tags = Object.fromEntries(Array.from({ length: 3500 }, (_, index) => [`k${index}`, 'v']));
        await w.patch('v2', name, { spec: { tags } });
        expect(Object.keys((await w.get('v1', name)).metadata.annotations).length).toBeGreaterThan(3500);
        expect((await w.patch('v1', name, { spec: { size: 2 } })).code).toBe(200);
        expect((await w.patch('v1', name, { metadata: { annotations: null } })).code).toBe(200);
        expect((await w.get('v2', name)).spec.tags).toEqual(tags);
        await request('DELETE', w.url('v2', name));
      });

      seeded('from a controller that overwrites annotations on every pass, with no loop', async (name) => {
        const versions = new Set();
        for (let pass = 0; pass < 2; pass++) {
          const object = await w.get('v1', name);
          // The times in managedFields are whole seconds.
          await sleep(1100);
          const { body } = await w.put({ ...object, metadata: { ...object.metadata, annotations: { mine: 'x' } } });
          versions.add(body.metadata.resourceVersion);
        }
        expect([versions.size, await w.hidden(name)]).toEqual([1, SEEDED]);
      });

      seeded('in the answer to a dry run', async (_name, object) => {
        const { body } = await w.put(withoutAnnotations(object), '?dryRun=All');
        expect(body.metadata.annotations).toEqual(object.metadata.annotations);
      });

      seeded('that only the poor version has', async (name) => {
        await w.patch('v1', name, { spec: { legacy: 'old' } });
        await w.put(withoutAnnotations(await w.get('v2', name)));
        expect((await w.get('v1', name)).spec.legacy).toBe('old');
      });

      seeded('under a PUT to /status without annotations', async (name, object) => {
        const reply = await w.put(
          { ...withoutAnnotations(object), status: { ...object.status, phase: 'Down' } },
          '/status',
        );
        expect([reply.body.status.phase, await w.hidden(name)]).toEqual(['Down', SEEDED]);
      });

      seeded('over an unreadable or mistyped entry', async (name) => {
        expect(await forge(name, { 'spec.tier': 'oops', 'spec.max': '{"value":"five"}' })).toMatchObject(KEPT);
        expect(await w.hidden(name)).toEqual(SEEDED);
      });

      seeded("from someone who only takes retire's name", async (name) => {
        const drop = (headers?) =>
          request(
            'PATCH',
            `${w.url('v1', name)}?fieldManager=crdshift`,
            { metadata: { annotations: null } },
            MERGE,
            headers,
          );
        expect(await drop(await w.userWho('patch'))).toMatchObject(KEPT);
        expect(await w.hidden(name)).toEqual(SEEDED);
        await drop();
        expect(await w.hidden(name)).toEqual({});
      });

      seeded('exactly', async (name) => {
        await w.patch('v2', name, { spec: { max: 2n ** 63n - 1n } });
        await w.put({ ...withoutAnnotations(await w.get('v1', name)), spec: { ...VISIBLE, size: 2n ** 53n + 1n } });
        expect((await w.get('v2', name)).spec).toMatchObject({ max: 2n ** 63n - 1n, size: 2n ** 53n + 1n });
      });

      test('of a cluster-scoped kind', async ({ onTestFinished }) => {
        const other = await startWorld(cluster, storage, { scope: 'Cluster' });
        onTestFinished(() => other.close());
        const object = await other.seed('a');
        expect(await other.put(withoutAnnotations(object))).toMatchObject(KEPT);
        expect(await other.hidden('a')).toEqual(SEEDED);
        const copy = { ...exported(object), metadata: { ...exported(object).metadata, name: 'b' } };
        expect((await request('POST', other.url('v1'), copy)).code).toBe(201);
      });
    });

    describe('lets hidden fields go', () => {
      seeded('with their list item, for good', async (name, object) => {
        await w.put({ ...withoutAnnotations(object), spec: { size: 2, class: 'a' } });
        await w.patch('v1', name, { spec: VISIBLE });
        expect(await w.hidden(name)).toEqual({ ...SEEDED, weight: undefined });
      });

      seeded('when their applier moves to the poor version', async (name) => {
        expect((await w.apply(w.doc('v1', name, VISIBLE), 'app')).code).toBe(200);
        expect(await w.hidden(name)).toEqual({ ready, reason });
      });

      seeded('but not when it applies nothing at all there', async (name) => {
        await w.apply(w.doc('v1', name, { size: 1, class: 'a', ports: VISIBLE.ports }), 'other');
        expect(await w.apply(w.doc('v1', name), 'app')).toMatchObject(KEPT);
        expect(await w.hidden(name)).toEqual(SEEDED);
      });

      seeded('when an applier omits an entry that it applied', async (name) => {
        const annotations = { [w.keyOf('spec.note')]: '{"value":"mine"}' };
        await w.apply(w.doc('v1', name, { algorithm: 'rsa' }, { annotations }), 'other');
        expect((await w.get('v2', name)).spec.note).toBe('mine');
        await w.apply(w.doc('v1', name, { algorithm: 'rsa' }), 'other');
        expect([(await w.get('v2', name)).spec.note, await w.hidden(name)]).toEqual([undefined, SEEDED]);
      });
    });

    describe('judges an entry', () => {
      seeded('with a valid value, which is set', async (name) => {
        const reply = await forge(name, { 'spec.tier': '{"value":"silver"}' });
        expect(reply).toMatchObject({
          code: 200,
          warning: expect.stringMatching(/annotations set fields .*spec\.tier/),
        });
        expect((await w.get('v2', name)).spec.tier).toBe('silver');
      });

      seeded('that breaks an enum, a rule or immutability', async (name) => {
        expect(await forge(name, { 'spec.tier': '{"value":"bronze"}' })).toMatchObject(
          refused(/spec.tier in v2: must be/),
        );
        expect(await forge(name, { 'spec.zone': '{"value":"z2"}' })).toMatchObject(
          refused(/spec.zone in v2: is immutable/),
        );
        expect(await forge(name, { 'spec.max': '{"value":0}' })).toMatchObject(
          refused(/size is over max.*forged-entry/),
        );
        const besideBrokenEnum = await forge(name, { 'spec.max': '{"value":0}' }, { algorithm: 'dsa' });
        expect(besideBrokenEnum).toMatchObject(refused(/size is over max/));
        const annotations = { [w.keyOf('spec.tier')]: '{"value":"bronze"}' };
        const created = await request('POST', w.url('v1'), w.doc('v1', `${name}-new`, VISIBLE, { annotations }));
        expect(created).toMatchObject(refused(/spec.tier in v2/));
        expect(await w.hidden(name)).toEqual(SEEDED);
      });

      seeded('for the status, however it is sent', async (name) => {
        const entry = '{"value":99}';
        const packed = pack(new Map([['status.ready', entry]])).get('packed-0')!;
        for (const send of [
          () => forge(name, { 'status.ready': entry }),
          () => forge(name, { 'status.ready': null, 'packed-0': packed }),
          () =>
            w.apply(
              w.doc('v1', name, undefined, { annotations: { [w.keyOf('status.ready')]: entry } }),
              'other',
              '',
              true,
            ),
        ]) {
          expect(await send()).toMatchObject({ code: 200, warning: expect.stringContaining('ignored annotations') });
          expect(await w.hidden(name)).toEqual(SEEDED);
        }
      });

      seeded('in an old export, and then its absence', async (name, object) => {
        await w.patch('v2', name, { spec: { tier: 'silver' } });
        await w.patch('v2', name, { status: { ready: 4 } }, '/status?fieldManager=ctl');
        const values = async () => {
          const { spec, status } = await w.get('v2', name);
          return [spec.tier, spec.zone, status.ready];
        };
        expect((await kubectl('apply', exported(object))).code).toBe(0);
        expect(await values()).toEqual(['gold', 'z1', 4]);
        expect((await kubectl('apply', w.doc('v1', name, VISIBLE))).stderr).toContain('crdshift kept fields');
        expect(await values()).toEqual(['gold', 'z1', 4]);
      });

      seeded('in a restore', async (name, object) => {
        await request('DELETE', w.url('v2', name));
        const { body } = await request('POST', w.url('v1'), exported(object));
        expect((await w.put({ ...body, status: object.status }, '/status')).code).toBe(200);
        expect(Object.keys(await w.hidden(name))).toEqual(Object.keys(storage === 'v1' ? SEEDED : HIDDEN_SPEC));
      });

      seeded('in a copy by someone who may not update /status', async (name, object) => {
        await request('DELETE', w.url('v2', name));
        const { body } = await request('POST', w.url('v1'), exported(object), undefined, await w.userWho('create'));
        await w.put({ ...body, status: object.status }, '/status');
        expect(Object.keys(await w.hidden(name))).toEqual(Object.keys(HIDDEN_SPEC));
      });
    });

    describe('judges plain fields', () => {
      seeded('that would take a version down', async (name) => {
        expect(await w.patch('v2', name, { spec: { timeout: 'soon' } })).toMatchObject(
          refused(/spec.timeout.*unconvertible/),
        );
        expect(await w.patch('v2', name, { spec: { note: noise() } })).toMatchObject(
          refused(/spec.note.*remainder-too-large/),
        );
        const status = { conditions: [{ type: 'Ready', reason: noise() }] };
        expect(await w.patch('v2', name, { status }, '/status')).toMatchObject(refused(/remainder-too-large/));
        expect((await request('GET', w.url('v1'))).code).toBe(200);
      });

      const INVALID_IN_V2: [object, RegExp][] = [
        [{ algorithm: 'dsa' }, /spec.algorithm in v2: must be/],
        [{ size: 9 }, /spec in v2: size is over max/],
        [{ class: 'b' }, /spec.class in v2: is immutable/],
      ];

      seeded('that another version forbids, with a warning for the write that does it', async (name) => {
        for (const [spec, text] of INVALID_IN_V2) {
          expect(await w.patch('v1', name, { spec })).toMatchObject({
            code: 200,
            warning: expect.stringMatching(text),
          });
          expect(
            await w.patch('v1', name, { metadata: { labels: { a: randomBytes(4).toString('hex') } } }),
          ).toMatchObject({ code: 200, warning: '' });
        }
      });

      test("that another version forbids, with a refusal under onInvalid: 'refuse'", async ({ onTestFinished }) => {
        const strict = await startWorld(cluster, storage, { onInvalid: 'refuse' });
        onTestFinished(() => strict.close());
        await strict.seed('a');
        for (const [spec, text] of INVALID_IN_V2)
          expect(await strict.patch('v1', 'a', { spec })).toMatchObject(refused(text));
        expect((await strict.patch('v1', 'a', { spec: { size: 2 } })).code).toBe(200);
      });
    });

    describe('makes no guess about an unnamed item', () => {
      const routes = [
        { host: 'a', path: '/a', rewrite: 'A' },
        { host: 'b', path: '/b', rewrite: 'B' },
        { host: 'c', path: '/c' },
      ];
      const shown = routes.map(({ host, path }) => ({ host, path }));

      seeded('that may have been edited or replaced', async (name) => {
        await w.patch('v2', name, { spec: { routes } });
        const doubtful = { routes: [{ host: 'x', path: '/x' }, shown[2]] };
        const denial = refused(/would lose spec.routes\[\].rewrite; write through v2.*two writes.*identify/);
        expect(await w.patch('v1', name, { spec: doubtful })).toMatchObject(denial);
        expect(await w.patch('v1', name, { spec: doubtful, metadata: { annotations: null } })).toMatchObject(denial);
        expect(await w.apply(w.doc('v1', name, doubtful), 'other', '', true)).toMatchObject(denial);

        await w.patch('v1', name, { spec: { routes: shown.slice(1) } });
        await w.patch('v1', name, { spec: doubtful });
        expect((await w.get('v2', name)).spec.routes).toEqual([{ host: 'x', path: '/x', rewrite: 'B' }, shown[2]]);
      });
    });
  });
});
