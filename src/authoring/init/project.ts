import { lstat, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { CrdshiftError, messageOf } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';
import { indentJson } from '../../json/text.js';
import { quote } from '../../text/shell.js';
import { stringifyYaml } from '../../yaml/text.js';
import { printTypes, versionsTypeNames } from '../types/print.js';
import { printConfig } from './config-text.js';
import { printYamlConfig } from './config-yaml.js';
import { flatten, type DraftEdge } from './draft-step.js';
import { draftEdges } from './edges.js';

/** The copy of crdshift that is running. */
const HOME = resolve(fileURLToPath(import.meta.url), '../../../..');

export interface NoteCounts {
  readonly guesses: number;
  readonly gaps: number;
}

export interface Project extends NoteCounts {
  readonly files: ReadonlyMap<string, string>;
}

export function countNotes(edges: readonly DraftEdge[]): NoteCounts {
  const notes = edges.flatMap(({ steps }) => flatten(steps).filter(({ note }) => note));
  const guesses = notes.filter(({ rule }) => rule).length;
  return { guesses, gaps: notes.length - guesses };
}

/** A config reads the CRD where it is, so that there is no copy to go stale. */
export function crdFileFrom(dir: string, crdPath: string): string {
  return relative(dir, crdPath)
    .replaceAll(sep, '/')
    .replace(/^(?!\.\.\/)/, './');
}

function draftsOf(found: readonly Crd[]): Map<Crd, DraftEdge[]> {
  // A CRD with one version should not come to depend on a webhook just because it shares a file.
  const versioned = found.filter(({ spec }) => spec.versions.length > 1);
  return new Map((versioned.length ? versioned : found).map((crd) => [crd, draftEdges(crd)]));
}

/** The start of the names of files and releases. */
function stemOf(crds: readonly Crd[]): string {
  const { spec } = crds[0]!;
  return crds.length === 1 ? spec.names.kind.toLowerCase() : spec.group.split('.')[0]!;
}

/** A YAML config and the chart's values. The chart takes the config as it is, so it needs no image of its own. */
export function draftYamlProject(found: readonly Crd[], crdPath: string, dir: string): Project {
  const drafts = draftsOf(found);
  const crds = [...drafts.keys()];
  const editorSchema = pathToFileURL(join(HOME, 'schemas/config.schema.json')).href;
  const files = {
    'crdshift.config.yaml': printYamlConfig(drafts, crdFileFrom(dir, crdPath), editorSchema),
    'values.yaml': `# helm install ${stemOf(crds)}-conversion ${quote(join(HOME, 'charts/crdshift'))} \\
#   --values values.yaml --set-file config.yaml=crdshift.config.yaml
# No crdshift image is published. Build the Dockerfile in a checkout of crdshift, push it, and name the image here.
${stringifyYaml({ crds: crds.map((crd) => crd.metadata.name), image: { repository: 'crdshift' } })}`,
  };
  return { files: new Map(Object.entries(files)), ...countNotes([...drafts.values()].flat()) };
}

/** An npm project around a TypeScript config. */
export async function draftProject(found: readonly Crd[], crdPath: string, dir: string): Promise<Project> {
  const drafts = draftsOf(found);
  const crds = [...drafts.keys()];
  const { metadata } = crds[0]!;
  const stem = stemOf(crds);
  const crdFile = crdFileFrom(dir, crdPath);
  // `npm run types` must give the same names again.
  const typed = crds.length === 1 ? crds : found;
  const only = crds.length === 1 ? ` --name ${quote(metadata.name)}` : '';
  const name = `${stem}-conversion`;
  const { devDependencies } = JSON.parse(await readFile(join(HOME, 'package.json'), 'utf8')) as {
    devDependencies: Record<string, string>;
  };

  const manifest = {
    name,
    private: true,
    type: 'module',
    scripts: {
      check: 'tsc && crdshift check',
      test: 'node --test',
      types: `crdshift types ${quote(crdFile)}${only} > ${quote(`${stem}.types.ts`)}`,
    },
    dependencies: { crdshift: `file:${HOME}` },
    devDependencies: { typescript: devDependencies.typescript },
  };
  const compilerOptions = { target: 'es2023', module: 'nodenext', strict: true, noEmit: true, skipLibCheck: true };
  const files = {
    'crdshift.config.ts': printConfig(drafts, versionsTypeNames(typed), crdFile, `./${stem}.types.js`),
    [`${stem}.types.ts`]: printTypes(...typed),
    'conversion.test.js': TEST,
    'package.json': `${indentJson(manifest)}\n`,
    'tsconfig.json': `${indentJson({ compilerOptions, files: ['crdshift.config.ts'] })}\n`,
    '.npmrc':
      '# npm would build the linked crdshift again, and an installed copy has no sources.\nignore-scripts=true\n',
    Dockerfile: DOCKERFILE,
    'values.yaml': `# helm install ${name} node_modules/crdshift/charts/crdshift --values values.yaml
# Build the Dockerfile, push it, and name the image here.
${stringifyYaml({ crds: crds.map((crd) => crd.metadata.name), image: { repository: name, tag: '0.1.0' } })}`,
  };
  return { files: new Map(Object.entries(files)), ...countNotes([...drafts.values()].flat()) };
}

/** Writes all the files or none, and never over another. */
export async function writeProject({ files }: Project, dir: string): Promise<void> {
  const exists = (name: string): Promise<string[]> =>
    lstat(join(dir, name)).then(
      () => [name],
      () => [],
    );
  const taken = (await Promise.all([...files.keys()].map(exists))).flat();
  if (taken.length) {
    const help = 'choose another folder with --dir; nothing was written';
    throw new CrdshiftError('file-exists', `init would overwrite ${taken.join(', ')}`, { where: resolve(dir), help });
  }
  const written: string[] = [];
  try {
    await mkdir(dir, { recursive: true });
    for (const [name, text] of files) {
      await writeFile(join(dir, name), text, { flag: 'wx' });
      written.push(name);
    }
  } catch (cause) {
    await Promise.allSettled(written.map((name) => rm(join(dir, name))));
    throw new CrdshiftError('unwritable-file', `cannot write the project: ${messageOf(cause)}`, {
      where: dir,
      help: 'choose another folder with --dir',
      cause,
    });
  }
}

const TEST = `import { test } from 'node:test';
import { assertLaws, loadConfig } from 'crdshift/testing';

const conversions = await loadConfig();

test('generated objects convert, and lose nothing', () => assertLaws(conversions));

// The laws cannot tell whether a rule means the right thing. For that, add cases of your own:
//   const converter = await createConverter(conversions); // from 'crdshift'
//   assert.deepEqual(converter.convert(oldObject, 'v2').spec, newSpec);
`;

const DOCKERFILE = `# No crdshift image is published. Build one first, in a checkout of crdshift: docker build -t crdshift .
ARG BASE_IMAGE=crdshift
FROM \${BASE_IMAGE}
# The chart runs \`serve --attach\`, which takes the schemas from the cluster. Copy any file that the config imports.
COPY crdshift.config.ts /config/
`;
