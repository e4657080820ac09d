import { defineConversion, duration, move } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { mutate } from '../../src/guard/mutate.js';
import { entriesOf, widget } from '../remainder/support.js';
import { crdOf, integer, listMap, listOf, struct, text } from '../support/schemas.js';
import { guardOf } from './support.js';

describe.each(['v1', 'v3'])('a replace that drops every entry, with %s stored', (storage) => {
  const rich = {
    seconds: integer,
    tier: { ...text, default: 'standard' },
    policy: { ...struct({ mode: text }), default: { mode: 'safe' } },
    rules: listOf(struct({ cidr: text, port: integer })),
    users: listMap('name', {}),
  };
  const crd = crdOf('Widget', {
    v1: { spec: struct({ timeout: text, rules: listOf(struct({ cidr: text })) }) },
    v2: { spec: struct(rich) },
    v3: { spec: struct({ ...rich, zone: { ...text, default: 'a' } }) },
  });
  for (const version of crd.spec.versions as any[]) version.storage = version.name === storage;
  const conversion = defineConversion({ crd })
    .between('v1', 'v2', move('spec.timeout', 'spec.seconds', duration('s')))
    .between('v2', 'v3');
  const { kind, convert } = guardOf(conversion, crd);

  /** Writes the spec through one version, and replaces the object through another with what that one shows. */
  function warningsOf(first: string, spec: object, second: string) {
    const oldObject = convert(convert(kind.withDefaults(widget(first, spec)), storage), second);
    const object = widget(second, oldObject.spec);
    const { metadata, warnings } = mutate(kind, { object, oldObject, isStatus: false, fieldManager: undefined });
    expect(entriesOf({ metadata })).not.toEqual({});
    expect(metadata?.annotations).toEqual(oldObject.metadata.annotations);
    return warnings;
  }

  test('is not warned of defaults', () => {
    expect(warningsOf('v3', { seconds: 60 }, 'v1')).toEqual([]);
  });

  test('is not warned of a spelling', () => {
    expect(warningsOf('v1', { timeout: '1m' }, 'v3')).toEqual([]);
  });

  test.each([
    [{ tier: 'gold' }, 'spec.tier'],
    [{ policy: { mode: 'fast' } }, 'spec.policy.mode'],
    [{ rules: [{ cidr: 'a', port: 1 }] }, 'spec.rules[].port'],
    [{ users: [{ name: 'a' }] }, 'spec.users[]'],
  ])('is told of the hidden field of %j, and of no other', (spec, field) => {
    expect(warningsOf('v3', spec, 'v1')).toEqual([`crdshift kept fields that v1 cannot show: ${field}`]);
  });
});
