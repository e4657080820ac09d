// Runs the real kustomize.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '../../../errors.js';
import { printable } from '../../../text/wording.js';

export type Command = readonly [program: string, verb: string];

const COMMANDS: readonly Command[] = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
];

export async function findCommand(): Promise<Command | undefined> {
  for (const command of COMMANDS) if (!((await run(command, ['--help'])) instanceof Error)) return command;
  return undefined;
}

/** The output, or why there is none. A build may read files outside its folder, as many trees need. */
export function build(command: Command, folder: string): Promise<string | Error> {
  return run(command, ['--load-restrictor=LoadRestrictionsNone', folder]);
}

/** Plugins and Helm stay off, as they are by default. Remote parts were ruled out, and Git is barred as well. */
async function run([program, verb]: Command, args: readonly string[]): Promise<string | Error> {
  // Collecting garbage less often saves a short build a quarter of its time.
  const options = { env: { GOGC: '400', ...process.env, GIT_ALLOW_PROTOCOL: 'none' }, maxBuffer: Infinity };
  try {
    return (await promisify(execFile)(program, [verb, ...args], options)).stdout;
  } catch (error) {
    const lines = ((error as { stderr?: string }).stderr || messageOf(error)).split('\n');
    return new Error(printable(lines.find((line) => /^error/i.test(line)) ?? lines[0] ?? '').slice(0, 500));
  }
}
