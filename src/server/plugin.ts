import type { FastifyPluginAsync } from 'fastify';
import { prepareConversions, type Conversions } from '../config/prepare.js';
import type { Limits } from './review/limits.js';
import { Metrics } from './telemetry/metrics.js';
import { DEFAULTS } from './options.js';
import { routeReviews } from './review/route.js';
import { Webhook } from './review/webhook.js';

/** The part of a prom-client `Registry` that the plugin uses. */
interface MetricsRegistry {
  registerMetric(metric: object): void;
}

export interface PluginOptions extends Partial<Omit<Limits, 'headerTimeoutSeconds'>> {
  readonly conversions: Conversions;
  /** By default `/convert`. */
  readonly path?: string;
  /** Whether to serve the guard too, at `path/mutate` and `path/validate`. On by default. */
  readonly guard?: boolean;
  /** A prom-client registry to add crdshift's metrics to. */
  readonly metrics?: MetricsRegistry;
}

/** The routes for reviews, for a Fastify server of your own. TLS, probes and shutdown are then yours too. */
export const conversionWebhook: FastifyPluginAsync<PluginOptions> = async (app, options) => {
  const metrics = new Metrics();
  for (const metric of metrics.registry.getMetricsAsArray()) options.metrics?.registerMetric(metric);
  const webhook = new Webhook(await prepareConversions(options.conversions), options, app.log, metrics);
  app.addHook('onClose', async () => webhook.converter.stop());
  routeReviews(app, webhook, { path: options.path ?? DEFAULTS.path, guard: options.guard ?? true });
};
