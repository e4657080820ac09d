import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCrds } from '../src/files/crds.js';
import { stringifyYaml } from '../src/yaml/text.js';
import { GROUP } from './objects.js';
import { CERT_DIR, crdshift, fromBuild, fromRoot, WORK_DIR, writeWorkFile, type Launch } from './process.js';

const PEER = join(WORK_DIR, 'peer');
execFileSync('go', ['build', '-o', PEER, '.'], { cwd: fromRoot('bench/peer'), stdio: 'inherit' });

/** The CRD of kubebuilder's multi-version tutorial if it is at hand, or else one with the structure of the peer's types. */
export const CRD_FILE =
  process.env.BENCH_CRD ?? [fromRoot('../shared/corpus/kubebuilder-cronjob/crd.yaml')].find(existsSync) ?? writeCrd();
export const CRD = (await readCrds(CRD_FILE))[0]!;

function writeCrd(): string {
  const schemas = JSON.parse(execFileSync(PEER, ['-print-schemas'], { encoding: 'utf8' })) as Record<string, object>;
  const versions = Object.entries(schemas).map(([name, openAPIV3Schema]) => ({
    name,
    served: true,
    storage: name === 'v1',
    schema: { openAPIV3Schema },
  }));
  const spec = { group: GROUP, scope: 'Namespaced', names: { kind: 'CronJob', plural: 'cronjobs' }, versions };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `cronjobs.${GROUP}` },
    spec,
  };
  return writeWorkFile('crd.yaml', stringifyYaml(crd));
}

const EXAMPLE = readFileSync(fromRoot('examples/cronjob/crdshift.config.ts'), 'utf8');

/** The example's config, whose first edge is a pair of functions on the whole object, under another CRD. */
export function withFunctions(crdFile = CRD_FILE): Launch {
  return crdshift(writeWorkFile('functions.config.ts', EXAMPLE.replace("'./crd.yaml'", JSON.stringify(crdFile))));
}

export const SUBJECTS = {
  peer: (port) => ({ command: [PEER, `-port=${port}`, `-cert-dir=${CERT_DIR}`] }),
  functions: withFunctions(),
  rules: crdshift(fromRoot('bench/servers/rules.config.ts'), { BENCH_CRD: CRD_FILE }),
  echo: (port) => ({ command: [process.execPath, fromRoot('bench/servers/echo.mjs'), String(port), CERT_DIR] }),
} satisfies Record<string, Launch>;

/** BENCH_BASELINE names another build's `dist/cli/main.js`, to measure with the same configs beside this one. */
const baseline = process.env.BENCH_BASELINE;
export const BASELINES: Record<string, Launch> = baseline
  ? {
      'baseline functions': fromBuild(baseline, SUBJECTS.functions),
      'baseline rules': fromBuild(baseline, SUBJECTS.rules),
    }
  : {};
