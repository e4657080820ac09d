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

/** A config names the CRD's file, or under `--attach` only the CRD. */
type CrdSource = { crd: string } | { name: string };

/** The example's config, whose first edge is a pair of functions on the whole object. */
export function functionsConfig(source: CrdSource): string {
  return EXAMPLE.replace("crd: './crd.yaml'", `...${JSON.stringify(source)}`);
}

export function rulesConfig(source: CrdSource): string {
  const schedule = { split: [' ', { fields: ['minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'], blank: '*' }] };
  return stringifyYaml({
    ...source,
    between: [{ from: 'v1', to: 'v2', steps: [{ at: ['spec.schedule', schedule] }] }],
  });
}

const FUNCTIONS_CONFIG = writeWorkFile('functions.config.ts', functionsConfig({ crd: CRD_FILE }));
export const RULES_CONFIG = writeWorkFile('rules.config.yaml', rulesConfig({ crd: CRD_FILE }));

export const SUBJECTS = {
  peer: (port) => ({ command: [PEER, `-port=${port}`, `-cert-dir=${CERT_DIR}`] }),
  functions: crdshift(FUNCTIONS_CONFIG),
  rules: crdshift(RULES_CONFIG),
  echo: (port) => ({ command: [process.execPath, fromRoot('bench/servers/echo.mjs'), String(port), CERT_DIR] }),
} satisfies Record<string, Launch>;

/** BENCH_BASELINE names another build's `dist/cli/main.js`, to measure with the same config beside this one. */
export function baselineOf(launch: Launch): Record<string, Launch> {
  const main = process.env.BENCH_BASELINE;
  return main ? { baseline: fromBuild(main, launch) } : {};
}
