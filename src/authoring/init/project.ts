import { lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { claimCrdNameOf, xrdOf } from '../../crossplane/xrd.js';
import { CrdshiftError, messageOf } from '../../errors.js';
import { OWN_FOLDER, ownFilesIn, readOwnFile } from '../../own-files.js';
import type { Crd } from '../../schema/crd.js';
import { indentJson } from '../../json/text.js';
import type { JsonObject } from '../../json/value.js';
import { quote } from '../../text/shell.js';
import { stringifyYaml } from '../../yaml/text.js';
import { printTypes, versionsTypeNames } from '../types/print.js';
import { printConfig } from './config-text.js';
import { printYamlConfig } from './config-yaml.js';
import { flatten, type DraftEdge } from './draft-step.js';
import { draftEdges } from './edges.js';
import { BUILD_THE_IMAGE, ownImage } from './image.js';

export const EDITOR_SCHEMA = 'schemas/config.schema.json';
const CHART = 'charts/crdshift';
/** The executable has no folder that a project could point into, so it puts copies here. */
const COPIES = '.crdshift';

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

export function draftsOf(found: readonly Crd[]): Map<Crd, DraftEdge[]> {
  // A CRD with one version should not come to depend on a webhook just because it shares a file.
  const versioned = found.filter(({ spec }) => spec.versions.length > 1);
  return new Map((versioned.length ? versioned : found).map((crd) => [crd, draftEdges(crd)]));
}

/** The start of the names of files and releases. */
export function stemOf(crds: readonly Crd[]): string {
  const { spec } = crds[0]!;
  return crds.length === 1 ? spec.names.kind.toLowerCase() : spec.group.split('.')[0]!;
}

/** A YAML config and the chart's values. The chart takes the config as it is, so it needs no image of its own. */
export function draftYamlProject(found: readonly Crd[], crdPath: string, dir: string): Project {
  const drafts = draftsOf(found);
  const editorSchema = OWN_FOLDER ? pathToFileURL(join(OWN_FOLDER, EDITOR_SCHEMA)).href : `${COPIES}/${EDITOR_SCHEMA}`;
  return projectOf(drafts, {
    'crdshift.config.yaml': printYamlConfig(drafts, crdFileFrom(dir, crdPath), editorSchema),
    'values.yaml': printValues([...drafts.keys()], 'config.yaml=crdshift.config.yaml'),
    ...copiesOf([EDITOR_SCHEMA, ...ownFilesIn(CHART)]),
  });
}

export function projectOf(drafts: ReadonlyMap<Crd, DraftEdge[]>, files: Readonly<Record<string, string>>): Project {
  return { files: new Map(Object.entries(files)), ...countNotes([...drafts.values()].flat()) };
}

function copiesOf(files: readonly string[]): Record<string, string> {
  return OWN_FOLDER ? {} : Object.fromEntries(files.map((file) => [`${COPIES}/${file}`, readOwnFile(file)]));
}

/** The chart's `crds` and `xrds`. */
function namesForChart(all: readonly Crd[]): JsonObject {
  const crds = all.filter((crd) => !xrdOf(crd)).map(({ metadata }) => metadata.name);
  const xrds = all.filter(xrdOf).map((crd) => {
    const claims = claimCrdNameOf(crd);
    return claims ? { name: crd.metadata.name, claims } : crd.metadata.name;
  });
  return { ...(crds.length > 0 && { crds }), ...(xrds.length > 0 && { xrds }) };
}

function printValues(crds: readonly Crd[], configSetting: string): string {
  const { repository, isPublished } = ownImage();
  return `# helm install ${stemOf(crds)}-conversion ${quote(join(OWN_FOLDER ?? COPIES, CHART))} \\
#   --values values.yaml --set-file ${configSetting}
${isPublished ? '' : BUILD_THE_IMAGE}${stringifyYaml({ ...namesForChart(crds), image: { repository } })}`;
}

/** A TypeScript config, and the types that it imports. */
export function printTypeScriptFiles(
  found: readonly Crd[],
  drafts: ReadonlyMap<Crd, DraftEdge[]>,
  crdFile: string,
): Record<string, string> {
  const crds = [...drafts.keys()];
  const stem = stemOf(crds);
  // `crdshift types` must give the same names again.
  const typed = crds.length === 1 ? crds : found;
  return {
    'crdshift.config.ts': printConfig(drafts, versionsTypeNames(typed), crdFile, `./${stem}.types.js`),
    [`${stem}.types.ts`]: printTypes(...typed),
  };
}

/** An npm project around a TypeScript config. The executable is no package to depend on, so it leaves npm out. */
export function draftProject(found: readonly Crd[], crdPath: string, dir: string): Project {
  const drafts = draftsOf(found);
  const crds = [...drafts.keys()];
  const crdFile = crdFileFrom(dir, crdPath);
  const sources = printTypeScriptFiles(found, drafts, crdFile);
  if (!OWN_FOLDER) {
    const values = printValues(crds, 'config.typescript=crdshift.config.ts');
    return projectOf(drafts, { ...sources, 'values.yaml': values, ...copiesOf(ownFilesIn(CHART)) });
  }

  const stem = stemOf(crds);
  const only = crds.length === 1 ? ` --name ${quote(crds[0]!.metadata.name)}` : '';
  const name = `${stem}-conversion`;
  const { devDependencies } = JSON.parse(readOwnFile('package.json')) as { devDependencies: Record<string, string> };
  const manifest = {
    name,
    private: true,
    type: 'module',
    scripts: {
      check: 'tsc && crdshift check',
      test: 'node --test',
      types: `crdshift types ${quote(crdFile)}${only} > ${quote(`${stem}.types.ts`)}`,
    },
    dependencies: { crdshift: `file:${OWN_FOLDER}` },
    devDependencies: { typescript: devDependencies.typescript },
  };
  const compilerOptions = { target: 'es2023', module: 'nodenext', strict: true, noEmit: true, skipLibCheck: true };
  const files = {
    ...sources,
    'conversion.test.js': TEST,
    'package.json': `${indentJson(manifest)}\n`,
    'tsconfig.json': `${indentJson({ compilerOptions, files: ['crdshift.config.ts'] })}\n`,
    '.npmrc':
      '# npm would build the linked crdshift again, and an installed copy has no sources.\nignore-scripts=true\n',
    Dockerfile: printDockerfile(),
    'values.yaml': `# helm install ${name} node_modules/crdshift/charts/crdshift --values values.yaml
# Build the Dockerfile, push it, and name the image here.
${stringifyYaml({ ...namesForChart(crds), image: { repository: name, tag: '0.1.0' } })}`,
  };
  return projectOf(drafts, files);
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
    for (const [name, text] of files) {
      const file = join(dir, name);
      const newFolder = await mkdir(dirname(file), { recursive: true });
      if (newFolder) written.push(newFolder);
      await writeFile(file, text, { flag: 'wx' });
      written.push(file);
    }
  } catch (cause) {
    await Promise.allSettled(written.map((path) => rm(path, { recursive: true })));
    throw new CrdshiftError('unwritable-file', `cannot write the project: ${messageOf(cause)}`, {
      where: dir,
      help: 'choose another folder with --dir',
      cause,
    });
  }
}

const TEST = `import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { assertLaws, loadConfig } from 'crdshift/testing';

const conversions = await loadConfig();

// The laws cannot tell whether a rule means the right thing, and golden files can. They count from the first
// \`npx crdshift check --golden golden --update\` on.
const hasResults = readdirSync('golden', { recursive: true }).some((name) => name.endsWith('.out.yaml'));

test('objects convert, and lose nothing', () => assertLaws(conversions, hasResults ? { golden: 'golden' } : {}));
`;

function printDockerfile(): string {
  const { repository, tag, isPublished } = ownImage();
  const base = isPublished
    ? `ARG BASE_IMAGE=${repository}:${tag}`
    : `# No crdshift image is published. Build one first, in a checkout of crdshift: docker build -t crdshift .
ARG BASE_IMAGE=crdshift`;
  return `${base}
FROM \${BASE_IMAGE}
# The chart runs \`serve --attach\`, which takes the schemas from the cluster. Copy any file that the config imports.
COPY crdshift.config.ts /config/
`;
}
