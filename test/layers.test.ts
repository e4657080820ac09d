import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { fromRoot } from './support/shared.js';

/** A part of src/ imports only from itself and from rows above its own. docs/architecture.md draws them. */
const ROWS = [
  ['errors', 'lazy', 'own-files'],
  ['refusal', 'text'],
  ['json'],
  ['yaml', 'schema'],
  ['rules', 'ownership', 'crossplane'],
  ['steps'],
  ['remainder'],
  ['convert'],
  ['guard'],
  ['wire'],
  ['files'],
  ['pki', 'kube'],
  ['config'],
  ['index', 'attach', 'lifecycle'],
  ['server', 'authoring'],
  ['cli', 'testing'],
];

const files = readdirSync(fromRoot('src'), { recursive: true, encoding: 'utf8' }).filter((file) =>
  file.endsWith('.ts'),
);
const partOf = (file: string) => file.split(/[/.]/)[0]!;
const rowOf = (file: string) => ROWS.findIndex((row) => row.includes(partOf(file)));

function importsOf(file: string) {
  const pattern = /(?:from|import\(?) ?'([^'\s]+)'/g;
  const source = readFileSync(fromRoot(`src/${file}`), 'utf8');
  return [...source.matchAll(pattern)].map(([, name]) =>
    name!.startsWith('.') ? join(dirname(file), name!).replace(/js$/, 'ts') : name!,
  );
}

test('imports go only up the layers', () => {
  const wrong = files.flatMap((file) =>
    importsOf(file)
      .filter((other) => files.includes(other) && partOf(other) !== partOf(file))
      .filter((other) => rowOf(other) < 0 || rowOf(other) >= rowOf(file))
      .map((other) => `${file} -> ${other}`),
  );
  expect(wrong).toEqual([]);
});

test('the main entry reaches neither Fastify nor the cluster client', () => {
  const reached = new Set(['index.ts']);
  for (const file of reached) if (files.includes(file)) for (const other of importsOf(file)) reached.add(other);
  expect([...reached]).toContain('ajv');
  expect([...reached].filter((name) => /fastify|^kube\//.test(name))).toEqual([]);
});

test('no folder has more than 20 files', () => {
  const folders = files.map((file) => dirname(file));
  const crowded = [...new Set(folders)].filter((folder) => folders.filter((each) => each === folder).length > 20);
  expect(crowded).toEqual([]);
});
