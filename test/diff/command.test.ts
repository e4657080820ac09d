import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringifyYaml } from '../../src/yaml/text.js';
import { crdOf, integer, struct, text } from '../support/schemas.js';
import { crdshift, folder } from '../support/server.js';

const crdWith = (fields: object, version = 'v1') =>
  stringifyYaml(crdOf('Widget', { [version]: { spec: struct({ a: text, ...fields }) } }));
const OLD = crdWith({ size: integer });
const TIGHTER = crdWith({ size: { ...integer, maximum: 5 } });

function repository(files: Record<string, string>) {
  const cwd = folder(files);
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  git('init', '--initial-branch=main');
  git('add', '.');
  git('commit', '--message=first');
  const write = (name: string, content: string) => writeFileSync(join(cwd, name), content);
  return { cwd, git, write, diff: (...args: string[]) => crdshift(['diff', ...args], { cwd }) };
}

test.concurrent('it fails with a proof, changes nothing, and passes once the finding is accepted', async () => {
  const { git, write, diff } = repository({ 'crd.yaml': OLD });
  write('crd.yaml', TIGHTER);
  const status = git('status', '--porcelain', '--ignored');
  const { code, stdout } = await diff('crd.yaml', '--against=git:main');
  expect([code, git('status', '--porcelain', '--ignored')]).toEqual([1, status]);
  expect(stdout).toMatch(/^error\[bound\]: v1: spec.size: maximum was unset, and is 5 now\n.*size: 6$/ms);

  write('crdshift.accepted.yaml', `${/accept: (.*)/.exec(stdout)![1]} nobody has more than 5\n`);
  const accepted = JSON.parse((await diff('crd.yaml', '--against=git:main', '--json')).stdout);
  expect(accepted).toMatchObject({
    ok: true,
    crds: [{ findings: [{ severity: 'note', accepted: 'nobody has more than 5' }] }],
  });

  write('crd.yaml', crdWith({ size: { ...integer, maximum: 4 } }));
  expect(await diff('crd.yaml', '--against=git:main')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('No longer needed'),
  });
});

test.concurrent('alpha versions may break if so allowed', async () => {
  const cwd = folder({ 'old.yaml': crdWith({ size: integer }, 'v1alpha1'), 'new.yaml': crdWith({}, 'v1alpha1') });
  const codeOf = async (...flags: string[]) =>
    (await crdshift(['diff', 'new.yaml', '--against=old.yaml', ...flags], { cwd })).code;
  expect(await Promise.all([codeOf(), codeOf('--allow-alpha')])).toEqual([1, 0]);
});

test.concurrent("it runs the commit's config with the commit's modules, and says so", async () => {
  const crd = crdOf('Widget', { v1: { spec: struct({ timeout: text }) }, v2: { spec: struct({ wait: integer }) } });
  const { write, diff } = repository({
    'crd.json': JSON.stringify(crd),
    'unit.ts': "export const unit = 's';",
    'crdshift.config.ts': `import { defineConversion, duration, move } from 'crdshift';
      import { unit } from './unit.js';
      export default defineConversion({ crd: './crd.json' }).between('v1', 'v2', move('spec.timeout', 'spec.wait', duration(unit)));`,
  });
  write('unit.ts', "export const unit = 'ms';");
  const { code, stdout, stderr } = await diff('--against=git:HEAD');
  expect([code, stderr]).toEqual([1, expect.stringContaining('Running the config HEAD:crdshift.config.ts')]);
  expect(stdout).toMatch(/error\[conversion\]: v1 -> v2: spec.wait/);
});

test.concurrent('it follows a file that has moved, and passes one that is new', async () => {
  const { cwd, write, diff } = repository({ 'crd.yaml': OLD });
  mkdirSync(join(cwd, 'api'));
  renameSync(join(cwd, 'crd.yaml'), join(cwd, 'api/widgets.yaml'));
  write('api/widgets.yaml', TIGHTER);
  write('gadgets.yaml', OLD.replaceAll('idget', 'adget'));
  expect(await diff('api', '--against=git:main')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('main:crd.yaml'),
  });
  expect(await diff('gadgets.yaml', '--against=git:main')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('is new'),
  });
});

const TWO_VERSIONS = stringifyYaml(
  crdOf('Widget', { v1: { spec: struct({ timeout: text }) }, v2: { spec: struct({ wait: integer }) } }),
);
const configWith = (unit: string, crd: string) => `import { defineConversion, duration, move } from 'crdshift';
  export default defineConversion({ crd: '${crd}' }).between('v1', 'v2', move('spec.timeout', 'spec.wait', duration('${unit}')));`;

test.concurrent('it compares the results of a config that has moved, and of one whose CRD has', async () => {
  const { git, write, diff } = repository({
    'crd.yaml': TWO_VERSIONS,
    'crdshift.config.ts': configWith('s', './crd.yaml'),
  });
  git('mv', 'crd.yaml', 'widgets.yaml');
  git('mv', 'crdshift.config.ts', 'hook.ts');
  write('hook.ts', configWith('ms', './widgets.yaml'));
  const replies = await Promise.all(
    [[], ['widgets.yaml']].map((crds) => diff(...crds, '--config=hook.ts', '--against=git:main')),
  );
  for (const reply of replies)
    expect(reply).toMatchObject({ code: 1, stdout: expect.stringContaining('error[conversion]') });
});

