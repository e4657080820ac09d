import { join } from 'node:path';
import type { Command } from 'commander';
import { draftGoldenFolder } from '../authoring/golden/start.js';
import { draftMissingEdges, findConfigIn } from '../authoring/init/missing-edges.js';
import { countNotes, crdFileFrom, draftProject, draftYamlProject, writeProject } from '../authoring/init/project.js';
import type { NoteCounts } from '../authoring/init/project.js';
import {
  COMPONENT_FOLDER,
  CRD_FOLDER,
  draftKubebuilderProject,
  ENVTEST_FILE,
} from '../authoring/kubebuilder/project.js';
import { readScaffold, type Scaffold } from '../authoring/kubebuilder/scaffold.js';
import type { Crd } from '../schema/crd.js';
import { quote } from '../text/shell.js';
import { chooseCrds } from './types.js';

interface Flags {
  readonly dir: string;
  readonly name?: string;
  readonly yaml?: boolean;
  readonly kubebuilder?: boolean;
}

export default function (command: Command): void {
  command
    .argument('[crd-file]', `a YAML, JSON or protobuf file, or a folder of them (with --kubebuilder: ${CRD_FOLDER})`)
    .option('--dir <dir>', 'where to write the project; nothing is overwritten', '.')
    .option('--name <crd>', 'the one CRD to draft, such as widgets.example.com (default: all with several versions)')
    .option('--yaml', "draft a YAML config and the chart's values, and no npm project")
    .option('--kubebuilder', 'in a kubebuilder project: write a kustomize component, and a helper for envtest')
    .addHelpText(
      'after',
      `
If the folder has a config already, the edges that it lacks are printed, and nothing is written.

Examples:
  crdshift init widgets.yaml --yaml
  crdshift init config/crd/bases --name widgets.example.com --dir conversion
  crdshift init --kubebuilder --yaml`,
    )
    .action(run);
}

async function run(given: string | undefined, flags: Flags, command: Command): Promise<void> {
  const scaffold = flags.kubebuilder ? await readScaffold(flags.dir) : undefined;
  const file =
    given ?? (scaffold ? join(flags.dir, CRD_FOLDER) : command.error("error: missing required argument 'crd-file'"));
  const crds = await chooseCrds(file, flags.name);
  const configFolder = scaffold ? join(flags.dir, COMPONENT_FOLDER) : flags.dir;
  const config = findConfigIn(configFolder);
  if (config) await printMissingEdges(crds, crdFileFrom(configFolder, file), config);
  else if (scaffold) await startInScaffold(crds, file, scaffold, flags);
  else await startProject(crds, file, flags);
}

async function startInScaffold(
  crds: readonly Crd[],
  file: string,
  scaffold: Scaffold,
  { dir, yaml }: Flags,
): Promise<void> {
  const project = draftKubebuilderProject(crds, file, scaffold, yaml ? 'yaml' : 'ts');
  await writeProject(project, dir);
  for (const each of project.files.keys()) console.log(join(dir, each));
  const config = join(dir, COMPONENT_FOLDER, `crdshift.config.${yaml ? 'yaml' : 'ts'}`);
  console.error(`
1. Read ${config}: ${describeNotes(project)}. Then:

     crdshift check --config ${quote(config)}

2. Name your image of crdshift in ${join(dir, COMPONENT_FOLDER, 'kustomization.yaml')}.
3. Add this to ${scaffold.file}, and \`make deploy\`:

     components:
     - ../crdshift

4. In each envtest suite, call Start of ${join(dir, ENVTEST_FILE)} after testEnv.Start().`);
}

async function startProject(crds: readonly Crd[], file: string, { dir, yaml }: Flags): Promise<void> {
  const draft = yaml ? draftYamlProject(crds, file, dir) : draftProject(crds, file, dir);
  const project = { ...draft, files: new Map([...draft.files, ...(await draftGoldenFolder(crds))]) };
  const usesNpm = project.files.has('package.json');
  await writeProject(project, dir);
  for (const each of project.files.keys()) console.log(join(dir, each));
  console.error(`
Read crdshift.config.${yaml ? 'yaml' : 'ts'}: ${describeNotes(project)}. Then:

  ${dir === '.' ? '' : `cd ${quote(dir)} && `}${usesNpm ? 'npm install && npm run check' : 'crdshift check'}

Once that passes, put real objects into golden/, and run \`${usesNpm ? 'npx ' : ''}crdshift check --golden golden --update\`.`);
}

async function printMissingEdges(crds: readonly Crd[], crdFile: string, config: string): Promise<void> {
  const { edges, text } = await draftMissingEdges(crds, crdFile, config);
  if (!edges.length) {
    console.error(`${config} already joins all the versions, so there is nothing to draft.`);
    return;
  }
  console.log(text);
  const chores = config.endsWith('.yaml') ? '' : ' Import its rules, and write the types again with `crdshift types`.';
  console.error(`\nAdd this to ${config}: ${describeNotes(countNotes(edges))}.${chores} Then run \`crdshift check\`.`);
}

function describeNotes({ guesses, gaps }: NoteCounts): string {
  return `it has ${guesses} GUESS to confirm and ${gaps} TODO to fill`;
}
