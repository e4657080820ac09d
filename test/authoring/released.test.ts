import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crdOf, struct, text } from '../support/schemas.js';
import { folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';

test("a release's init names the image that the release has published", () => {
  const versions = { v1: { spec: struct({ a: text }) }, v2: { spec: struct({ a: text }) } };
  const cwd = folder({ 'crd.json': JSON.stringify(crdOf('Widget', versions)) });
  for (const name of ['charts', 'dist', 'schemas', 'package.json']) {
    cpSync(fromRoot(name), join(cwd, name), { recursive: true });
  }
  symlinkSync(fromRoot('node_modules'), join(cwd, 'node_modules'));
  execFileSync(fromRoot('.github/name-image'), ['registry.example.com/team/crdshift'], { cwd });
  for (const flags of [['--dir=yaml', '--yaml'], ['--dir=typescript']]) {
    execFileSync(process.execPath, ['dist/cli/main.js', 'init', 'crd.json', ...flags], { cwd, stdio: 'pipe' });
  }

  for (const file of ['charts/crdshift/values.yaml', 'yaml/values.yaml', 'typescript/Dockerfile']) {
    const written = readFileSync(join(cwd, file), 'utf8');
    expect(written).toContain('registry.example.com/team/crdshift');
    expect(written).not.toContain('image is published');
  }
});