test.concurrent('a CRD is not new because its config is, or because it has left a file that stays', async () => {
  const gadgets = OLD.replaceAll('idget', 'adget');
  const { write, diff } = repository({ 'all.yaml': `${gadgets}---\n${TWO_VERSIONS}` });
  write('all.yaml', gadgets);
  write('crd.yaml', TWO_VERSIONS.replace('Namespaced', 'Cluster'));
  write('crdshift.config.ts', configWith('s', './crd.yaml'));
  const replies = await Promise.all([diff('--against=git:main'), diff('crd.yaml', '--against=git:main')]);
  for (const reply of replies)
    expect(reply).toMatchObject({ code: 1, stdout: expect.stringContaining('error[scope]') });
  expect(replies[0].stderr).toContain('not compared');
});

test.concurrent('a CRD that has only left the config is not called removed', async () => {
  const { write, diff } = repository({ 'crd.yaml': TWO_VERSIONS, 'crdshift.config.ts': configWith('s', './crd.yaml') });
  write('gadgets.yaml', TWO_VERSIONS.replaceAll('idget', 'adget'));
  write('crdshift.config.ts', configWith('s', './gadgets.yaml'));
  expect((await diff('--against=git:main')).stdout).toContain('error[crd-removed]: the config no longer converts');
});

test.concurrent('a branch that is behind is told where it branched off', async () => {
  const { git, write, diff } = repository({ 'crd.yaml': OLD });
  write('crd.yaml', crdWith({ size: integer, more: text }));
  git('commit', '--all', '--message=second');
  git('checkout', '-b', 'topic', 'HEAD~1');
  const { stderr } = await diff('crd.yaml', '--against=git:main');
  expect(stderr).toContain(`--against git:${git('rev-parse', 'HEAD').slice(0, 12)}`);
});

test.concurrent('a missing ref, a shallow clone and a template each get the way out', async () => {
  const { cwd, git, write, diff } = repository({ 'crd.yaml': `{{- if .Values.crds }}\n${OLD}{{- end }}\n` });
  write('crd.yaml', OLD);
  git('commit', '--all', '--message=second');
  const shallow = join(folder(), 'clone');
  git('clone', '--depth=1', `file://${cwd}`, shallow);
  const replies = await Promise.all([
    diff('crd.yaml', '--against=git:--output=x'),
    crdshift(['diff', 'crd.yaml', '--against=git:HEAD~1'], { cwd: shallow }),
    diff('crd.yaml', '--against=git:HEAD~1'),
    diff('crd.yaml', '--against=main'),
  ]);
  const causes = [
    /no commit.*git fetch/s,
    /fetch-depth: 0/,
    /in HEAD~1:crd.yaml, line 1.*helm template/s,
    /takes git:REF/,
  ];
  expect(replies).toMatchObject(causes.map((cause) => ({ code: 2, stderr: expect.stringMatching(cause) })));
});

test.concurrent("findings go on a pull request at their field's line, and a field's name stays text", async () => {
  const name = 'x\n::error::{0}%';
  const now = crdWith({ size: { ...integer, maximum: 5 } });
  const cwd = folder({ 'old.yaml': crdWith({ size: integer, [name]: text }), 'new, 1.yaml': now });
  const run = async (format: string) =>
    (await crdshift(['diff', 'new, 1.yaml', '--against=old.yaml', `--format=${format}`], { cwd })).stdout;
  const line = now.split('\n').findIndex((each) => each.includes('size:')) + 1;

  const commands = (await run('github')).trimEnd().split('\n');
  expect(commands).toHaveLength(2);
  expect(commands[0]).toContain(
    `::error file=new%2C 1.yaml,line=${line},title=widgets.example.com%3A bound::v1: spec.size`,
  );
  const [{ results }] = JSON.parse(await run('sarif')).runs;
  expect(results[0]).toMatchObject({
    ruleId: 'bound',
    level: 'error',
    locations: [{ physicalLocation: { artifactLocation: { uri: 'new%2C%201.yaml' }, region: { startLine: line } } }],
  });
});

test.concurrent('an alpha version that stores the objects of a stable one may not break', async () => {
  const crd = (size: object) => {
    const parts = (field: object) => ({ spec: struct({ size: field }) });
    return stringifyYaml(crdOf('Widget', { v1alpha1: parts(size), v1: parts(integer) }, { storage: 'v1alpha1' }));
  };
  const cwd = folder({ 'old.yaml': crd(integer), 'new.yaml': crd({ ...integer, default: 1 }) });
  expect(await crdshift(['diff', 'new.yaml', '--against=old.yaml', '--allow-alpha'], { cwd })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('error[default]'),
  });
});

test.concurrent('links are followed within the commit only, and nothing is added to .git', async () => {
  const { cwd, git, diff } = repository({ 'old.yaml': OLD, 'new.yaml': TIGHTER });
  mkdirSync(join(cwd, 'crds'));
  symlinkSync('../old.yaml', join(cwd, 'crds/current.yaml'));
  symlinkSync(join(cwd, 'new.yaml'), join(cwd, 'absolute.yaml'));
  git('add', '.');
  git('commit', '--message=links');
  rmSync(join(cwd, 'crds/current.yaml'));
  symlinkSync('../new.yaml', join(cwd, 'crds/current.yaml'));
  git('config', 'core.splitIndex', 'true');
  const inGit = readdirSync(join(cwd, '.git'));

  const paths = ['crds', 'crds/current.yaml', 'absolute.yaml'];
  const found = { code: 1, stdout: expect.stringContaining('error[bound]') };
  expect(await Promise.all(paths.map((path) => diff(path, '--against=git:main')))).toMatchObject([
    found,
    found,
    { code: 2, stderr: expect.stringMatching(/symbolic link.*main:absolute.yaml/s) },
  ]);
  expect(readdirSync(join(cwd, '.git'))).toEqual(inGit);
});
