import type { Command } from 'commander';
import { printTypes } from '../authoring/types/print.js';
import { authoredPartOf } from '../crossplane/fields.js';
import { CrdshiftError } from '../errors.js';
import { readCrds } from '../files/crds.js';
import type { Crd } from '../schema/crd.js';

export default function (command: Command): void {
  command
    .argument('<crd-file>', 'a YAML, JSON or protobuf file, or a folder of them')
    .option('--name <crd>', 'the one CRD to print, such as widgets.example.com (default: all that are there)')
    .addHelpText('after', '\nExample:\n  crdshift types cronjobs.yaml > cronjob.types.ts')
    .action(async (file: string, { name }: { name?: string }) => {
      process.stdout.write(printTypes(...(await chooseCrds(file, name))));
    });
}

/** The CRDs of a file or, with --name, that one. They have only the fields that steps can see. */
export async function chooseCrds(file: string, name: string | undefined): Promise<Crd[]> {
  const crds = await readCrds(file);
  const chosen = crds.filter(({ metadata }) => name === undefined || metadata.name === name);
  if (chosen.length) return chosen.map(authoredPartOf);
  const help = `choose one of ${crds.map(({ metadata }) => metadata.name).join(', ')}`;
  throw new CrdshiftError('bad-usage', `found no CRD named ${name}`, { where: file, help });
}
