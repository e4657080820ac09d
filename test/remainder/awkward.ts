import { parseJson, stringifyJson, type Step } from 'crdshift';
import { flag, free, integer, listMap, listOf, mapOf, setOf, struct, text } from '../support/schemas.js';

/** The fields of `spec` in each version, and the steps between each version and the next. */
export interface Awkward {
  specs: Record<string, object>[];
  steps?: Step[];
}

type Change = (spec: any) => object;
const inSpec = (change: Change) => (object: any) =>
  object.spec ? { ...object, spec: { ...object.spec, ...change(object.spec) } } : object;
const pair = (forward: Change, backward: Change = () => ({})) => ({
  forward: inSpec(forward),
  backward: inSpec(backward),
});
const among = (...example: unknown[]) => ({ ...text, example });
const byName = (a: any, b: any) => (a.name < b.name ? -1 : 1);

const CRON = ['minute', 'hour', 'day'];
const item = { weight: integer, on: flag };
const poor = {
  a: text,
  tls: struct({ secret: text }),
  ports: listMap('name', { on: flag }),
  steps: listOf(struct({ name: text, on: flag })),
  rows: listOf(struct({ a: text, b: text })),
  atom: struct({ a: text }, { 'x-kubernetes-map-type': 'atomic' }),
  byKey: mapOf(struct({ on: flag })),
};
const rich = {
  a: text,
  b: integer,
  none: { ...text, nullable: true },
  free,
  hosts: setOf(text),
  tls: struct({ secret: text, ca: text }),
  ports: listMap('name', item),
  steps: listOf(struct({ name: text, ...item })),
  rows: listOf(struct({ a: text, b: text, n: integer })),
  atom: struct({ a: text, b: integer }, { 'x-kubernetes-map-type': 'atomic' }),
  byKey: mapOf(struct(item)),
};

