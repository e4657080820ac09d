import { randomInt } from 'node:crypto';
import { InvalidArgumentError, type Command } from 'commander';
import { checkConversion, DEFAULT_RUNS, type KindReport } from '../authoring/check/check.js';
import { printReport, reportOf } from '../authoring/check/report.js';
import { readInputObjects, type InputObject } from '../authoring/check/inputs.js';
import { isOfKind } from '../authoring/recognition.js';
import { loadConfig } from '../config/load.js';
import { prepareConversions } from '../config/prepare.js';
import type { CompiledConversion } from '../convert/compiled.js';
import { CrdshiftError, explain } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { readText } from '../files/text.js';
import { indentJson } from '../json/text.js';
import { addClusterFlags } from './cluster-flags.js';
import { paint, positiveInteger, StatusLine } from './terminal.js';

interface Flags extends ClusterOptions {
  readonly config?: string;
  readonly seed?: number;
  readonly runs: number;
  readonly objects?: string[];
  readonly cluster?: boolean;
  readonly webhook?: string;
  readonly webhookCa?: string;
  readonly webhookName?: string;
  readonly json?: boolean;
}

export default function (command: Command): void {
  command
    .option('--config <file>', 'the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .option('--seed <n>', 'make the objects of an earlier run again (default: a random one)', parseSeed)
    .option('--runs <n>', 'objects to generate for each direction of each edge', positiveInteger, DEFAULT_RUNS)
    .option('--objects <path...>', 'also try the manifests in these files and folders')
    .option('--cluster', "also try every one of the cluster's objects; only reads")
    .option('--webhook <url>', "compare every result with an existing webhook's", parseUrl)
    .option('--webhook-ca <file>', "the CA of that webhook's certificate")
    .option('--webhook-name <name>', "the name in that certificate, if it is not the URL's")
    .option('--json', 'print the report as JSON');
  addClusterFlags(command)
    .addHelpText(
      'after',
      `
Examples:
  crdshift check
  crdshift check --objects deploy/ --runs 5000
  crdshift check --cluster --context production
  crdshift check --webhook https://127.0.0.1:9443/convert --webhook-ca ca.crt`,
    )
    .action(run);
}

async function run(flags: Flags): Promise<void> {
  const { seed = randomInt(1_000_000), runs } = flags;
  requireFlag('--cluster', flags.cluster, { '--kubeconfig': flags.kubeconfig, '--context': flags.context });
  requireFlag('--webhook', flags.webhook, { '--webhook-ca': flags.webhookCa, '--webhook-name': flags.webhookName });
  const { compiled: conversions, warnings } = await prepareConversions(await loadConfig(flags.config));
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
  const reports: KindReport[] = [];
  try {
    for (const compiled of conversions) {
      const onProgress = (what: string, done: number, total?: number): void =>
        status.count(done, total, `${compiled.crd.spec.names.kind} ${what}`);
      reports.push(await checkConversion(compiled, { seed, runs, webhook, inputs: inputsOf(compiled), onProgress }));
    }
  } finally {
    status.clear();
    client?.close();
  }
  const report = reportOf(reports, seed, runs);
  console.log(flags.json ? indentJson(report) : printReport(report, paint));
  process.exitCode = report.ok ? 0 : 1;
}

/** Read in the stored version first, so that this works before any webhook does. */
async function* liveObjects(client: KubeClient, compiled: CompiledConversion): AsyncGenerator<InputObject> {
  const [{ readCrd }, { listObjects }] = await Promise.all([
    import('../lifecycle/job/crd.js'),
    import('../lifecycle/job/objects.js'),
  ]);
  const crd = await readCrd(client, compiled.crd.metadata.name);
  const served = crd.spec.versions.filter((version) => version.served);
  const versions = served.sort((a, b) => Number(b.storage) - Number(a.storage)).map(({ name }) => name);
  if (!versions.length)
    throw new CrdshiftError('check-failed', `the cluster serves no version of ${crd.metadata.name}`);
  for await (const { items } of listObjects(client, crd, { versions })) yield* items.map((object) => ({ object }));
}

function requireFlag(name: string, value: unknown, dependents: Record<string, unknown>): void {
  const stray = Object.keys(dependents).find((flag) => dependents[flag]);
  if (stray && !value)
    throw new CrdshiftError('bad-usage', `${stray} has no effect without ${name}`, { help: `add ${name}` });
}

function parseSeed(text: string): number {
  if (/^-?\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

function parseUrl(text: string): string {
  if (URL.canParse(text) && text.startsWith('https://')) return text;
  throw new InvalidArgumentError('It must be an https URL, such as https://127.0.0.1:9443/convert.');
}
