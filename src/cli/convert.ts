import { Option, type Command } from 'commander';
import { convertFiles, type ConvertedFile } from '../authoring/upgrade/files.js';
import { loadConfig } from '../config/load.js';
import { prepareConversions } from '../config/prepare.js';
import { CrdshiftError } from '../errors.js';
import { readManifests, replaceFiles, STDIN } from '../files/manifests.js';
import type { ManifestFile } from '../files/manifest.js';
import { indentJson } from '../json/text.js';
import { stringifyYaml } from '../yaml/text.js';
import { StatusLine } from './terminal.js';

interface Flags {
  readonly config?: string;
  readonly to: string;
  readonly write?: boolean;
  readonly output?: 'yaml' | 'json';
  readonly remainder?: 'keep' | 'drop';
}

export default function (command: Command): void {
  command
    .argument('[path...]', 'YAML or JSON files, folders, or - for stdin (the default)')
    .requiredOption('--to <version>', 'such as v2 or example.com/v2')
    .option('--config <file>', 'the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .option('--write', 'replace the files, if all of them convert')
    .addOption(
      new Option('-o, --output <format>', "the format to print (default: the input's)")
        .choices(['yaml', 'json'])
        .conflicts('write'),
    )
    .addOption(
      new Option('--remainder <what>', 'what to do with data that the version cannot hold (default: stop)').choices([
        'keep',
        'drop',
      ]),
    )
    .addHelpText(
      'after',
      `
Examples:
  crdshift convert widget.yaml --to v2
  crdshift convert deploy/ --to v2 --write
  helm template . | crdshift convert - --to v1 --remainder drop`,
    )
    .action(run);
}

async function run(given: string[], flags: Flags): Promise<void> {
  const paths = given.length ? given : [STDIN];
  if ((!given.length && process.stdin.isTTY) || (flags.write && paths.includes(STDIN))) {
    const message = flags.write ? '--write cannot replace stdin' : 'there is nothing to convert';
    throw new CrdshiftError('bad-usage', message, { help: 'name files or folders' });
  }
  const { compiled: conversions } = await prepareConversions(await loadConfig(flags.config));
  const status = new StatusLine();
  async function* files(): AsyncGenerator<ManifestFile> {
    let done = 0;
    for await (const file of readManifests(paths)) {
      yield file;
      status.count(++done, undefined, 'files');
    }
  }
  const notes: string[] = [];
  const results = await convertFiles(files(), conversions, { ...flags, onNote: (note) => notes.push(note) }).finally(
    () => status.clear(),
  );
  for (const note of notes) console.error(note);

  const changed = results.filter(({ converted }) => converted);
  if (!changed.length) console.error(`Found nothing to convert to ${flags.to}.`);
  if (!flags.write) return void process.stdout.write(print(results, flags.output));
  await replaceFiles(new Map(changed.map(({ file, text }) => [file.path, file.encode(text)])));
  for (const { file, converted } of changed) console.log(`${file.path}: ${converted} converted`);
}

function print(results: readonly ConvertedFile[], format: Flags['output']): string | Buffer {
  const [only, ...more] = results;
  if (only && !more.length && (!format || only.file.isJson === (format === 'json'))) return only.file.encode(only.text);
  const valuesOf = ({ values }: ConvertedFile): unknown[] => values.filter((value) => value !== null);
  if (format === 'json') {
    const items = results.flatMap(valuesOf);
    return `${indentJson(items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items })}\n`;
  }
  const texts = results.flatMap((result) =>
    result.file.isJson ? valuesOf(result).map(stringifyYaml) : result.text || [],
  );
  return texts
    .map((text, index) => `${index && !text.startsWith('---') ? '---\n' : ''}${text}${text.endsWith('\n') ? '' : '\n'}`)
    .join('');
}
