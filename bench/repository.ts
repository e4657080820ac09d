// Times `crdshift convert --write` on 3,000 files: as plain manifests, and as 600 kustomize bases with an overlay each.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const fromRoot = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));
const job = (index: number, spec: string): string =>
  `apiVersion: batch.example.com/v2\nkind: CronJob\nmetadata:\n  name: job-${index}\nspec:\n  ${spec}\n`;

function application(index: number): [string, string][] {
  const patches = '- path: image.yaml\n- path: pause.yaml\n  target: {kind: CronJob, version: v2}\n';
  return [
    [`${index}/base/kustomization.yaml`, 'resources: [job.yaml]\n'],
    [`${index}/base/job.yaml`, job(index, 'image: a\n  suspend: false')],
    [`${index}/prod/kustomization.yaml`, `resources: [../base]\npatches:\n${patches}`],
    [`${index}/prod/image.yaml`, job(index, 'image: b')],
    [`${index}/prod/pause.yaml`, '- {op: replace, path: /spec/suspend, value: true}\n'],
  ];
}

const trees = {
  manifests: Array.from({ length: 3000 }, (_, index) => [`${index}.yaml`, job(index, 'suspend: true')] as const),
  kustomize: Array.from({ length: 600 }, (_, index) => application(index)).flat(),
};

for (const [name, files] of Object.entries(trees)) {
  const dir = mkdtempSync(join(tmpdir(), 'crdshift-bench-'));
  for (const [path, text] of files) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
  const config = fromRoot('examples/cronjob/crdshift.config.ts');
  const args = [fromRoot('dist/cli/main.js'), 'convert', dir, '--to=v3', '--write', `--config=${config}`];
  const start = performance.now();
  // Node cannot tell what a child and its own children used. The last line of the shell's `times` does.
  const script = '"$@" > /dev/null && times';
  const times = execFileSync('sh', ['-c', script, 'sh', process.execPath, ...args], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const spans = [...times.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2);
  const cpu = spans.reduce((sum, [, minutes, seconds]) => sum + Number(minutes) * 60 + Number(seconds), 0);
  console.log(`${name}: ${cpu.toFixed(1)} s of CPU, ${((performance.now() - start) / 1000).toFixed(1)} s in all`);
  rmSync(dir, { recursive: true });
}
