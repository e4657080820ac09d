import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { fromRoot } from './shared.js';

/** The compiler's errors under `strict`, each with its follow-up lines. */
export function compile(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), 'crdshift-types-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: 'es2023',
    lib: ['es2023'],
    module: 'preserve',
    paths: {
      crdshift: [fromRoot('src/index.ts')],
      'crdshift/*': [fromRoot('src/*/index.ts')],
      fastify: [fromRoot('node_modules/fastify/fastify.d.ts')],
    },
    types: ['node'],
    typeRoots: [fromRoot('node_modules/@types')],
  };
  const all = { ...files, 'tsconfig.json': JSON.stringify({ compilerOptions }) };
  for (const [name, content] of Object.entries(all)) writeFileSync(join(folder, name), content);
  const tsc = fromRoot('node_modules/.bin/tsc');
  const { stdout, stderr, status } = spawnSync(tsc, ['--pretty', 'false'], { cwd: folder, encoding: 'utf8' });
  const errors = stdout.split(/\n(?! )/).filter(Boolean);
  expect([stderr, status === 0]).toEqual(['', !errors.length]);
  return errors;
}
