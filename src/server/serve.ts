import { setTimeout as sleep } from 'node:timers/promises';
import { collectDefaultMetrics } from 'prom-client';
import type { AttachSettings } from '../attach/attach.js';
import { prepareConversions, type Prepared } from '../config/prepare.js';
import { explain } from '../errors.js';
import { collectGarbage } from './garbage.js';
import { ServingCertificate } from './https/certificate.js';
import { limitConnections } from './https/connections.js';
import { HttpsServer } from './https/server.js';
import { listen } from './https/listen.js';
import { ServedConfig, type NewConfig } from './reload.js';
import { createLog } from './telemetry/log.js';
import { labelsOf, Metrics } from './telemetry/metrics.js';
import { clientAuthOf, DEFAULTS, type ServeOptions } from './options.js';
import { createProbeServer } from './telemetry/probes.js';
import { Webhook } from './review/webhook.js';

const MAX_PROBE_CONNECTIONS = 256;

export interface Server {
  readonly port: number;
  readonly metricsPort: number;
  /** Only if `guardPort` was given. */
  readonly guardPort: number | undefined;
  /** Turns unready, serves `drainSeconds` more while asking callers to reconnect, and ends. */
  close(): Promise<void>;
}

/** Starts the webhook. It handles no signals: call `close` on SIGTERM. */
export async function serve(options: ServeOptions): Promise<Server> {
  const { reload: _reload, ...server } = await startServer(await prepareConversions(options.conversions), options);
  return server;
}

/** @internal */
export async function startServer(
  prepared: Prepared,
  options: Omit<ServeOptions, 'conversions'>,
  attachment?: AttachSettings,
): Promise<Server & { readonly reload: (loading: Promise<NewConfig>) => Promise<void> }> {
  const { host, path = DEFAULTS.path, certDir = DEFAULTS.certDir, drainSeconds = DEFAULTS.drainSeconds } = options;
  const log = options.log ?? createLog(options.logLevel ?? DEFAULTS.logLevel);
  const { conversions } = prepared;
  const metrics = new Metrics();
  const clientAuth = await clientAuthOf(options);
  const webhook = new Webhook(prepared, options, log, metrics);
  const config = new ServedConfig(prepared, attachment, webhook, log, metrics);
  const https = new HttpsServer(webhook, { path, guard: options.guard ?? true }, clientAuth);
  const certificate = new ServingCertificate(https, log, metrics);

  let isAttached = !attachment;
  const probes = createProbeServer(metrics.registry, () => {
    if (https.isDraining) return 'shutting down';
    if (https.refusal) return explain(https.refusal);
    if (!isAttached) return 'not attached to the CRDs yet; the log says why';
    return certificate.fault;
  });
  limitConnections(probes, MAX_PROBE_CONNECTIONS, webhook.reporter);

  // These run in reverse order.
  const cleanUps: (() => unknown)[] = [() => webhook.converter.stop()];
  const stop = async (): Promise<void> => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  };
  try {
    if (!attachment) cleanUps.push(await certificate.followFolder(certDir));
    cleanUps.push(() => probes.close().closeAllConnections());
    const port = await https.listen(host, options.port ?? DEFAULTS.port);
    cleanUps.push(() => https.close());
    const guardPort = options.guardPort === undefined ? undefined : await https.listenForGuard(host, options.guardPort);
    const metricsPort = await listen(probes, host, options.metricsPort ?? DEFAULTS.metricsPort, '--metrics-port');
    collectDefaultMetrics({ register: metrics.registry, eventLoopMonitoringPrecision: 100 });

    if (attachment) {
      const { attach } = await import('../attach/attach.js');
      const attached = await attach(attachment, {
        log,
        useKeyPair: (pair, authorities) => certificate.use(pair, authorities),
        useCrd: (name, crd) => config.useCrd(name, crd),
        setGuarded(name, isGuarded) {
          if (isGuarded) webhook.unguarded.delete(name);
          else webhook.unguarded.add(name);
        },
        countError: () => metrics.attachErrors.inc(),
        logFault: (error) => webhook.reporter.attachFailed(error),
        markReady() {
          isAttached = true;
          void collectGarbage();
        },
        isDraining: () => https.isDraining,
        countRefill: (crd) => metrics.refills.inc(labelsOf(crd)),
        countUndoing: (crd) => metrics.undone.inc(labelsOf(crd)),
        holdBack(reason) {
          https.refusal = reason;
          metrics.heldBack.set(reason ? 1 : 0);
        },
      });
      webhook.admitDefinition = (write) => attached.admitDefinition(write);
      config.attachment = attached;
      // This runs after the last connection has closed. Until then the schemas and the certificate stay current,
      // and other replicas do not refill the apiserver's cache, which could otherwise be filled through this one.
      cleanUps.unshift(() => attached.stop());
    }
    log.info({ port, path, metricsPort, guardPort, crds: [...conversions.keys()] }, 'listening');

    let closing: Promise<void> | undefined;
    const close = async (): Promise<void> => {
      https.isDraining = true;
      log.info({ seconds: drainSeconds }, 'draining');
      await sleep(drainSeconds * 1000);
      await stop();
    };
    return {
      port,
      metricsPort,
      guardPort,
      close: () => (closing ??= close()),
      reload: (loading) => config.reload(loading),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
