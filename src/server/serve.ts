import { setTimeout as sleep } from 'node:timers/promises';
import { collectDefaultMetrics } from 'prom-client';
import type { AttachOptions } from '../attach/attach.js';
import { prepareKinds, type Conversions, type Prepared } from '../config/prepare.js';
import { Registry } from '../convert/registry.js';
import { CrdshiftError } from '../errors.js';
import { readText } from '../manifests/text.js';
import { expiryOf, readCertificates, type KeyPair } from '../pki/inspect.js';
import { followKeyPair, readKeyPair } from './certificate.js';
import { HttpsServer, type ClientAuth } from './https.js';
import { limitsFrom, type Limits } from './limits.js';
import { listen } from './listen.js';
import { useLiveCrd } from './live.js';
import { createLog, type Log, type LogLevel } from './log.js';
import { Metrics } from './metrics.js';
import { createProbeServer } from './probes.js';
import { Reporter } from './reporter.js';
import { startWatchdog } from './watchdog.js';
import { Webhook } from './webhook.js';

/** Each has the meaning and the default of the `crdshift serve` flag of its name. */
export interface ServeOptions extends Partial<Limits> {
  readonly conversions: Conversions;
  readonly certDir?: string | undefined;
  readonly host?: string | undefined;
  /** 0 picks a free port. */
  readonly port?: number;
  readonly path?: string;
  /** 0 picks a free port. */
  readonly metricsPort?: number;
  readonly clientCa?: string | undefined;
  readonly clientName?: string | undefined;
  readonly drainSeconds?: number;
  readonly logLevel?: LogLevel;
  /** A logger of your own, instead of `logLevel`. */
  readonly log?: Log;
}

export interface Server {
  readonly port: number;
  readonly metricsPort: number;
  /** Turns unready, serves `drainSeconds` more while asking callers to reconnect, and ends. */
  close(): Promise<void>;
}

export const DEFAULTS = {
  certDir: 'certs',
  port: 9443,
  path: '/convert',
  metricsPort: 8080,
  drainSeconds: 5,
  logLevel: 'info',
} as const;

/** Starts the webhook. It handles no signals: call `close` on SIGTERM. */
export async function serve(options: ServeOptions): Promise<Server> {
  return startServer(await prepareKinds(options.conversions), options);
}

export async function startServer(
  { conversions, kinds, warnings }: Prepared,
  options: Omit<ServeOptions, 'conversions'>,
  attachment?: AttachOptions,
): Promise<Server> {
  const { host, path = DEFAULTS.path, certDir = DEFAULTS.certDir, drainSeconds = DEFAULTS.drainSeconds } = options;
  const log = options.log ?? createLog(options.logLevel ?? DEFAULTS.logLevel);
  for (const { code, where, help, message } of warnings) log.warn({ code, where, help }, message);

  const metrics = new Metrics();
  const registry = new Registry(kinds);
  const webhook = new Webhook(registry, new Reporter(registry, log, metrics), limitsFrom(options));
  const https = new HttpsServer(webhook, path, await clientAuthOf(options));

  let isAttached = !attachment;
  let expiry = 0;
  const useKeyPair = (pair: KeyPair): void => {
    https.useKeyPair(pair);
    expiry = expiryOf(readCertificates(pair.cert)[0]!);
    metrics.certificateExpiry.set(expiry / 1000);
    log[expiry < Date.now() ? 'error' : 'info']({ expires: new Date(expiry) }, 'loaded a certificate');
  };
  const probes = createProbeServer(metrics.registry, () => {
    if (https.isDraining) return 'shutting down';
    if (!isAttached) return 'not attached to the CRDs yet; the log says why';
    return expiry < Date.now() ? 'the certificate has expired' : undefined;
  });

  const cleanUps: (() => unknown)[] = [];
  const stop = async (): Promise<void> => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  };
  try {
    if (!attachment) {
      const pair = await readKeyPair(certDir);
      useKeyPair(pair);
      const onError = ({ code, where, message }: CrdshiftError): void => {
        metrics.reloadErrors.inc();
        log.error({ code, where }, `keeping the old certificate: ${message}`);
      };
      cleanUps.push(followKeyPair(certDir, pair, useKeyPair, onError));
    }
    cleanUps.push(startWatchdog(webhook, log), () => probes.close().closeAllConnections());
    const port = await https.listen(host, options.port ?? DEFAULTS.port);
    cleanUps.push(() => https.close());
    const metricsPort = await listen(probes, host, options.metricsPort ?? DEFAULTS.metricsPort, '--metrics-port');
    collectDefaultMetrics({ register: metrics.registry, eventLoopMonitoringPrecision: 100 });

    if (attachment) {
      const { attach } = await import('../attach/attach.js');
      const attached = await attach(attachment, {
        log,
        useKeyPair,
        useCrd: (crd) => useLiveCrd(conversions.get(crd.metadata.name)!, crd, registry, log, metrics),
        countError: () => metrics.attachErrors.inc(),
        markReady: () => void (isAttached = true),
      });
      cleanUps.unshift(() => attached.stop());
    }
    log.info({ port, path, metricsPort, crds: [...conversions.keys()] }, 'listening');

    let closing: Promise<void> | undefined;
    const close = async (): Promise<void> => {
      https.isDraining = true;
      log.info({ seconds: drainSeconds }, 'draining');
      await sleep(drainSeconds * 1000);
      await stop();
    };
    return { port, metricsPort, close: () => (closing ??= close()) };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function clientAuthOf({ clientCa, clientName }: Partial<ServeOptions>): Promise<ClientAuth | undefined> {
  if (!clientCa && clientName) throw new CrdshiftError('bad-usage', '--client-name needs --client-ca');
  if (!clientCa) return undefined;
  const ca = await readText(clientCa);
  if (readCertificates(ca).length > 0) return { ca, name: clientName };
  throw new CrdshiftError('invalid-certificate', 'the file holds no PEM certificate', { where: clientCa });
}
