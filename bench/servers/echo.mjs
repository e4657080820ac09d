// The floor: Fastify over TLS, sending back the bytes that it gets.
import { readFileSync } from 'node:fs';
import fastify from 'fastify';

const [port, certDir] = process.argv.slice(2);
const https = { cert: readFileSync(`${certDir}/tls.crt`), key: readFileSync(`${certDir}/tls.key`) };
const app = fastify({ https, bodyLimit: 1 << 28 });
app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
app.post('/convert', async ({ body }) => body);
await app.listen({ host: '127.0.0.1', port: Number(port) });
