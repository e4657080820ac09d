import { defineConversion } from 'crdshift';
import { crdOf, free, integer, objectOf, struct, text } from './schemas.js';

/** v1's `size` is v2's `replicas`, and only v2 has `colour`. The steps refuse a size of 13. */
export const widgetCrd = crdOf('Widget', {
  v1: { spec: struct({ size: integer, note: text, free }), status: struct({ phase: text }) },
  v2: { spec: struct({ replicas: integer, note: text, free, colour: text }), status: struct({ phase: text }) },
});

export const widgets = defineConversion({ crd: widgetCrd }).between('v1', 'v2', {
  forward({ spec, ...rest }) {
    if (spec?.size === 13) throw new Error(`unlucky, and the note was ${spec.note}`);
    return { ...rest, spec: spec && { ...spec, replicas: spec.size } };
  },
  backward: ({ spec, ...rest }) => ({ ...rest, spec: spec && { ...spec, size: spec.replicas } }),
});

export const widget = (version: string, spec: object, name = 'a') =>
  objectOf('Widget', version, { metadata: { name, namespace: 'default' }, spec });
