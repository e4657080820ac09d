import { defineConversion, move } from 'crdshift';
import { crdOf, integer, listMap, listOf, mapOf, setOf, struct, text } from '../../support/schemas.js';

export const VERSIONS = ['v1', 'v2', 'v3'];

/** What each version can see, in v3's spelling. v3 holds everything. */
export function visibleIn(version: string) {
  const [v2, v3] = [version >= 'v2', version >= 'v3'];
  const spec = struct({
    size: integer,
    title: text,
    mode: { ...text, default: 'auto' },
    tier: v2 && text,
    zone: v3 && text,
    tls: struct({ secret: text, ca: v2 && text, cipher: v3 && text }),
    limits: v3 && struct({ cpu: integer, memory: integer }),
    retry: struct({ count: integer, backoff: v3 && integer }),
    tags: v2 && mapOf(text),
    args: listOf(text),
    hosts: v3 && setOf(text),
    ports: listMap('name', { port: integer, protocol: v2 && text, weight: v3 && integer }),
    steps: listOf(struct({ name: text, image: text, timeout: v3 && integer })),
  });
  const conditions = listMap('type', { status: text, reason: v2 && text, seen: v3 && integer });
  return { spec, status: struct({ phase: text, ready: v3 && integer, conditions }) };
}

/** v1 spells three fields differently. */
function v1Parts() {
  const { spec, status } = visibleIn('v1');
  const { title, retry: _retry, ports: _ports, ...same } = spec.properties as Record<string, object>;
  return {
    spec: struct({ ...same, label: title!, retries: integer, ports: listMap('name', { number: integer }) }),
    status,
  };
}

export function toV1({ title, retry, ports, ...spec }: any) {
  return {
    ...spec,
    label: title,
    retries: retry?.count,
    ports: ports?.map(({ name, port }: any) => ({ name, number: port })),
  };
}

export function fromV1({ label, retries, ports, ...spec }: any) {
  const retry = retries === undefined ? undefined : { count: retries };
  return { ...spec, title: label, retry, ports: ports?.map(({ name, number }: any) => ({ name, port: number })) };
}

export function twinApi(group: string, storage: string, remainder = true) {
  const gadget = crdOf('Gadget', { v1: v1Parts(), v2: visibleIn('v2'), v3: visibleIn('v3') }, { group, storage });
  const conversion = defineConversion({ crd: gadget, remainder })
    .between(
      'v1',
      'v2',
      move('spec.label', 'spec.title'),
      move('spec.retries', 'spec.retry.count'),
      move('spec.ports[].number', 'spec.ports[].port'),
    )
    .between('v2', 'v3');
  return { gadget, conversion, twin: crdOf('Twin', { v3: visibleIn('v3') }, { group }) };
}
