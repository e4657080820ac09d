import { InvalidArgumentError, type Command } from 'commander';
import { findConfig } from '../../config/load.js';
import { CrdshiftError, throwIfAny } from '../../errors.js';
import { connect } from '../../kube/client.js';
import type { ClusterOptions } from '../../kube/kubeconfig.js';
import { parseDuration } from '../../text/duration.js';
import { parseNames, parseService, type AttachFlags } from '../attach-flags.js';
import { addClusterFlags } from '../cluster-flags.js';
import { superviseTakeOver } from './take-over.js';
import { testCrd } from './test.js';
import { waitForConfig } from './wait.js';
import type { Webhook } from './webhook.js';

/** The default of `--timeout`, in milliseconds. Helm gives a hook five minutes. */
const PATIENCE = { test: 20_000, 'take-over': 240_000, wait: Infinity };
type Check = keyof typeof PATIENCE;

interface Flags extends ClusterOptions {
  readonly service: NonNullable<AttachFlags['service']>;
  readonly crds?: readonly string[];
  readonly guard: boolean;
  readonly withInjector?: boolean;
  readonly config?: string;
  readonly crdFile?: string;
  readonly timeout?: number;
}

export default function (command: Command): void {
  command
    .addArgument(command.createArgument('<check>', 'see below').choices(Object.keys(PATIENCE)))
    .requiredOption('--service <namespace/name[:port]>', "the webhook's Service", parseService)
    .option('--crds <names>', 'for test and take-over: the CRDs, with commas between', parseNames)
    .option('--no-guard', 'for test and take-over: the webhook has no guard')
    .option('--with-injector', 'for test and take-over: the webhook runs with that flag')
    .option('--config <file>', 'for wait: the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .option('--crd-file <path>', 'for wait: the CRDs to be applied; fails if they too would hold the config back')
    .option(
      '--timeout <duration>',
      'how long to try (default: 20s for test, 4m for take-over, none for wait)',
      parseTimeout,
    );
  addClusterFlags(command)
    .addHelpText(
      'after',
      `
Checks:
  test       The apiserver converts and calls the guard, in dry runs. This is \`helm test\`.
  take-over  The same, once the pods have taken a CRD over. If it fails, the CRD is given back.
  wait       Ends when the CRDs may be applied: only this config serves, or it is held back for them.

Examples:
  crdshift hook test --service hooks/widgets --crds widgets.example.com
  crdshift hook wait --service hooks/widgets --crd-file crd.yaml --timeout 10m`,
    )
    .action(run);
}

async function run(check: Check, flags: Flags): Promise<void> {
  const { crds, service, guard, timeout = PATIENCE[check] } = flags;
  if (check !== 'wait' && !crds) {
    throw new CrdshiftError('bad-usage', `hook ${check} needs --crds`, { help: 'name the CRDs to check' });
  }
  const client = await connect(flags);
  const webhook: Webhook = {
    client,
    target: { service: { ...service, path: '/convert' }, withInjector: flags.withInjector },
    hasGuard: guard,
    say: (subject, text) => console.log(`${subject}: ${text}`),
  };
  try {
    if (check === 'wait') return await waitForConfig(webhook, flags.config ?? findConfig(), flags.crdFile, timeout);
    // One CRD's failure must not keep another from being given back.
    const checkCrd = check === 'test' ? testCrd : superviseTakeOver;
    const results = await Promise.allSettled(crds!.map((name) => checkCrd(webhook, name, timeout)));
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason as unknown] : []));
    for (const error of errors) if (!(error instanceof CrdshiftError)) throw error;
    throwIfAny(errors as CrdshiftError[]);
  } finally {
    client.close();
  }
}

function parseTimeout(text: string): number {
  const nanoseconds = parseDuration(text);
  if (nanoseconds !== undefined && nanoseconds >= 0n) return Number(nanoseconds) / 1e6;
  throw new InvalidArgumentError('Write a duration such as 90s or 10m.');
}
