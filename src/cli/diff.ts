import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { printForGithub, printSarif } from '../authoring/annotations.js';
import { readInputObjects } from '../authoring/check/inputs.js';
import { ACCEPTANCE_FILE, confinedAlphaVersions, readAcceptances } from '../authoring/diff/acceptance.js';
import { diffCrd, removedCrd, type CrdDiff } from '../authoring/diff/diff.js';
import { objectSourceOf } from '../authoring/diff/objects.js';
import { annotationsOf } from '../authoring/diff/pull-request.js';
import { printDiffReport, diffReportOf } from '../authoring/diff/report.js';
import {
  readFromCluster,
  readFromGit,
  readFromPath,
  readSides,
  type Files,
  type Sides,
} from '../authoring/diff/sources.js';
import { configsIn, findConfig } from '../config/load.js';
import { CrdshiftError } from '../errors.js';
import { connect, type KubeClient } from '../kube/client.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { indentJson } from '../json/text.js';
import { addClusterFlags } from './cluster-flags.js';
import { formatOption, paint } from './terminal.js';

interface Flags extends ClusterOptions {
  readonly against: string;
  readonly config?: string;
  readonly objects?: string[];
  readonly accept?: string;
  readonly allowAlpha?: boolean;
  readonly format: 'text' | 'github' | 'sarif';
  readonly json?: boolean;
}

export default function (command: Command): void {
  command
    .argument('[crd-file]', 'the new CRDs, as a file or a folder (default: the config and its CRDs)')
    .requiredOption('--against <old>', 'git:REF, cluster, or the path of the old CRDs or config')
    .option('--config <file>', 'the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .option('--objects <path...>', 'count and name the manifests in these files and folders that are hit')
    .option('--accept <file>', `the accepted findings (default: ${ACCEPTANCE_FILE}, if it exists)`)
    .option('--allow-alpha', 'accept all that breaks only alpha versions')
    .addOption(formatOption())
    .option('--json', 'print the report as JSON');
  addClusterFlags(command)
    .addHelpText(
      'after',
      `
Examples:
  crdshift diff config/crd/bases --against git:origin/main
  crdshift diff crd.yaml --against cluster --context production
  crdshift diff --against git:v1.2.0 --objects deploy/ --format github

With git:REF and a config, the config of that commit is run.`,
    )
    .action(run);
}

async function run(crdFile: string | undefined, flags: Flags, command: Command): Promise<void> {
  const isCluster = flags.against === 'cluster';
  if (!isCluster && (flags.kubeconfig ?? flags.context)) {
    throw new CrdshiftError('bad-usage', '--kubeconfig and --context have no effect without --against cluster');
  }
  const acceptanceFile = flags.accept ?? (existsSync(ACCEPTANCE_FILE) ? ACCEPTANCE_FILE : undefined);
  const acceptances = acceptanceFile === undefined ? new Map<string, string>() : await readAcceptances(acceptanceFile);

  // Beside a CRD file, a config that was not asked for only tells which versions have an edge.
  const comparesResults = crdFile === undefined || flags.config !== undefined;
  const files = {
    crds: crdFile,
    config: flags.config ?? (crdFile === undefined ? findConfigOrExplain() : configsIn('.')[0]),
  };
  const after = await readSides(files);
  const client = isCluster ? await connect(flags) : undefined;
  let before: Sides;
  let diffs: CrdDiff[];
  try {
    before = await readOld(flags.against, comparesResults ? files : { crds: crdFile }, after, client);
    diffs = await compareAll(before, after, { ...flags, client, comparesResults, isOfConfig: crdFile === undefined });
  } finally {
    client?.close();
  }

  const mayBreak = (name: string): string[] => {
    const old = before.get(name);
    return flags.allowAlpha && old ? confinedAlphaVersions(old.crd) : [];
  };
  const report = diffReportOf(diffs, acceptances, mayBreak);
  if (flags.json) console.log(indentJson(report));
  else if (flags.format === 'sarif')
    console.log(printSarif(await annotationsOf(report, files, after), command.parent?.version() ?? ''));
  else if (flags.format === 'github') console.log(printForGithub(await annotationsOf(report, files, after)));
  else console.log(printDiffReport(report, paint));
  process.exitCode = report.ok ? 0 : 1;
}

function findConfigOrExplain(): string {
  if (configsIn('.').length > 0) return findConfig();
  const help = 'name the CRD file, as in `crdshift diff crd.yaml --against git:origin/main`, or pass --config';
  throw new CrdshiftError('bad-usage', 'there is no CRD file to compare, and no config in this folder', { help });
}

function readOld(against: string, files: Files, after: Sides, client: KubeClient | undefined): Promise<Sides> {
  if (client) return readFromCluster(client, after.keys());
  if (against.startsWith('git:')) return readFromGit(against.slice('git:'.length), files, after, console.error);
  return readFromPath(against, files.config !== undefined);
}

async function compareAll(
  before: Sides,
  after: Sides,
  options: Flags & { client: KubeClient | undefined; comparesResults: boolean; isOfConfig: boolean },
): Promise<CrdDiff[]> {
  const { against, objects: paths, client, comparesResults, isOfConfig } = options;
  const kinds = [...after.values()].map(({ compiled }) => compiled);
  const inputs = paths ? await readInputObjects(paths, kinds, console.error) : [];
  const diffs = [...before.keys()].filter((name) => !after.has(name)).map((name) => removedCrd(name, isOfConfig));
  for (const [name, side] of after) {
    const old = before.get(name);
    if (old) {
      diffs.push(await diffCrd(old, side, { objects: objectSourceOf(old, inputs, client), comparesResults }));
    } else {
      console.error(
        `${name} is new: ${against} lacks it, so nothing can break. If it was elsewhere, give --against that file.`,
      );
      diffs.push({ crd: name, findings: [] });
    }
  }
  return diffs;
}
