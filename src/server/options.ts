import type { Conversions } from '../config/prepare.js';
import { CrdshiftError } from '../errors.js';
import { readText } from '../files/text.js';
import { readCertificates } from '../pki/inspect.js';
import type { Limits } from './review/limits.js';
import type { Log, LogLevel } from './telemetry/log.js';

/** Each has the meaning and the default of the `crdshift serve` flag of its name. */
export interface ServeOptions extends Partial<Limits> {
  readonly conversions: Conversions;
  readonly certDir?: string | undefined;
  readonly host?: string | undefined;
  /** 0 picks a free port. */
  readonly port?: number;
  readonly path?: string;
  /** `false` is `--no-guard`. */
  readonly guard?: boolean;
  /** 0 picks a free port. */
  readonly guardPort?: number | undefined;
  /** 0 picks a free port. */
  readonly metricsPort?: number;
  readonly clientCa?: string | undefined;
  readonly clientName?: string | undefined;
  readonly drainSeconds?: number;
  readonly logLevel?: LogLevel;
  /** A logger of your own, instead of `logLevel`. */
  readonly log?: Log;
}

export const DEFAULTS = {
  certDir: 'certs',
  port: 9443,
  path: '/convert',
  metricsPort: 8080,
  drainSeconds: 5,
  logLevel: 'info',
} as const;

export interface ClientAuth {
  /** PEM certificates, one of which must have signed the client's. */
  readonly ca: string;
  /** The common name or DNS name that the client's certificate must have. */
  readonly name?: string | undefined;
}

export async function clientAuthOf({ clientCa, clientName }: Partial<ServeOptions>): Promise<ClientAuth | undefined> {
  if (!clientCa && clientName) throw new CrdshiftError('bad-usage', '--client-name needs --client-ca');
  if (!clientCa) return undefined;
  const ca = await readText(clientCa);
  if (readCertificates(ca).length > 0) return { ca, name: clientName };
  throw new CrdshiftError('invalid-certificate', 'the file holds no PEM certificate', { where: clientCa });
}
