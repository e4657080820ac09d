import type { FastifyPluginAsync } from 'fastify';
import type { Registry as MetricsRegistry } from 'prom-client';
import { prepareKinds, type Conversions } from '../config/prepare.js';
import { Registry } from '../convert/registry.js';
import { limitsFrom, type Limits } from './limits.js';
import { Metrics } from './metrics.js';
import { DEFAULTS } from './options.js';
import { Reporter } from './reporter.js';
import { routeReviews } from './route.js';
import { Webhook } from './webhook.js';

export interface PluginOptions extends Partial<Omit<Limits, 'headerTimeoutSeconds' | 'stepTimeoutSeconds'>> {
  readonly conversions: Conversions;
  /** By default `/convert`. */
  readonly path?: string;
  /** A prom-client registry to add crdshift's metrics to. */
  readonly metrics?: MetricsRegistry;
}

/** The route for reviews, for a Fastify server of your own. TLS, probes and shutdown are then yours too. */
export const conversionWebhook: FastifyPluginAsync<PluginOptions> = async (app, options) => {
  const { kinds, warnings } = await prepareKinds(options.conversions);
  for (const { code, where, help, message } of warnings) app.log.warn({ code, where, help }, message);
  const registry = new Registry(kinds);
  const reporter = new Reporter(registry, app.log, new Metrics(options.metrics));
  routeReviews(app, new Webhook(registry, reporter, limitsFrom(options)), options.path ?? DEFAULTS.path);
};
