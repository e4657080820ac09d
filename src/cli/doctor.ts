import type { Command } from 'commander';
import { connect } from '../kube/client.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { CRDS_PATH } from '../kube/names.js';
import { readCrd, withSiblings } from '../lifecycle/job/crd.js';
import { diagnose, type Diagnosis, type VersionReport } from '../lifecycle/doctor/diagnose.js';
import { GuardCheck } from '../lifecycle/doctor/guard.js';
import { ReferenceCheck } from '../lifecycle/doctor/references.js';
import type { KindChoice } from '../lifecycle/dependents/kinds.js';
import { describeUse, Readers } from '../lifecycle/readers/readers.js';
import { linesOf } from '../lifecycle/job/affected.js';
import type { Crd } from '../schema/crd.js';
import { counted } from '../text/wording.js';
import { addClusterFlags, addSearchFlags } from './cluster-flags.js';
import type { DoctorReport } from './reports.js';

interface Flags extends ClusterOptions {
  readonly json?: boolean;
  readonly dependents?: KindChoice;
  readonly auditLog?: readonly string[];
}

const EXAMPLES = `
It changes nothing: its only patches are dry runs.
It exits with 1 if there is an error or a warning.

Examples:
  crdshift doctor
  crdshift doctor widgets.example.com --json`;

export default function (command: Command): void {
  addSearchFlags(addClusterFlags(command))
    .argument('[crd]', "the CRD's name (default: every CRD)")
    .option('--json', 'print the report as JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (name: string | undefined, flags: Flags) => {
      const client = await connect(flags);
      const caveats: string[] = [];
      const diagnoses: Diagnosis[] = [];
      try {
        // Small pages, since one CRD can be a megabyte.
        const crds =
          name === undefined
            ? client.list<Crd>(CRDS_PATH, { query: { limit: 20 } })
            : await withSiblings(client, await readCrd(client, name));
        const readers = await Readers.read(client, flags.auditLog ?? [], console.error);
        const references = await ReferenceCheck.search(client, flags.dependents);
        caveats.push(readers.caveat, ...(references.caveat ? [references.caveat] : []));
        const checks = { guard: new GuardCheck(client), readers, references };
        for await (const crd of crds) {
          const diagnosis = await diagnose(client, crd, checks);
          diagnoses.push(diagnosis);
          const isOfInterest = name || diagnosis.versions.length > 1 || diagnosis.findings.length > 0;
          if (!flags.json && isOfInterest) console.log(`${format(diagnosis)}\n`);
        }
      } finally {
        client.close();
      }
      const faults = diagnoses.flatMap(({ findings }) => findings).filter(({ severity }) => severity !== 'note');
      const summary = `${faults.length ? counted(faults.length, 'fault') : 'No faults'} in ${counted(diagnoses.length, 'CRD')}.`;
      const report: DoctorReport = { ok: faults.length === 0, crds: diagnoses, caveats };
      console.log(flags.json ? JSON.stringify(report, null, 2) : [...caveats, summary].join('\n'));
      if (!report.ok) process.exitCode = 1;
    });
}

function format({ crd, strategy, objects, versions, findings }: Diagnosis): string {
  const width = Math.max(...versions.map(({ name }) => name.length));
  return [
    `${crd}: conversion ${strategy}${objects === undefined ? '' : `, ${counted(objects, 'object')}`}`,
    ...versions.map((version) => `  ${version.name.padEnd(width)}  ${describe(version)}`),
    ...describeUse(versions).map((line) => `  ${line}`),
    ...findings.flatMap(({ severity, code, message, affected, help }) => [
      `${severity}[${code}]: ${message}`,
      ...(affected ? linesOf(affected) : []).map((line) => `    ${line}`),
      `  help: ${help}`,
    ]),
  ].join('\n');
}

function describe({ served, storage, stored, deprecated, listable }: VersionReport): string {
  return [
    served ? 'served' : 'not served',
    storage ? 'storage' : stored && 'stored',
    deprecated && 'deprecated',
    listable !== undefined && (listable ? 'can be listed' : 'CANNOT be listed'),
  ]
    .filter(Boolean)
    .join(', ');
}
