import type { Argument, Command, Option } from 'commander';

/** The last line of an answer, as kubectl's completion reads it: whether the shell should offer file names. */
const FILES = ':0';
const NO_FILES = ':4';
/** The placeholders of values that are paths, such as `<file>` and `<crd-file>`. */
const PATH_NAME = /file|dir|path|manifest|old/;

interface Candidate {
  readonly word: string;
  readonly description?: string;
}

/** What can complete the last of the `typed` words: a line for each, with a tab before its description. */
export function printCandidates(program: Command, typed: readonly string[]): string {
  const current = typed.at(-1) ?? '';
  const candidates = candidatesFor(program, typed.slice(0, -1), current);
  if (candidates === 'files') return FILES;
  const lines = candidates
    .filter(({ word }) => word.startsWith(current))
    .map(({ word, description }) => (description ? `${word}\t${description}` : word));
  return [...lines, NO_FILES].join('\n');
}

function candidatesFor(command: Command, before: readonly string[], current: string): Candidate[] | 'files' {
  const help = command.createHelp();
  const subcommand = command.commands.find((each) => each.name() === before[0]);
  if (subcommand) return candidatesFor(subcommand, before.slice(1), current);

  const options = help.visibleOptions(command);
  const optionNamed = (word: string | undefined): Option | undefined => options.find(({ long }) => long === word);
  const [, flag] = /^(--[^=]+)=/.exec(current) ?? [];
  if (flag) return valuesOf(optionNamed(flag), `${flag}=`);
  const previous = optionNamed(before.at(-1));
  if (previous?.required) return valuesOf(previous);
  if (current.startsWith('-')) return options.map(({ long, description }) => ({ word: long!, description }));
  if (command.commands.length > 0) {
    return command.commands.map((each) => ({ word: each.name(), description: help.subcommandDescription(each) }));
  }

  const lastFlag = optionNamed(before.findLast((word) => word.startsWith('-')));
  if (previous?.optional || lastFlag?.variadic) return valuesOf(lastFlag);
  const given = before.filter((word, index) => !word.startsWith('-') && !optionNamed(before[index - 1])?.required);
  const expected = command.registeredArguments;
  return valuesOf(expected[given.length] ?? expected.find(({ variadic }) => variadic));
}

function valuesOf(taker: Option | Argument | undefined, prefix: string = ''): Candidate[] | 'files' {
  if (!taker) return [];
  if (taker.argChoices) return taker.argChoices.map((choice) => ({ word: prefix + choice }));
  const placeholder = 'flags' in taker ? taker.flags.replace(/^[^<[]*/, '') : taker.name();
  return PATH_NAME.test(placeholder) ? 'files' : [];
}
