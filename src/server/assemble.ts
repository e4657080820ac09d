import type { Prepared } from '../config/prepare.js';
import { Registry } from '../convert/registry.js';
import { limitsFrom, type Limits } from './review/limits.js';
import type { Log } from './telemetry/log.js';
import type { Metrics } from './telemetry/metrics.js';
import { Reporter } from './telemetry/reporter.js';
import { Webhook } from './review/webhook.js';

/** Logs the config's warnings, and makes the webhook for it. */
export function assemble({ kinds, warnings }: Prepared, limits: Partial<Limits>, log: Log, metrics: Metrics): Webhook {
  for (const { code, where, help, message } of warnings) log.warn({ code, where, help }, message);
  const registry = new Registry(kinds);
  return new Webhook(registry, new Reporter(registry, log, metrics), limitsFrom(limits));
}
