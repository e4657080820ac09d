import type { Command } from 'commander';
import { readInputObjects } from '../authoring/check/inputs.js';
import { printGuide } from '../authoring/explain/guide.js';
import { explainObject } from '../authoring/explain/trace.js';
import { InstrumentedConversion } from '../authoring/instrumented.js';
import { isOfKind } from '../authoring/recognition.js';
import { loadConfig } from '../config/load.js';
import { prepareConversions } from '../config/prepare.js';
import type { CompiledConversion } from '../convert/compiled.js';
import { splitApiVersion } from '../convert/error.js';
import { CrdshiftError, explain } from '../errors.js';
import { paint } from './terminal.js';

interface Flags {
  readonly config?: string;
  readonly from?: string;
  readonly to: string;
  readonly name?: string;
}

export default function (command: Command): void {
  command
    .argument('[path...]', 'files, folders, or - for stdin: show what each step does to these objects')
    .requiredOption('--to <version>', 'such as v2 or example.com/v2')
    .option('--from <version>', "without a path: write the upgrade guide for the CRD's users, in Markdown")
    .option('--name <crd>', 'the one CRD to explain, such as widgets.example.com (default: all that have the versions)')
    .option('--config <file>', 'the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .addHelpText(
      'after',
      `
Examples:
  crdshift explain widget.yaml --to v2
  kubectl get widget web -o yaml | crdshift explain - --to v1
  crdshift explain --from v1 --to v2 > UPGRADING.md`,
    )
    .action(run);
}

async function run(paths: string[], { config, from, to, name }: Flags): Promise<void> {
  if (paths.length > 0 === (from !== undefined)) {
    const help = 'name manifests to see what each step does to them, or give --from for an upgrade guide';
    throw new CrdshiftError('bad-usage', 'explain takes either paths or --from', { help });
  }
  const { compiled: all } = await prepareConversions(await loadConfig(config));
  const conversions = choose(all, name, from === undefined ? [to] : [from, to]).map(
    (each) => new InstrumentedConversion(from === undefined ? each : each.authoredPart()),
  );
  const [, target] = splitApiVersion(to);
  await (from === undefined
    ? explainObjects(conversions, paths, target)
    : writeGuides(conversions, splitApiVersion(from)[1], target));
}

function choose(
  all: readonly CompiledConversion[],
  name: string | undefined,
  versions: readonly string[],
): CompiledConversion[] {
  const named = all.filter(({ crd }) => name === undefined || crd.metadata.name === name);
  if (!named.length) {
    const help = `choose one of ${all.map(({ crd }) => crd.metadata.name).join(', ')}`;
    throw new CrdshiftError('bad-usage', `the config has no CRD named ${name}`, { help });
  }
  const chosen = named.filter(({ crd, shapes }) =>
    versions
      .map(splitApiVersion)
      .every(([group, version]) => shapes.has(version) && (!group || group === crd.spec.group)),
  );
  if (chosen.length) return chosen;
  const help = named.map(({ crd, shapes }) => `${crd.metadata.name} has ${[...shapes.keys()].join(', ')}`).join('; ');
  throw new CrdshiftError('bad-usage', `no CRD of the config has ${versions.join(' and ')}`, { help });
}

async function explainObjects(
  conversions: readonly InstrumentedConversion[],
  paths: readonly string[],
  to: string,
): Promise<void> {
  const inputs = await readInputObjects(
    paths,
    conversions.map(({ compiled }) => compiled),
    console.error,
  );
  for (const [index, { object, place }] of inputs.entries()) {
    const instrumented = conversions.find(({ compiled }) => isOfKind(object, compiled))!;
    const { text, error } = explainObject(instrumented, object, to, paint);
    console.log(`${index ? '\n' : ''}${inputs.length > 1 ? `${place}: ` : ''}${text}`);
    if (!error) continue;
    console.error(`\n${explain(error.within(place!))}`);
    process.exitCode = 1;
  }
}

async function writeGuides(conversions: readonly InstrumentedConversion[], from: string, to: string): Promise<void> {
  if (from === to)
    throw new CrdshiftError('bad-usage', `--from and --to are both ${to}`, { help: 'name two versions' });
  const guides: string[] = [];
  for (const instrumented of conversions) {
    const route = instrumented.routes.find((each) => each.from.name === from && each.to.name === to)!;
    guides.push(await printGuide(instrumented, route));
  }
  console.log(guides.join('\n\n'));
}
