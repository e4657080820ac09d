import type { Server } from 'node:http';
import type { Registry } from 'prom-client';
import { http } from '../../wire/http.js';

/** Plain HTTP, on the event loop that converts: a process that cannot convert cannot answer here either. */
export function createProbeServer(metrics: Registry, whyNotReady: () => string | undefined): Server {
  return http.createServer({ headersTimeout: 10_000, requestTimeout: 10_000 }, (request, response) => {
    const send = (code: number, text: string, type = 'text/plain; charset=utf-8'): void =>
      void response.writeHead(code, { 'content-type': type }).end(text);
    switch (request.url?.split('?', 1)[0]) {
      case '/healthz':
        return send(200, 'ok\n');
      case '/readyz': {
        const obstacle = whyNotReady();
        return send(obstacle ? 503 : 200, `${obstacle ?? 'ok'}\n`);
      }
      case '/metrics':
        return void metrics.metrics().then(
          (text) => send(200, text, metrics.contentType),
          () => send(500, 'a metric could not be collected\n'),
        );
      default:
        return send(404, 'this port has /healthz, /readyz and /metrics\n');
    }
  });
}
