import { added, at, defineConversion, list, mapValues, move, split, wrap } from 'crdshift';
import type { DeviceInventory } from './device-inventory.types.js';

const health = mapValues([
  [true, 'Healthy'],
  [false, 'Unhealthy'],
]);

export default defineConversion<DeviceInventory>({ crd: './crd.yaml' }).between(
  'v1alpha1',
  'v1beta1',
  at(
    'spec.devices[]',
    move('healthy', 'health', health),
    move('numaNode', 'topology.nodes', wrap('id'), list()),
    move('paths', 'deviceSpecs', at('[]', wrap('hostPath'))),
    added('deviceSpecs[].containerPath', 'deviceSpecs[].permissions'),
  ),
  at(
    'spec.mounts[]',
    split(':', { fields: ['hostPath', 'containerPath', 'readOnly'] }),
    mapValues('readOnly', { ro: true, rw: false }),
  ),
);
