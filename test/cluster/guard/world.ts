// A Widget CRD with its own webhook and guard. v1 is poor, and v2 is rich.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { defineConversion, duration, move } from 'crdshift';
import { expect } from 'vitest';
import { RemainderAnnotations } from '../../../src/remainder/annotations.js';
import { crdOf, integer, listMap, listOf, mapOf, struct, text } from '../../support/schemas.js';
import { startWebhook } from '../../support/server.js';
import { APPLY, until, type Cluster } from '../support.js';
import { registerGuard } from '../webhook.js';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const immutable = { ...text, 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'is immutable' }] };
const withinMax = { rule: '!has(self.max) || !has(self.size) || self.size <= self.max', message: 'size is over max' };

function partsOf(isRich: boolean) {
  const fields = {
    size: integer,
    class: isRich ? immutable : text,
    timeout: isRich && text,
    seconds: !isRich && integer,
    algorithm: isRich ? { ...text, enum: ['rsa'] } : text,
    tier: isRich && { ...text, enum: ['gold', 'silver'] },
    zone: isRich && immutable,
    max: isRich && integer,
    note: isRich && text,
    legacy: !isRich && text,
    tags: isRich && mapOf(text),
    ports: listMap('name', { port: integer, weight: isRich && integer }),
    routes: listOf(struct({ host: text, path: text, rewrite: isRich && text })),
  };
  return {
    spec: struct(fields, isRich ? { 'x-kubernetes-validations': [withinMax] } : {}),
    status: struct({ phase: text, ready: isRich && integer, conditions: listMap('type', { reason: isRich && text }) }),
  };
}

export const VISIBLE = { size: 2, class: 'a', ports: [{ name: 'web', port: 80 }] };
export const RICH = {
  size: 1,
  class: 'a',
  tier: 'gold',
  zone: 'z1',
  max: 5,
  ports: [{ name: 'web', port: 80, weight: 7 }],
};
/** The hidden fields of a seeded object, each with its owners. */
export const SEEDED = {
  tier: 'gold app',
  zone: 'z1 app',
  max: '5 app',
  weight: '7 app',
  ready: '3 ctl',
  reason: 'Fine ctl',
};

export const withoutAnnotations = (object) => ({ ...object, metadata: { ...object.metadata, annotations: undefined } });
export const exported = ({ metadata: { name, annotations }, ...rest }: any) => ({
  ...rest,
  metadata: { name, annotations },
});

export interface WorldOptions {
  scope?: string;
  onInvalid?: 'refuse';
  adopt?: { annotation: string; version: string };
  versions?: Record<string, Record<string, object>>;
  steps?: any[];
}

export type World = Awaited<ReturnType<typeof startWorld>>;
let serial = 0;

