import { added, at, defineConversion, mapValues, move, oneWay, removed, wrap } from 'crdshift';

export default defineConversion({ name: 'clusterqueues.kueue.x-k8s.io' }).between(
  'v1beta1',
  'v1beta2',
  at(
    'spec',
    move('cohort', 'cohortName'),
    oneWay(
      // Here the old field wins, unless it is empty.
      {
        forward: ({ admissionChecks, ...spec }) =>
          admissionChecks?.length ? { ...spec, admissionChecks, admissionChecksStrategy: undefined } : spec,
      },
      move('admissionChecks', 'admissionChecksStrategy.admissionChecks', at('[]', wrap('name'))),
      mapValues('flavorFungibility.whenCanBorrow', { Borrow: 'MayStopSearch' }),
      mapValues('flavorFungibility.whenCanPreempt', { Preempt: 'MayStopSearch' }),
    ),
    added('concurrentAdmissionPolicy'),
  ),
  removed('status.pendingWorkloadsStatus', 'status.fairSharing.admissionFairSharingStatus'),
);
