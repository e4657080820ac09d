// The calls that an apiserver really makes: each has one object.
import { existsSync, readFileSync } from 'node:fs';
import { loadConfig } from '../src/config/load.js';
import { createConverter } from '../src/config/converter.js';
import type { Phase } from '../src/guard/webhooks.js';
import { parseYaml, stringifyYaml } from '../src/yaml/text.js';
import { integer, listMap, struct, text } from '../test/support/schemas.js';
import { bodyOf, cronJob, GROUP, reviewOf } from './objects.js';
import { fromRoot, writeWorkFile } from './process.js';
import { CRD, RULES_CONFIG } from './subjects.js';

export interface Workload {
  readonly config: string;
  readonly bodies: readonly Buffer[];
  /** For the guard: the calls that one write causes. */
  readonly phases?: readonly Phase[];
  /** Text that the reply must have. By default, that of a success. */
  readonly expected?: string;
}

type Item = Record<string, any>;

export const cronJobs = (count: number, kilobytes: number): Item[] =>
  Array.from({ length: count }, (_, serial) => cronJob(serial, kilobytes));

export function singles(objects: readonly object[], version: string = 'v2', config: string = RULES_CONFIG): Workload {
  return { config, bodies: objects.map((object) => bodyOf([object], version)) };
}

const KNOBS = ['a', 'b', 'c', 'd', 'e'];
const TUNED = ['cpu', 'memory', 'disk', 'network'];
const ALERTS = 30;
const each = <T>(keys: readonly string[], value: (key: string) => T): Record<string, T> =>
  Object.fromEntries(keys.map((key) => [key, value(key)]));

/** A v1 CronJob with more fields. Only v2 has `tuning`, with 20 leaves, and the `weight` of each of 30 alerts. */
function tunedJobCrd(): object {
  const first = CRD.spec.versions[0]!;
  const root = first.schema!.openAPIV3Schema!;
  const versionWith = (name: string, fields: object): object => {
    const spec = { ...root.properties!.spec, properties: { ...root.properties!.spec!.properties, ...fields } };
    const openAPIV3Schema = { ...root, properties: { ...root.properties, spec } };
    return { ...first, name, storage: name === 'v2', schema: { openAPIV3Schema } };
  };
  const tuning = struct(each(TUNED, () => struct(each(KNOBS, () => text))));
  const versions = [
    versionWith('v1', { alerts: listMap('name', {}) }),
    versionWith('v2', { alerts: listMap('name', { weight: integer }), tuning }),
  ];
  const names = { kind: 'TunedJob', plural: 'tunedjobs' };
  return { ...CRD, metadata: { name: `tunedjobs.${GROUP}` }, spec: { ...CRD.spec, names, versions } };
}

export const TUNED_CONFIG = writeWorkFile(
  'tuned.config.yaml',
  stringifyYaml({
    crd: writeWorkFile('tuned.json', JSON.stringify(tunedJobCrd())),
    between: [{ from: 'v1', to: 'v2', steps: [{ added: ['spec.tuning', 'spec.alerts[].weight'] }] }],
  }),
);

/** Objects of v2, of 10 kB before their 50 hidden leaves. */
export function tunedJobs(hasHiddenLeaves: boolean): Item[] {
  return cronJobs(100, 10).map((job, serial) => {
    const weightOf = (index: number): object => (hasHiddenLeaves ? { weight: serial + index + 1 } : {});
    const alerts = Array.from({ length: ALERTS }, (_, index) => ({ name: `alert-${index}`, ...weightOf(index) }));
    const tuning = hasHiddenLeaves && {
      tuning: each(TUNED, (part) => each(KNOBS, (key) => `${part}-${key}-${serial}`)),
    };
    return { ...job, apiVersion: `${GROUP}/v2`, kind: 'TunedJob', spec: { ...job.spec, alerts, ...tuning } };
  });
}

export async function convertAll(config: string, objects: readonly Item[], version: string): Promise<Item[]> {
  const { convert } = await createConverter(await loadConfig(config));
  return objects.map((object) => convert(object, version));
}

/** An update of one field of each object. The guard mutates only objects that have entries. */
export function edits(config: string, objects: readonly Item[]): Workload {
  const bodies = objects.map((oldObject) => {
    const object = { ...oldObject, spec: { ...oldObject.spec, startingDeadlineSeconds: 90 } };
    const request = { uid: 'a3f1c2d4', operation: 'UPDATE', object, oldObject, options: { fieldManager: 'kubectl' } };
    return Buffer.from(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }));
  });
  const phases = objects[0]!.metadata.annotations ? (['mutate', 'validate'] as const) : (['validate'] as const);
  return { config, bodies, phases, expected: '"allowed":true}' };
}

function ofManifest(config: string, file: string, desiredAPIVersion: string): Workload {
  const review = reviewOf([parseYaml(readFileSync(file, 'utf8')) as object]) as Item;
  return {
    config,
    bodies: [Buffer.from(JSON.stringify({ ...review, request: { ...review.request, desiredAPIVersion } }))],
  };
}

/** The pipeline example, whose rules are partly written in CEL. */
export const celRules = (): Workload =>
  ofManifest(
    fromRoot('examples/pipeline/crdshift.config.yaml'),
    fromRoot('examples/pipeline/objects/v1-build.yaml'),
    'ci.example.com/v2',
  );

/** Cluster API's MachineDeployment. `undefined` unless its CRD is at hand. */
export function realConversion(): Workload | undefined {
  const corpus = fromRoot('../shared/corpus/capi-machinedeployment');
  if (!existsSync(corpus)) return undefined;
  const rules = readFileSync(fromRoot('test/rules/upstream/capi-machinedeployment.yaml'), 'utf8');
  const whole = parseYaml(readFileSync(`${corpus}/crd.yaml`, 'utf8')) as Item;
  const versions = whole.spec.versions.filter(({ name }: Item) => name.startsWith('v1beta'));
  const crd = writeWorkFile('real.json', JSON.stringify({ ...whole, spec: { ...whole.spec, versions } }));
  const config = writeWorkFile('real.config.yaml', `crd: ${JSON.stringify(crd)}\n${rules}`);
  return ofManifest(config, `${corpus}/objects/v1beta1-cluster-name-md-0.yaml`, 'cluster.x-k8s.io/v1beta2');
}