export const AWKWARD: Record<string, Awkward> = {
  'fields that one version lacks, at every kind of place': { specs: [poor, rich] },

  'a string in parts, which one side refuses or respells': {
    specs: [
      { schedule: among('1 2 3', '* * *', '* 5 *') },
      { schedule: struct(Object.fromEntries(CRON.map((name) => [name, among('*', '1', '7')]))) },
    ],
    steps: [
      pair(
        ({ schedule }) => ({
          schedule:
            schedule &&
            Object.fromEntries(
              schedule.split(' ').map((part: string, index: number) => [CRON[index], part === '*' ? undefined : part]),
            ),
        }),
        ({ schedule }) => ({ schedule: schedule && CRON.map((name) => schedule[name] ?? '*').join(' ') }),
      ),
    ],
  },

  'a way back that throws': {
    specs: [{ n: among('1', '2', 'many'), b: text }, { n: among('1', '2', 'many') }],
    steps: [
      pair(
        () => ({}),
        ({ n }) => {
          if (n === 'many') throw new Error('no');
          return {};
        },
      ),
    ],
  },

  'renames and enum spellings': {
    specs: [
      { algorithm: among('rsa', 'ecdsa'), size: integer },
      { key: struct({ algorithm: among('RSA', 'ECDSA', 'Ed25519'), size: integer, policy: text }) },
    ],
    steps: [
      pair(
        ({ algorithm, size }) => ({
          key: (algorithm ?? size) === undefined ? undefined : { algorithm: algorithm?.toUpperCase(), size },
        }),
        ({ key }) => ({ algorithm: key?.algorithm?.toLowerCase(), size: key?.size }),
      ),
    ],
  },

  'durations with many spellings': {
    specs: [{ timeout: among('5m', '300s', '90s', '1500ms') }, { seconds: { ...integer, example: [1, 90, 300] } }],
    steps: [
      pair(
        ({ timeout }) => ({
          seconds:
            timeout && Math.floor(parseInt(timeout) * { m: 60, s: 1, ms: 0.001 }[timeout.replace(/\d+/, '') as 'm']),
        }),
        ({ seconds }) => ({ timeout: seconds && `${seconds}s` }),
      ),
    ],
  },

  'one item of a list': {
    specs: [{ host: struct({ name: text, on: flag }) }, { hosts: listOf(struct({ name: text, ...item })) }],
    steps: [
      pair(
        ({ host }) => ({ hosts: host && [host] }),
        ({ hosts }) => ({ host: hosts?.[0] }),
      ),
    ],
  },

  'a map as a list': {
    specs: [{ env: mapOf(text) }, { env: listMap('name', { value: text, secret: flag }) }],
    steps: [
      pair(
        ({ env }) => ({
          env:
            env &&
            Object.entries(env)
              .map(([name, value]) => ({ name, value }))
              .sort(byName),
        }),
        ({ env }) => ({ env: env && Object.fromEntries(env.map(({ name, value = '' }: any) => [name, value])) }),
      ),
    ],
  },

  'a field as an annotation': {
    specs: [{}, { policy: struct({ a: text, n: integer }) }],
    steps: [
      {
        forward(object: any) {
          const { policy, ...annotations } = object.metadata.annotations ?? {};
          const spec = policy ? { ...object.spec, policy: parseJson(policy) } : object.spec;
          return { ...object, metadata: { ...object.metadata, annotations }, spec };
        },
        backward(object: any) {
          const { a, n } = object.spec?.policy ?? {};
          const annotations = {
            ...object.metadata.annotations,
            policy: object.spec?.policy && stringifyJson({ a, n }),
          };
          return { ...object, metadata: { ...object.metadata, annotations } };
        },
      },
    ],
  },

  'a field that shows only beside another': {
    specs: [
      { on: flag, detail: text },
      { on: flag, detail: text },
    ],
    steps: [
      pair(
        () => ({}),
        ({ on, detail }) => ({ detail: on ? detail : undefined }),
      ),
    ],
  },

  'two fields that share one': {
    specs: [{ c: text }, { old: text, c: text }],
    steps: [
      pair(
        () => ({}),
        ({ old, c }) => ({ c: c ?? old }),
      ),
    ],
  },

  'a way back that can give a wrong type': {
    specs: [{ n: { ...integer, example: [1, 2] }, b: text }, { n: among('1', '2') }],
    steps: [
      pair(
        ({ n }) => ({ n: n?.toString() }),
        ({ n }) => ({ n: n === '1' ? 1 : n }),
      ),
    ],
  },

  filling: {
    specs: [{ a: text }, { a: text, mode: text }],
    steps: [pair(({ a }) => ({ a: a ?? 'filled', mode: 'auto' }))],
  },

  filtering: {
    specs: [
      { ports: poor.ports, steps: poor.steps },
      { ports: rich.ports, steps: rich.steps },
    ],
    steps: [
      pair(
        () => ({}),
        ({ ports, steps }) => ({
          ports: ports?.filter((port: any) => port.on !== false),
          steps: steps?.filter((step: any) => step.on !== false),
        }),
      ),
    ],
  },

  sorting: {
    specs: [
      { ports: poor.ports, steps: poor.steps, hosts: setOf(text) },
      { ports: rich.ports, steps: rich.steps, hosts: setOf(text) },
    ],
    steps: [
      pair(
        () => ({}),
        ({ ports, steps, hosts }) => ({
          ports: ports?.toSorted(byName),
          steps: steps?.toSorted(byName),
          hosts: hosts?.toSorted(),
        }),
      ),
    ],
  },

  'differing defaults': {
    specs: [
      {
        a: { ...text, default: 'x' },
        old: { ...integer, default: 1 },
        steps: listOf(struct({ name: text, on: { ...flag, default: true } })),
      },
      {
        a: { ...text, default: 'y' },
        nested: struct({ n: { ...integer, default: 2 } }, { default: {} }),
        steps: listOf(struct({ name: text, on: flag, weight: { ...integer, default: 1 } })),
      },
    ],
  },

  'steps that are not inverses': {
    specs: [
      { a: text, b: text, on: flag },
      { a: text, b: text, on: flag },
    ],
    steps: [
      pair(
        ({ a, b, on }) => ({ a: b, b: a, on: on === undefined ? on : !on }),
        ({ a }) => ({ a: a && `${a}!` }),
      ),
    ],
  },

  'three versions, and a struct that dissolves': {
    specs: [
      { retries: integer, old: text },
      { retry: struct({ count: integer }), ports: poor.ports },
      { retry: struct({ count: integer, backoff: integer }), ports: rich.ports, old: text },
    ],
    steps: [
      pair(
        ({ retries }) => ({ retry: retries === undefined ? undefined : { count: retries } }),
        ({ retry }) => ({ retries: retry?.count }),
      ),
    ],
  },

  'rich, poor, rich and poorer': { specs: [rich, poor, { ...rich, c: text }, { b: integer }] },
};
