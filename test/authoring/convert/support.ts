import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { at, defineConversion, duration, mapValues, move, removed } from 'crdshift';
import { convertPaths, type ConvertOptions } from '../../../src/authoring/upgrade/files.js';
import { prepareConversions } from '../../../src/config/prepare.js';
import { findBinary, requireBinary } from '../../../src/testing/binaries.js';
import { parseYamlDocuments } from '../../../src/yaml/text.js';
import { crdOf, integer, listOf, mapOf, struct, text } from '../../support/schemas.js';
import { folder } from '../../support/server.js';

/** global-setup.ts has said why not, or has failed the run in CI. */
export const hasKubectl = Boolean(findBinary('kubectl'));

const crd = crdOf('Widget', {
  v1: {
    spec: struct({
      image: text,
      size: integer,
      keep: { ...integer, default: 7 },
      mode: { ...text, enum: ['fast', 'slow'] },
      timeout: text,
      host: text,
      legacy: text,
      ports: listOf(struct({ name: text, port: integer })),
      tags: mapOf(text),
      retry: struct({ limit: { ...integer, default: 3 }, reason: text }),
    }),
  },
  v2: {
    spec: struct({
      image: { ...text, maxLength: 20 },
      replicas: integer,
      keep: { ...integer, default: 30 },
      policy: struct({ mode: { ...text, enum: ['Fast', 'Slow'] }, seconds: integer }),
      hostname: text,
      listeners: listOf(struct({ name: text, number: integer })),
      labels: mapOf(text),
      backoff: struct({ limit: { ...integer, default: 5 }, reason: text }),
    }),
  },
});

const rename =
  (from: string, to: string) =>
  ({ [from]: value, ...rest }) =>
    value === undefined ? rest : { ...rest, [to]: value };

export const widgets = defineConversion({ crd }).between(
  'v1',
  'v2',
  at(
    'spec',
    move('size', 'replicas'),
    move('mode', 'policy.mode', mapValues({ fast: 'Fast', slow: 'Slow' })),
    move('timeout', 'policy.seconds', duration('s')),
    move('ports', 'listeners', at('[]', move('port', 'number'))),
    move('tags', 'labels'),
    move('retry', 'backoff'),
    removed('legacy'),
    { forward: rename('host', 'hostname'), backward: rename('hostname', 'host') },
  ),
);

export const widget = (spec: string, { version = 'v1', name = 'a' } = {}) =>
  `apiVersion: example.com/${version}\nkind: Widget\nmetadata:\n  name: ${name}\nspec:\n${indent(spec, 2)}\n`;

export const indent = (lines: string, by: number) => lines.replace(/^(?=.)/gm, ' '.repeat(by));

export function tree(files: Record<string, string | Buffer>, dir = folder()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** The new text of each file that changes, and what is listed, by paths relative to `dir`. */
export async function convertTree(
  dir: string,
  { paths = ['.'], config = widgets, ...options }: Partial<ConvertOptions> & { paths?: string[]; config?: any } = {},
) {
  const { compiled } = await prepareConversions(config);
  const given = paths.map((path) => join(dir, path));
  const { files, notes, leftovers } = await convertPaths(given, compiled, { to: 'v2', mode: 'check', ...options });
  const changed = files.filter(({ converted }) => converted);
  return {
    changed: Object.fromEntries(changed.map((each) => [relative(dir, each.file.path), each.text])),
    listed: Object.fromEntries(leftovers.map(({ file, line, advice }) => [`${relative(dir, file)}:${line}`, advice])),
    notes: notes.join('\n'),
  };
}

export const kustomize = (dir: string): any[] =>
  parseYamlDocuments(execFileSync(requireBinary('kubectl'), ['kustomize', dir], { encoding: 'utf8', stdio: 'pipe' }));
