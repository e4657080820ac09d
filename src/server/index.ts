export type { ServeOptions } from './options.js';
export { conversionWebhook, type PluginOptions } from './plugin.js';
export { serve, type Server } from './serve.js';
