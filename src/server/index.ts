export { conversionWebhook, type PluginOptions } from './plugin.js';
export { serve, type ServeOptions, type Server } from './serve.js';
