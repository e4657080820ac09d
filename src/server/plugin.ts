import type { FastifyPluginAsync } from 'fastify';
import type { Registry as MetricsRegistry } from 'prom-client';
import { prepareConversions, type Conversions } from '../config/prepare.js';
import { assemble } from './assemble.js';
import type { Limits } from './review/limits.js';
import { Metrics } from './telemetry/metrics.js';
import { DEFAULTS } from './options.js';
import { routeReviews } from './review/route.js';

export interface PluginOptions extends Partial<Omit<Limits, 'headerTimeoutSeconds' | 'stepTimeoutSeconds'>> {
  readonly conversions: Conversions;
  /** By default `/convert`. */
  readonly path?: string;
  /** A prom-client registry to add crdshift's metrics to. */
  readonly metrics?: MetricsRegistry;
}

/** The route for reviews, for a Fastify server of your own. TLS, probes and shutdown are then yours too. */
export const conversionWebhook: FastifyPluginAsync<PluginOptions> = async (app, options) => {
  const webhook = assemble(
    await prepareConversions(options.conversions),
    options,
    app.log,
    new Metrics(options.metrics),
  );
  routeReviews(app, webhook, options.path ?? DEFAULTS.path);
};
