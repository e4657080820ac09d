#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { CrdshiftError, explain } from '../errors.js';

type Loader = () => Promise<{ default: (command: Command) => void }>;

/** Only the command that runs is imported, so that `serve` loads nothing it does not need. */
const COMMANDS: Record<string, readonly [summary: string, load: Loader]> = {
  init: ['Draft a project from a CRD', () => import('./init.js')],
  check: ['Try to break the conversions', () => import('./check.js')],
  diff: ['Show what a change to a CRD or a config breaks', () => import('./diff.js')],
  convert: ['Convert manifests to another version', () => import('./convert.js')],
  serve: ['Run the conversion webhook', () => import('./serve.js')],
  types: ['Print TypeScript types for the versions of a CRD', () => import('./types.js')],
  doctor: ['Find what is wrong with the versions and the conversion of CRDs', () => import('./doctor.js')],
  migrate: ['Rewrite every object in the storage version', () => import('./migrate.js')],
  retire: ['Remove an old version from a CRD, safely', () => import('./retire.js')],
  detach: ['Take a CRD off its webhook, once that loses nothing', () => import('./detach.js')],
};

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
const program = new Command('crdshift')
  .description('Convert between the versions of a Kubernetes CRD, and lose nothing.')
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError('(add --help for usage)')
  .exitOverride();

// A reader such as `head` may close the pipe before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  const chosen = process.argv.slice(2).find((word) => Object.hasOwn(COMMANDS, word));
  for (const [name, [summary, load]] of Object.entries(COMMANDS)) {
    const command = program.command(name).summary(summary).description(summary);
    if (name === chosen) (await load()).default(command);
  }
  await program.parseAsync();
} catch (error) {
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
