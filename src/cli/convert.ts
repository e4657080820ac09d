import { buffer } from 'node:stream/consumers';
import { InvalidArgumentError, Option, type Command } from 'commander';
import {
  convertPaths,
  type ConvertedFile,
  type ConvertOptions,
  type ConvertResult,
} from '../authoring/upgrade/files.js';
import { formatPlace } from '../authoring/upgrade/report.js';
import { loadConfig } from '../config/load.js';
import { prepareConversions } from '../config/prepare.js';
import { CrdshiftError } from '../errors.js';
import { replaceFiles, STDIN } from '../files/manifests.js';
import { isJsonText } from '../files/documents.js';
import { readBytesSync } from '../files/text.js';
import { indentJson } from '../json/text.js';
import { counted } from '../text/wording.js';
import { stringifyYaml } from '../yaml/text.js';
import { StatusLine } from './terminal.js';

interface Flags {
  readonly config?: string;
  readonly to: string;
  readonly write?: boolean;
  readonly output?: 'yaml' | 'json';
  readonly check?: boolean;
  readonly remainder?: ConvertOptions['remainder'];
}

export default function (command: Command): void {
  command
    .argument('[path...]', 'files, folders, or - for stdin (the default)')
    .requiredOption('--to <version>', 'such as v2 or example.com/v2')
    .option('--config <file>', 'the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .option('--write', 'replace the files, unless there is an error')
    .addOption(new Option('--check', 'write nothing, and exit with 1 if anything would change').conflicts('write'))
    .addOption(
      new Option('-o, --output <format>', "the format to print (default: the input's)")
        .choices(['yaml', 'json'])
        .conflicts(['write', 'check']),
    )
    .option(
      '--remainder <what>',
      'what to do with data that the version cannot hold: keep, drop, or drop=PATH,... (default: stop)',
      parseRemainder,
    )
    .addHelpText(
      'after',
      `
Examples:
  crdshift convert widget.yaml --to v2
  crdshift convert deploy/ --to v2 --write
  crdshift convert . --to v2 --check
  helm template . | crdshift convert - --to v1 --remainder drop`,
    )
    .action(run);
}

/** The paths of repeated flags add up. */
function parseRemainder(text: string, earlier: Flags['remainder']): Flags['remainder'] {
  if (text === 'keep' || text === 'drop') return text;
  const paths = /^drop=(.+)/.exec(text)?.[1]?.split(',') ?? [''];
  if (paths.includes('')) throw new InvalidArgumentError('It must be keep, drop, or such as drop=spec.a,spec.b[].c.');
  return [...(typeof earlier === 'object' ? earlier : []), ...paths.map((path) => path.trim())];
}

async function run(given: string[], flags: Flags): Promise<void> {
  const paths = given.length ? given : [STDIN];
  if ((!given.length && process.stdin.isTTY) || (flags.write && paths.includes(STDIN))) {
    const message = flags.write ? '--write cannot replace stdin' : 'there is nothing to convert';
    throw new CrdshiftError('bad-usage', message, { help: 'name files or folders' });
  }
  const { compiled: conversions } = await prepareConversions(await loadConfig(flags.config));
  const status = new StatusLine();
  const { files, notes, leftovers } = await convertPaths(paths, conversions, {
    to: flags.to,
    remainder: flags.remainder,
    mode: (flags.write && 'write') || (flags.check && 'check') || 'print',
    stdin: paths.includes(STDIN) ? await buffer(process.stdin) : undefined,
    onProgress: (done, total) => status.count(done, total, 'kustomizations'),
  }).finally(() => status.clear());
  for (const note of notes) console.error(note);

  const changed = files.filter(({ converted }) => converted);
  if (!changed.length && !leftovers.length) console.error(`Found nothing to convert to ${flags.to}.`);
  if (flags.write) await write(changed);
  if (flags.write || flags.check) {
    const verb = flags.write ? 'converted' : 'to convert';
    for (const { file, converted } of changed) console.log(`${file.path}: ${converted} ${verb}`);
  } else process.stdout.write(print(files, flags.output));
  if (leftovers.length) console.error(describeLeftovers(leftovers, flags.to));
  // In a pipe, a reference to an old version still works, and is changed where the stream comes from.
  const isUnfinished = leftovers.some(({ file, isReference }) => flags.check || file !== 'stdin' || !isReference);
  if (isUnfinished || (flags.check && changed.length)) process.exitCode = 1;
}

async function write(changed: readonly ConvertedFile[]): Promise<void> {
  // Verifying a large tree takes long enough for someone to save a file.
  const edited = changed.find(({ file }) => !readBytesSync(file.path).equals(file.bytes));
  if (edited) {
    const details = { where: edited.file.path, help: 'nothing was written, so run it again' };
    throw new CrdshiftError('unwritable-file', 'the file was changed while convert ran', details);
  }
  await replaceFiles(new Map(changed.map(({ file, text }) => [file.path, file.encode(text)])));
}

function describeLeftovers(leftovers: ConvertResult['leftovers'], version: string): string {
  const sorted = leftovers.toSorted((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
  const lines = sorted.flatMap((each) => [
    `${formatPlace(each)}: ${each.subject} was not converted: ${each.reason}`,
    ...each.advice.map((line) => `  ${line}`),
  ]);
  return [...lines, `Change ${counted(leftovers.length, 'place')} to ${version} by hand.`].join('\n');
}

/** A page is printed only if it is the only file. */
function print(files: readonly ConvertedFile[], format: Flags['output']): string | Buffer {
  const results = files.length > 1 || format ? files.filter(({ values }) => values) : files;
  const isJson = ({ file }: ConvertedFile): boolean => isJsonText(file.text);
  const [only, ...more] = results;
  if (only && !more.length && (!format || isJson(only) === (format === 'json'))) return only.file.encode(only.text);
  const valuesOf = ({ values = [] }: ConvertedFile): unknown[] => values.filter((value) => value !== null);
  if (format === 'json') {
    const items = results.flatMap(valuesOf);
    return `${indentJson(items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items })}\n`;
  }
  const texts = results.flatMap((result) => (isJson(result) ? valuesOf(result).map(stringifyYaml) : result.text || []));
  return texts
    .map((text, index) => `${index && !text.startsWith('---') ? '---\n' : ''}${text}${text.endsWith('\n') ? '' : '\n'}`)
    .join('');
}
