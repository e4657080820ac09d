import { join } from 'node:path';
import type { Command } from 'commander';
import { draftProject, writeProject } from '../authoring/init/project.js';
import { quote } from '../text/shell.js';
import { chooseCrds } from './types.js';

export default function (command: Command): void {
  command
    .argument('<crd-file>', 'a YAML, JSON or protobuf file, or a folder of them')
    .option('--dir <dir>', 'where to write the project; nothing is overwritten', '.')
    .option('--name <crd>', 'the one CRD to draft, such as widgets.example.com (default: all with several versions)')
    .addHelpText(
      'after',
      `
Examples:
  crdshift init widgets.yaml
  crdshift init config/crd/bases --name widgets.example.com --dir conversion`,
    )
    .action(async (file: string, { dir, name }: { dir: string; name?: string }) => {
      const project = await draftProject(await chooseCrds(file, name), file, dir);
      await writeProject(project, dir);
      for (const each of project.files.keys()) console.log(join(dir, each));
      console.error(`
Read crdshift.config.ts: it has ${project.guesses} GUESS to confirm and ${project.gaps} TODO to fill. Then:

  ${dir === '.' ? '' : `cd ${quote(dir)} && `}npm install && npm run check`);
    });
}
