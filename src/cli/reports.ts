// What --json prints, as docs/reference.md promises. `check` prints a CheckReport.
import type { ErrorCode } from '../errors.js';
import type { Diagnosis } from '../lifecycle/doctor/diagnose.js';
import type { Migration } from '../lifecycle/migrate/migrate.js';
import type { VersionUse } from '../lifecycle/readers/readers.js';
import type { Affected } from '../lifecycle/job/affected.js';

export interface DoctorReport {
  /** Whether there is no error and no warning. */
  readonly ok: boolean;
  readonly crds: readonly Diagnosis[];
  /** What could not be seen. */
  readonly caveats: readonly string[];
}

/** What `migrate --all` prints. */
export interface JobsReport {
  readonly ok: boolean;
  readonly crds: readonly JobReport[];
}

/** Under `dryRun`, a result says what would happen. */
export type JobReport = { readonly crd: string; readonly dryRun: boolean } & JobOutcome;

export type JobOutcome = ({ readonly ok: true } & JobResult) | { readonly ok: false; readonly error: JobError };

export type JobResult = Migration | RetireResult | DetachResult;

export interface RetireResult {
  readonly version: string;
  readonly objects: number;
  /** How many objects had saved values that became real fields. */
  readonly fixed: number;
  /** The managers that move, each with its number of objects. */
  readonly managers: Readonly<Record<string, number>>;
  /** The kinds whose ownerReferences move, each with its number of objects. */
  readonly dependents: Readonly<Record<string, number>>;
  /** How many objects gain defaults of the storage version. */
  readonly defaulted: number;
  /** How many objects have their last-applied annotation converted. */
  readonly applied: number;
  readonly dropped: Affected;
  readonly use: readonly (VersionUse & { readonly name: string })[];
  readonly caveats: readonly string[];
  readonly plan: readonly string[];
  readonly followUp: readonly string[];
}

export interface DetachResult {
  readonly changed: boolean;
  readonly followUp: readonly string[];
}

export interface JobError {
  readonly code: ErrorCode;
  readonly message: string;
  readonly where?: string | undefined;
  readonly help?: string | undefined;
  readonly affected?: Affected | undefined;
}
