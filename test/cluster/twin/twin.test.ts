import { parseJson, stringifyJson } from 'crdshift';
import { expect, test } from 'vitest';
import { SCALE, SEED } from '../../support/property.js';
import { Random } from '../../support/random.js';
import { APPLY, describeCluster, useCluster } from '../support.js';
import { registerGuard, useWebhooks } from '../webhook.js';
import { fromV1, toV1, twinApi, VERSIONS, visibleIn } from './api.js';
import { beyond, factsOf, knownLimit, type Side } from './compare.js';
import { edit, make, mergePatch } from './edits.js';

const OPERATIONS = Math.ceil(60 * SCALE);

// The same random requests go to a converted CRD, through any version, and to its twin, which has only the richest.
// Half of the updates drop all annotations.
describeCluster('a converted CRD behaves as its single-version twin', () => {
  const cluster = useCluster();
  const serve = useWebhooks(cluster);

  async function run(group: string, storage: string, operations: number, { remainder = true, guard = true } = {}) {
    const { gadget, twin, conversion } = twinApi(group, storage, remainder);
    const [webhook] = await Promise.all([serve(conversion, [gadget]), cluster.installCrd(twin)]);
    if (guard) await registerGuard(cluster, gadget, webhook);
    const random = new Random(SEED + VERSIONS.indexOf(storage));
    const report = { operations: 0, accepted: 0, limits: {} as Record<string, number>, divergences: [] as string[] };
    const at = (kind: string, version: string) => `/apis/${group}/${version}/namespaces/default/${kind.toLowerCase()}s`;

    /** One random request, ready to be sent to either CRD. */
    function nextOperation(name: string, isFirst: boolean, homes: Record<string, string>) {
      const verb = random.pick(isFirst ? ['create', 'apply'] : ['apply', 'apply', 'apply', 'put', 'patch']);
      const part = !isFirst && random.chance(0.3) ? 'status' : 'spec';
      const applier = random.pick(Object.keys(homes));
      if (random.chance(0.05)) homes[applier] = random.pick(VERSIONS);
      const version = verb === 'apply' ? homes[applier]! : random.pick(VERSIONS);
      const manager = verb === 'apply' ? applier : `edit-${version}`;
      const schema = visibleIn(version)[part];
      const [document, force] = [make(random, schema), random.chance(0.7)];
      // Through a poor version, an apply keeps the hidden fields of an atomic list, where the twin's would not.
      if (verb === 'apply') delete document.steps;
      const dropsAnnotations = remainder && random.chance(0.5);
      const edits = random
        .some(Object.entries(schema.properties), 0.35)
        .map(([key, field]) => [key, edit(random, field)] as const);

      async function send(kind: string, through: string) {
        const spelled = (object: any) =>
          parseJson(stringifyJson(through === 'v1' && object.spec ? { ...object, spec: toV1(object.spec) } : object));
        const manifest = spelled({ apiVersion: `${group}/${through}`, kind, metadata: { name }, [part]: document });
        const self = `${at(kind, through)}/${name}`;
        const target = `${self}${part === 'status' ? '/status' : ''}?fieldManager=${manager}`;
        if (verb === 'create') return cluster.request('POST', `${at(kind, through)}?fieldManager=${manager}`, manifest);
        if (verb === 'apply') return cluster.request('PATCH', `${target}&force=${force}`, manifest, APPLY);

        const { body: old } = await cluster.request('GET', self);
        const next = { ...old, spec: through === 'v1' && old.spec ? fromV1(old.spec) : old.spec };
        if (dropsAnnotations) next.metadata = { ...next.metadata, annotations: undefined };
        for (const [key, change] of edits) next[part] = { ...next[part], [key]: change(next[part]?.[key]) };
        // v1 has no `retry` to delete, only its count.
        const backoff = version === 'v1' && old.spec?.retry?.backoff;
        if (backoff) next.spec = { ...next.spec, retry: { ...next.spec.retry, backoff } };
        return verb === 'put'
          ? cluster.request('PUT', target, spelled(next))
          : cluster.request('PATCH', target, mergePatch(old, spelled(next)));
      }

      async function perform(kind: string, through: string): Promise<Side> {
        const { code, body } = await send(kind, through);
        const rich = await cluster.request('GET', `${at(kind, 'v3')}/${name}`);
        return { code, message: body.message ?? '', facts: factsOf(rich.body) };
      }
      const label = `${verb} ${part} through ${version} by ${manager} (force ${force}) ${/create|apply/.test(verb) ? stringifyJson(document) : ''}`;
      return { part, version, manager, label, perform };
    }

    /** One object's life, which the first difference ends. */
    async function live(name: string) {
      const homes = { m1: random.pick(VERSIONS), m2: random.pick(VERSIONS), m3: 'v3' };
      const [buried, statusVersions, history] = [new Set<string>(), new Map<string, string>(), [] as string[]];
      let before: string[] = [];
      while (history.length < 30 && report.operations < operations) {
        const { part, version, manager, label, perform } = nextOperation(name, history.length === 0, homes);
        const [converted, single] = await Promise.all([perform('Gadget', version), perform('Twin', 'v3')]);
        history.push(label);
        report.operations++;
        const movedDown = part === 'status' && (statusVersions.get(manager) ?? '') > version;
        const [extra, missing] = [beyond(converted, single), beyond(single, converted)];
        if (converted.code !== single.code || extra.length || missing.length) {
          const limit = knownLimit(converted, single, {
            version,
            storage,
            buried,
            movedDown,
            isApply: label.startsWith('apply'),
          });
          if (limit) report.limits[limit] = (report.limits[limit] ?? 0) + 1;
          else
            report.divergences.push(
              [
                ...history,
                `${converted.code} ${converted.message}`,
                `${single.code} ${single.message}`,
                stringifyJson({ extra, missing }),
              ].join('\n'),
            );
          return;
        }
        if (single.code >= 300) continue;
        report.accepted++;
        if (part === 'status') statusVersions.set(manager, version);
        if (version === 'v3') buried.clear();
        else if (part === 'status') for (const fact of before) if (!single.facts.includes(fact)) buried.add(fact);
        before = single.facts;
      }
    }

    while (report.operations < operations) await live(`o${report.operations}`);
    return report;
  }

  test.concurrent.each(VERSIONS)('with %s stored', { timeout: 400_000 * SCALE }, async (storage) => {
    const { divergences, ...report } = await run(`${storage}.example.com`, storage, OPERATIONS);
    if (SCALE > 1) console.log(storage, report);
    expect(divergences.join('\n\n')).toBe('');
    expect(report.accepted).toBeGreaterThan(OPERATIONS / 2);
  });

  test.concurrent.each(['remainder', 'guard'])('but not without the %s', async (part) => {
    const { divergences } = await run(`no-${part}.example.com`, 'v3', 30, { [part]: false });
    expect(divergences).not.toEqual([]);
  });
});
