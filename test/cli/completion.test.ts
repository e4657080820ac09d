import { execFileSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { printCandidates } from '../../src/cli/completion/candidates.js';
import addDiff from '../../src/cli/diff.js';
import addHook from '../../src/cli/hook/command.js';
import { CLI, crdshift, folder } from '../support/server.js';

const program = new Command();
addDiff(program.command('diff'));
addHook(program.command('hook'));

test.each([
  ['', 'diff hook :4'],
  ['d', 'diff :4'],
  ['diff --a', '--against --accept --allow-alpha :4'],
  ['diff --format ', 'text github sarif :4'],
  ['diff --format=s', '--format=sarif :4'],
  ['diff --config ', ':0'],
  ['diff --context ', ':4'],
  ['diff ', ':0'],
  ['diff crd.yaml ', ':4'],
  ['diff crd.yaml --objects a ', ':0'],
  ['hook --service a/b t', 'test take-over :4'],
  ['unknown --x', ':4'],
])('completes "%s"', (line, words) => {
  expect(printCandidates(program, line.split(' ')).replace(/\t.*/g, '').replaceAll('\n', ' ')).toBe(words);
});

test('the script for bash asks the command', async () => {
  const home = folder();
  writeFileSync(`${home}/crdshift`, `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, { mode: 0o755 });
  // Each call gives the line, and then the words into which bash splits it.
  const script = String.raw`${(await crdshift(['completion', 'bash'])).stdout}
    compopt() { printf 'no files: '; }
    tab() {
      COMP_LINE=$1; COMP_POINT=${'${#1}'}; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
      _crdshift '~/crdshift'; echo "${'${COMPREPLY[*]}'}"
    }
    tab 'crdshift serve --log-level=w' crdshift serve --log-level = w
    tab 'crdshift  completion ' crdshift completion ''
    tab 'crdshift diff my\ op' crdshift diff 'my\ op'
    tab 'crdshift diff --config "a b" ' crdshift diff --config '"a b"' ''`;
  const stdout = execFileSync('bash', ['-c', script], { encoding: 'utf8', env: { ...process.env, HOME: home } });
  expect(stdout).toBe('no files: warn\nno files: bash zsh fish\n\n\n');
});

test("answers to kubectl's names for a plugin and its completion", () => {
  const dir = folder();
  const run = (name: string, ...args: string[]) => {
    symlinkSync(CLI, `${dir}/${name}`);
    return execFileSync(process.execPath, [`${dir}/${name}`, ...args], { encoding: 'utf8' });
  };
  expect(run('kubectl-crdshift', 'types', '--help')).toContain('Usage: kubectl crdshift types');
  expect(run('kubectl_complete-crdshift', 'reti')).toMatch(/^retire\t.*\n:4\n$/);
});

test('a config that waits for ever is no success', async () => {
  const cwd = folder({ 'crdshift.config.ts': 'await new Promise(() => {});' });
  expect(await crdshift(['check'], { cwd })).toMatchObject({
    code: 13,
    stderr: expect.stringContaining('never settles'),
  });
});
