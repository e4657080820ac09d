#!/usr/bin/env node
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { CrdshiftError, explain } from '../errors.js';
import { readOwnFile } from '../own-files.js';

type Loader = () => Promise<{ default: (command: Command) => void }>;

/** Only the command that runs is imported, so that `serve` loads nothing it does not need. */
const COMMANDS: Record<string, readonly [summary: string, load: Loader]> = {
  init: ['Draft a project from a CRD', () => import('./init.js')],
  check: ['Try to break the conversions', () => import('./check.js')],
  explain: ['Show how an object converts, or write an upgrade guide', () => import('./explain.js')],
  diff: ['Show what a change to a CRD or a config breaks', () => import('./diff.js')],
  convert: ['Convert manifests to another version', () => import('./convert.js')],
  serve: ['Run the conversion webhook', () => import('./serve.js')],
  types: ['Print TypeScript types for the versions of a CRD', () => import('./types.js')],
  doctor: ['Find what is wrong with the versions and the conversion of CRDs', () => import('./doctor.js')],
  migrate: ['Rewrite every object in the storage version', () => import('./migrate.js')],
  retire: ['Remove an old version from a CRD, safely', () => import('./retire.js')],
  detach: ['Take a CRD off its webhook, once that loses nothing', () => import('./detach.js')],
  hook: ['Run a check for Helm, Argo CD or Flux, in a pod', () => import('./hook/command.js')],
  completion: ['Print a script that completes commands in a shell', () => import('./completion/command.js')],
};

/** kubebuilder's patches add the manager's flags to every Deployment. Ours ends its own flags with this word. */
const IGNORE_REST = '--ignore-rest';
/** Node's own code for a program that waits for something that can never happen. */
const STALLED = 13;

/** `words` decide which command is loaded. */
async function programFor(name: string, words: readonly string[]): Promise<Command> {
  const { version } = JSON.parse(readOwnFile('package.json')) as { version: string };
  const program = new Command(name)
    .description('Convert between the versions of a Kubernetes CRD, and lose nothing.')
    .version(version)
    .enablePositionalOptions()
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();
  const chosen = words.find((word) => Object.hasOwn(COMMANDS, word));
  for (const [word, [summary, load]] of Object.entries(COMMANDS)) {
    const command = program.command(word).summary(summary).description(summary);
    if (word === chosen) (await load()).default(command);
  }
  return program;
}

/** kubectl runs a link named `kubectl-crdshift` as a plugin, and asks one named `kubectl_complete-crdshift` to complete. */
async function run(calledAs: string, words: readonly string[]): Promise<void> {
  const isKubectlCompleting = calledAs === 'kubectl_complete-crdshift';
  if (isKubectlCompleting || words[0] === '__complete') {
    const typed = isKubectlCompleting ? words : words.slice(1);
    const { printCandidates } = await import('./completion/candidates.js');
    return console.log(printCandidates(await programFor('crdshift', typed.slice(0, -1)), typed));
  }
  const own = words.includes(IGNORE_REST) ? words.slice(0, words.indexOf(IGNORE_REST)) : words;
  const program = await programFor(calledAs === 'kubectl-crdshift' ? 'kubectl crdshift' : 'crdshift', own);
  await program.parseAsync(own, { from: 'user' });
}

function report(error: unknown): void {
  if (error instanceof CommanderError) {
    // Commander has printed the help, the version or what is wrong with the usage.
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof CrdshiftError) {
    console.error(explain(error));
    process.exitCode = error.exitCode;
  } else {
    throw error;
  }
}

function reportStall(): void {
  console.error('error: the command cannot go on, since a promise never settles. Does the config await one?');
  process.exitCode = STALLED;
}

// A reader such as `head` may close the pipe before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

// The executable is CommonJS, so there can be no top-level await.
process.once('beforeExit', reportStall);
void run(basename(process.argv[1] ?? ''), process.argv.slice(2))
  .finally(() => process.off('beforeExit', reportStall))
  .catch(report);