export async function startWorld(cluster: Cluster, storage: string, options: WorldOptions = {}) {
  const { scope = 'Namespaced', onInvalid, adopt, versions = { v1: partsOf(false), v2: partsOf(true) } } = options;
  const { steps = [move('spec.timeout', 'spec.seconds', duration('s'))] } = options;
  const group = `w${serial++}.example.com`;
  const crd = crdOf('Widget', versions, { group, storage });
  crd.spec.scope = scope;
  const webhook = await startWebhook(defineConversion({ crd, onInvalid, adopt }).between('v2', 'v1', ...steps));
  const relay = await startRelay(webhook.port);
  const reachable = { ...webhook, url: `https://127.0.0.1:${relay.port}/convert` };
  await cluster.installCrd(crd, reachable);
  await registerGuard(cluster, crd, reachable, adopt && [adopt.annotation]);

  const { request } = cluster;
  const url = (version: string, name = '', namespace = 'default') =>
    `/apis/${group}/${version}${scope === 'Cluster' ? '' : `/namespaces/${namespace}`}/widgets${name && `/${name}`}`;
  const urlOf = (object) => url(object.apiVersion.split('/')[1], object.metadata.name);
  const doc = (version: string, name: string, spec?: object, metadata = {}) =>
    ({ apiVersion: `${group}/${version}`, kind: 'Widget', metadata: { name, ...metadata }, spec }) as any;
  const get = async (version: string, name: string) => (await request('GET', url(version, name))).body;
  const put = (object, rest = '?fieldManager=writer') => request('PUT', urlOf(object) + rest, object);
  const patch = (version: string, name: string, body: object, rest = '?fieldManager=writer') =>
    request('PATCH', url(version, name) + rest, body);
  const apply = (object, manager: string, subresource = '', force = false) =>
    request('PATCH', `${urlOf(object)}${subresource}?fieldManager=${manager}&force=${force}`, object, APPLY);
  const keyOf = (name: string, version = 'v2') => new RemainderAnnotations(group, 'Widget').prefix(version) + name;

  /** An object whose hidden spec `app` owns, and whose hidden status `ctl` does. Returns it as v1. */
  async function seed(name: string) {
    const status = { phase: 'Up', ready: 3, conditions: [{ type: 'Ready', reason: 'Fine' }] };
    expect((await apply(doc('v2', name, RICH), 'app')).code).toBe(201);
    expect((await apply({ ...doc('v2', name), status }, 'ctl', '/status')).code).toBe(200);
    return get('v1', name);
  }

  async function hidden(name: string) {
    const { spec = {}, status = {}, metadata } = await get('v2', name);
    const { tier, zone, max, ports } = spec;
    const values = {
      tier,
      zone,
      max,
      weight: ports?.[0]?.weight,
      ready: status.ready,
      reason: status.conditions?.[0]?.reason,
    };
    const ownersOf = (field: string) =>
      (metadata.managedFields ?? [])
        .filter(({ fieldsV1 }) => new RegExp(`[:./]${field}(-\\w+)?"`).test(JSON.stringify(fieldsV1)))
        .map(({ manager }) => manager);
    const present = Object.entries(values).filter(([, value]) => value !== undefined);
    return Object.fromEntries(present.map(([field, value]) => [field, [value, ...ownersOf(field)].join(' ')]));
  }

  /** Headers that act as a new user who may do just this to Widgets. */
  async function userWho(...verbs: string[]) {
    const name = `user${serial++}`;
    const rules = [{ apiGroups: [group], resources: ['widgets'], verbs: ['list', ...verbs] }];
    await request('POST', `${RBAC}/clusterroles`, { metadata: { name }, rules });
    const binding = { metadata: { name }, roleRef: { kind: 'ClusterRole', name }, subjects: [{ kind: 'User', name }] };
    await request('POST', `${RBAC}/clusterrolebindings`, binding);
    const headers = { 'impersonate-user': name };
    await until(async () => (await request('GET', url(storage), undefined, undefined, headers)).code !== 403);
    return headers;
  }

  async function close() {
    relay.close();
    await webhook.close();
  }
  return {
    group,
    crd,
    webhook,
    reachable,
    relay,
    url,
    doc,
    get,
    put,
    patch,
    apply,
    keyOf,
    seed,
    hidden,
    userWho,
    close,
  };
}

/** Stands between the apiserver and the webhook, so that the pods can be down or hang. */
async function startRelay(port: number) {
  let state = 'up';
  const sockets = new Set<Socket>();
  const track = (socket: Socket) => (sockets.add(socket.on('error', () => {})), socket);
  const server = createServer({ noDelay: true }, (socket) => {
    track(socket);
    if (state === 'up') socket.pipe(track(connect({ port, host: '127.0.0.1', noDelay: true }))).pipe(socket);
    if (state === 'down') socket.destroy();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const become = (next: 'up' | 'down' | 'hanging') => {
    state = next;
    for (const socket of sockets) socket.destroy();
  };
  return { port: (server.address() as AddressInfo).port, become, close: () => (become('down'), server.close()) };
}
