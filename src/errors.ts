/** Input that cannot be used. A command that meets one exits with 2. */
const inputCodes = [
  'bad-usage',
  'unreadable-file',
  'file-exists',
  'invalid-json',
  'invalid-yaml',
  'invalid-protobuf',
  'unusable-crd',
  'invalid-schema',
  'invalid-config',
  'invalid-wiring',
  'invalid-rule',
  'unknown-field',
  'invalid-certificate',
  'invalid-kubeconfig',
  'missing-tool',
] as const;

/** Why one object did not convert. */
export type ConversionCode =
  | 'invalid-object'
  | 'unknown-kind'
  | 'no-route'
  | 'step-failed'
  | 'step-stuck'
  | 'invalid-result'
  | 'protected-metadata'
  | 'wrong-type'
  | 'broken-constraint'
  | 'remainder-too-large';

/** Why a request was not taken up. */
export type RequestCode =
  | 'wrong-path'
  | 'wrong-method'
  | 'wrong-media-type'
  | 'unknown-client'
  | 'invalid-request'
  | 'invalid-review'
  | 'too-large'
  | 'too-deep'
  | 'too-slow'
  | 'overloaded'
  | 'held-back';

/** Why a job failed. */
type JobCode =
  | 'unwritable-file'
  | 'listen-failed'
  | 'cluster-unreachable'
  | 'cluster-refused'
  | 'missing-permission'
  | 'attach-refused'
  | 'unsafe-operation'
  | 'migration-incomplete'
  | 'data-loss'
  | 'check-failed';

/** Every code has an entry in docs/troubleshooting.md. */
export type ErrorCode = (typeof inputCodes)[number] | ConversionCode | RequestCode | JobCode;

export interface ErrorDetails {
  /** The file (with line and column, if known), object or step at fault. */
  readonly where?: string | undefined;
  /** The way out. */
  readonly help?: string | undefined;
  readonly cause?: unknown;
}

/** A fault that a user can fix. Any other error is a bug in crdshift. */
export class CrdshiftError extends Error {
  override readonly name: string = 'CrdshiftError';
  readonly code: ErrorCode;
  readonly where: string | undefined;
  readonly help: string | undefined;

  constructor(code: ErrorCode, message: string, { where, help, cause }: ErrorDetails = {}) {
    super(message, cause === undefined ? {} : { cause });
    this.code = code;
    this.where = where;
    this.help = help;
  }

  /** @internal */
  get exitCode(): 1 | 2 {
    return inputCodes.some((code) => code === this.code) ? 2 : 1;
  }

  /** @internal The same fault, placed in something larger, such as its file. */
  within(place: string): CrdshiftError {
    const where = this.where ? `${place}, ${this.where}` : place;
    return new CrdshiftError(this.code, this.message, { where, help: this.help, cause: this.cause });
  }
}

/** Several faults, reported together so that one run shows them all. */
class Problems extends CrdshiftError {
  constructor(problems: readonly [CrdshiftError, ...CrdshiftError[]]) {
    super(problems[0].code, problems.map((problem) => explain(problem)).join('\n\n'));
  }
}

export function throwIfAny([first, ...rest]: readonly CrdshiftError[]): void {
  if (first) throw new Problems([first, ...rest]);
}

/** A fault as a terminal shows it. */
export function explain(error: CrdshiftError, severity: 'error' | 'warning' = 'error'): string {
  if (error instanceof Problems) return error.message;
  const { code, message, where, help } = error;
  return [`${severity}[${code}]: ${message}`, where && `  in ${where}`, help && `  help: ${help}`]
    .filter(Boolean)
    .join('\n');
}

/** The text of whatever was thrown. Never throws itself. */
export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as { message?: unknown } | null | undefined)?.message;
    return typeof message === 'string' && message ? message : String(thrown);
  } catch {
    return 'a value that cannot be printed';
  }
}
