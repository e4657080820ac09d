import { added, at, defineConversion, jsonText, mapValues, move, removed, reverse } from 'crdshift';

const KUBELET = 'metadata.annotations["compatibility.karpenter.sh/v1beta1-kubelet-conversion"]';

export default defineConversion({ name: 'nodepools.karpenter.sh' }).between(
  'v1beta1',
  'v1',
  move('spec.disruption.expireAfter', 'spec.template.spec.expireAfter'),
  at('spec.disruption', {
    forward: (it) => (it.consolidationPolicy === 'WhenUnderutilized' ? { ...it, consolidateAfter: '0s' } : it),
    backward: (it) => (it.consolidationPolicy === 'WhenUnderutilized' ? { ...it, consolidateAfter: undefined } : it),
  }),
  mapValues('spec.disruption.consolidationPolicy', { WhenUnderutilized: 'WhenEmptyOrUnderutilized' }),
  move('spec.template.spec.kubelet', KUBELET, reverse(jsonText())),
  move('spec.template.spec.nodeClassRef.apiVersion', 'spec.template.spec.nodeClassRef.group', {
    forward: (apiVersion) => (apiVersion.includes('/') ? apiVersion.split('/')[0] : undefined),
    backward: () => undefined, // The version is in the remainder, or nowhere.
  }),
  removed('spec.template.spec.resources'),
  added('spec.disruption.budgets[].reasons', 'spec.template.spec.terminationGracePeriod'),
);
