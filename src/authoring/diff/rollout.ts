// In which order the CRD and the config have to reach a cluster.
import { findMisspeltMoves } from '../../convert/wiring.js';
import { definitionKindOf } from '../../crossplane/xrd.js';
import { equal, type Json } from '../../json/value.js';
import type { Side } from './side.js';

export interface RolloutPlan {
  readonly steps: readonly string[];
  readonly needsMigrate: boolean;
}

/** `mapsSavedValues`: the new config turns values that the old one saved into real fields. */
export function planRollout(before: Side, after: Side, mapsSavedValues: boolean): RolloutPlan {
  const { name } = after.crd.metadata;
  const removed = [...before.compiled.shapes.keys()].filter((version) => !after.has(version));
  const added = [...after.compiled.shapes.keys()].filter((version) => !before.has(version));
  const [oldStorage, newStorage] = [before, after].map(
    ({ crd }) => crd.spec.versions.find(({ storage }) => storage)?.name,
  );
  const reasons = [
    ...(oldStorage === newStorage ? [] : [`objects are still stored as ${oldStorage}`]),
    ...(mapsSavedValues ? ['objects hold values in annotations that are fields now'] : []),
  ];

  // The new versions have to be there before the old one can go.
  const retireFirst = added.length > 0 ? [] : removed;
  const retireLast = added.length > 0 ? removed : [];
  const retire = (version: string): string =>
    `Run \`crdshift retire ${name} ${version}\`, with a config that still has its edge.`;
  const kind = definitionKindOf(after.crd);
  const crdStep =
    retireLast.length > 0
      ? `Apply the ${kind}, but with ${retireLast.join(' and ')} still in it.`
      : `Apply the ${kind}.`;
  const hasNewReferenceable = kind === 'XRD' && oldStorage !== newStorage;
  const compositionsStep = `Write Compositions for ${newStorage}: Crossplane uses only those of the referenceable version.`;
  const restartStep = `Restart Crossplane, which goes on watching ${oldStorage} until then.`;
  const steps = [
    ...retireFirst.map(retire),
    ...(hasNewReferenceable ? [compositionsStep] : []),
    ...orderOf(before, after, added, crdStep),
    ...(reasons.length > 0 ? [`Run \`crdshift migrate ${name}\`, since ${reasons.join(', and ')}.`] : []),
    ...(hasNewReferenceable && retireLast.includes(oldStorage!) ? [restartStep] : []),
    ...retireLast.map(retire),
  ];
  return { steps, needsMigrate: reasons.length > 0 };
}

/** The steps that apply the CRD and roll out the config, for those of the two that have changed. */
function orderOf(before: Side, after: Side, added: readonly string[], crdStep: string): string[] {
  const definitionOf = ({ crd: { spec } }: Side): Json =>
    spec.versions.map(({ name, served, storage, schema }) => [name, served, storage, schema]) as unknown as Json;
  const crdSteps = equal(definitionOf(before), definitionOf(after)) ? [] : [crdStep];
  const { config } = after;
  if (!config || config.fingerprint === before.config?.fingerprint) return crdSteps;

  const kind = definitionKindOf(after.crd);
  // A cluster does not tell which config it runs.
  const rollOut = before.config ? 'Roll out the config' : 'Roll out the config, unless it runs already';
  const lacksFields = findMisspeltMoves(config.conversion, before.compiled.shapes).length > 0;
  if (added.length === 0) {
    if (!lacksFields) return [`${rollOut}.`, ...crdSteps];
    return [...crdSteps, `${rollOut}. It is held back until the ${kind} has the fields that it moves.`];
  }

  const newVersions = added.join(' and ');
  const configStep = `${rollOut}: the webhook needs an edge to ${newVersions} before the ${kind} has it.`;
  if (!lacksFields) return [configStep, ...crdSteps];
  // The config and the CRD each wait for the other, so the CRD goes in two parts.
  const fieldsStep = `Apply the ${kind} without ${newVersions}: the config is held back until the ${kind} has the fields that it moves.`;
  return [fieldsStep, configStep, ...crdSteps];
}
