import { join } from 'node:path';
import type { Command } from 'commander';
import { draftMissingEdges, findConfigIn } from '../authoring/init/missing-edges.js';
import { countNotes, crdFileFrom, draftProject, draftYamlProject, writeProject } from '../authoring/init/project.js';
import type { NoteCounts } from '../authoring/init/project.js';
import type { Crd } from '../schema/crd.js';
import { quote } from '../text/shell.js';
import { chooseCrds } from './types.js';

interface Flags {
  readonly dir: string;
  readonly name?: string;
  readonly yaml?: boolean;
}

export default function (command: Command): void {
  command
    .argument('<crd-file>', 'a YAML, JSON or protobuf file, or a folder of them')
    .option('--dir <dir>', 'where to write the project; nothing is overwritten', '.')
    .option('--name <crd>', 'the one CRD to draft, such as widgets.example.com (default: all with several versions)')
    .option('--yaml', "draft a YAML config and the chart's values, and no npm project")
    .addHelpText(
      'after',
      `
If the folder has a config already, the edges that it lacks are printed, and nothing is written.

Examples:
  crdshift init widgets.yaml --yaml
  crdshift init config/crd/bases --name widgets.example.com --dir conversion`,
    )
    .action(async (file: string, flags: Flags) => {
      const crds = await chooseCrds(file, flags.name);
      const config = findConfigIn(flags.dir);
      await (config ? printMissingEdges(crds, crdFileFrom(flags.dir, file), config) : startProject(crds, file, flags));
    });
}

async function startProject(crds: readonly Crd[], file: string, { dir, yaml }: Flags): Promise<void> {
  const project = yaml ? draftYamlProject(crds, file, dir) : await draftProject(crds, file, dir);
  await writeProject(project, dir);
  for (const each of project.files.keys()) console.log(join(dir, each));
  console.error(`
Read crdshift.config.${yaml ? 'yaml' : 'ts'}: ${describeNotes(project)}. Then:

  ${dir === '.' ? '' : `cd ${quote(dir)} && `}${yaml ? 'crdshift check' : 'npm install && npm run check'}`);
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
