import { randomInt } from 'node:crypto';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { printForGithub, printSarif } from '../authoring/annotations.js';
import { DEFAULT_RUNS, DEFAULT_SEED } from '../authoring/check/check.js';
import { readInputObjects, type InputObject } from '../authoring/check/inputs.js';
import { annotationsOf, printReport } from '../authoring/check/report.js';
import { runCheck, type CheckReport } from '../authoring/check/run.js';
import { isOfKind } from '../authoring/recognition.js';
import { findConfig, loadConfig } from '../config/load.js';
import { prepareConversions } from '../config/prepare.js';
import { ConfigWatcher } from '../config/watch.js';
import type { Conversion } from '../convert/define.js';
import type { CompiledConversion } from '../convert/compiled.js';
import { hideWebhookMessage } from '../authoring/live-values.js';
import { ApiError } from '../kube/status.js';
import { CrdshiftError, explain } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { STDIN } from '../files/manifests.js';
import { readText } from '../files/text.js';
import { indentJson } from '../json/text.js';
import { addClusterFlags } from './cluster-flags.js';
import { formatOption, paint, positiveInteger, StatusLine } from './terminal.js';

interface Flags extends ClusterOptions {
  readonly config?: string;
  readonly seed: number;
  readonly runs: number;
  readonly objects?: string[];
  readonly cluster?: boolean;
  readonly webhook?: string;
  readonly webhookCa?: string;
  readonly webhookName?: string;
  readonly golden?: string;
  readonly update?: boolean;
  readonly watch?: boolean;
  readonly verbose?: boolean;
  readonly format: 'text' | 'github' | 'sarif';
  readonly json?: boolean;
}

export default function (command: Command): void {
  command
    .option('--config <file>', 'the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .option('--seed <n>', 'decides which objects are generated: a number, or random', parseSeed, DEFAULT_SEED)
    .option('--runs <n>', 'objects to generate for each direction of each edge', positiveInteger, DEFAULT_RUNS)
    .option('--objects <path...>', 'also try the manifests in these files and folders')
    .option('--golden <dir>', 'each CASE.in.yaml there must convert to its CASE.VERSION.out.yaml files')
    .option('--update', 'write those results, for every other served version')
    .option('--cluster', "also try every one of the cluster's objects; only reads")
    .option('--webhook <url>', "compare every result with an existing webhook's", parseUrl)
    .option('--webhook-ca <file>', "the CA of that webhook's certificate")
    .option('--webhook-name <name>', "the name in that certificate, if it is not the URL's")
    .addOption(
      new Option('--watch', 'run again whenever the config or its files change').conflicts([
        'update',
        'format',
        'json',
      ]),
    )
    .option('--verbose', 'also print the rules, and every warning and note with its object')
    .addOption(formatOption())
    .option('--json', 'print the report as JSON');
  addClusterFlags(command)
    .addHelpText(
      'after',
      `
Examples:
  crdshift check
  crdshift check --golden golden --update
  crdshift check --golden golden --watch
  crdshift check --objects deploy/ --runs 5000
  crdshift check --cluster --context production
  crdshift check --webhook https://127.0.0.1:9443/convert --webhook-ca ca.crt`,
    )
    .action(run);
}

async function run(flags: Flags, command: Command): Promise<void> {
  requireFlag('--cluster', flags.cluster, { '--kubeconfig': flags.kubeconfig, '--context': flags.context });
  requireFlag('--webhook', flags.webhook, { '--webhook-ca': flags.webhookCa, '--webhook-name': flags.webhookName });
  requireFlag('--golden', flags.golden, { '--update': flags.update });
  if (flags.watch) return watch(flags);
  const report = await check(await loadConfig(flags.config), flags);
  if (flags.json) console.log(indentJson(report));
  else if (flags.format === 'sarif') console.log(printSarif(annotationsOf(report), command.parent?.version() ?? ''));
  else if (flags.format === 'github') console.log(printForGithub(annotationsOf(report)));
  else console.log(printReport(report, paint, flags.verbose));
  process.exitCode = report.ok ? 0 : 1;
}

async function watch(flags: Flags): Promise<never> {
  if (flags.objects?.includes(STDIN))
    throw new CrdshiftError('bad-usage', '--watch cannot read stdin again', {
      help: 'give --objects files or folders',
    });
  const watcher = new ConfigWatcher(flags.config ?? findConfig(), [flags.objects ?? [], flags.golden ?? []].flat());
  for (;;) {
    console.clear();
    try {
      console.log(printReport(await check(await watcher.load(), flags), paint, flags.verbose));
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      console.error(explain(error));
    }
    console.error('\nWaiting for a change. Ctrl-C stops.');
    await watcher.changed();
  }
}

async function check(config: readonly Conversion[], flags: Flags): Promise<CheckReport> {
  const { compiled: conversions, warnings } = await prepareConversions(config);
  for (const warning of warnings) console.error(explain(warning, 'warning'));
  const manifests = flags.objects ? await readInputObjects(flags.objects, conversions, console.error) : [];
  const ca = flags.webhookCa && (await readText(flags.webhookCa));
  const webhook = flags.webhook ? { url: flags.webhook, ca, serverName: flags.webhookName } : undefined;
  const client = flags.cluster ? await (await import('../kube/client.js')).connect(flags) : undefined;

  async function* inputsOf(compiled: CompiledConversion): AsyncGenerator<InputObject> {
    yield* manifests.filter(({ object }) => isOfKind(object, compiled));
    if (client) yield* liveObjects(client, compiled);
  }
  const status = new StatusLine();
  const onProgress = (what: string, done: number, total?: number): void => status.count(done, total, what);
  try {
    return await runCheck(conversions, { ...flags, webhook, inputsOf, onProgress });
  } finally {
    status.clear();
    client?.close();
  }
}

/** Read in the stored version first, so that this works before any webhook does. */
async function* liveObjects(client: KubeClient, compiled: CompiledConversion): AsyncGenerator<InputObject> {
  const [{ readCrd, withSiblings }, { listObjects }] = await Promise.all([
    import('../lifecycle/job/crd.js'),
    import('../lifecycle/job/objects.js'),
  ]);
  const crd = await readCrd(client, compiled.crd.metadata.name);
  const served = crd.spec.versions.filter((version) => version.served);
  const versions = served.sort((a, b) => Number(b.storage) - Number(a.storage)).map(({ name }) => name);
  if (!versions.length)
    throw new CrdshiftError('check-failed', `the cluster serves no version of ${crd.metadata.name}`);
  for (const each of await withSiblings(client, crd)) {
    try {
      for await (const { items } of listObjects(client, each, { versions }))
        yield* items.map((object) => ({ object, isStored: true as const }));
    } catch (error) {
      throw error instanceof ApiError ? hideWebhookMessage(error) : error;
    }
  }
}

function requireFlag(name: string, value: unknown, dependents: Record<string, unknown>): void {
  const stray = Object.keys(dependents).find((flag) => dependents[flag]);
  if (stray && !value)
    throw new CrdshiftError('bad-usage', `${stray} has no effect without ${name}`, { help: `add ${name}` });
}

function parseSeed(text: string): number {
  if (text === 'random') return randomInt(1_000_000);
  if (/^-?\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, or random.');
}

function parseUrl(text: string): string {
  if (URL.canParse(text) && text.startsWith('https://')) return text;
  throw new InvalidArgumentError('It must be an https URL, such as https://127.0.0.1:9443/convert.');
}
