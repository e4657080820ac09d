import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { CrdshiftError } from '../errors.js';
import { parseDuration } from '../values/duration.js';
import type { Task } from '../wire/format.js';
import { lengthOf } from '../wire/output.js';
import { rejection } from '../wire/status.js';
import { CallerGone, readBody } from './body.js';
import { Budget, Overloaded } from './budget.js';
import { discard } from './discard.js';
import { negotiate, wrongMediaType } from './negotiate.js';
import type { Webhook } from './webhook.js';

/** How many milliseconds a large review may keep small ones waiting. */
const SLICE = 2;

/** Adds the route for reviews, and takes over body parsing and errors in the scope of `app`. */
export function routeReviews(app: FastifyInstance, webhook: Webhook, path: string): void {
  const { limits } = webhook;
  const budget = new Budget(limits.maxInFlightBytes);

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _stream, done) => done(null));
  app.setErrorHandler((error, _request, reply) => reject(webhook, error, reply));

  app.all(path, { onRequest: checkMethod }, async (request, reply) => {
    const started = performance.now();
    const formats = negotiate(request.headers);
    const share = budget.open();
    const body = await readBody(request.raw, reply.raw, share, limits);
    let blocks: Buffer[];
    try {
      const task = webhook.answer(body, formats, started, (replyBytes) => share.hold(Math.floor(replyBytes / 2)));
      blocks = await takeTurns(task, () => checkCaller(request, reply, started));
    } finally {
      discard(body);
    }
    void reply.header('content-type', formats.reply.mediaType);
    if (blocks.length === 1) return blocks[0];

    // A caller that does not take its reply must not keep the memory.
    const timer = setTimeout(() => reply.raw.destroy(), limits.bodyTimeoutSeconds * 1000);
    reply.raw.once('close', () => (clearTimeout(timer), blocks.forEach(discardOnceSent(reply))));
    return reply.header('content-length', lengthOf(blocks)).send(Readable.from(blocks, { highWaterMark: 1 }));
  });
}

/** As a hook, it comes before Fastify's own demands on some methods. */
function checkMethod({ method }: FastifyRequest, reply: FastifyReply, done: (error?: Error) => void): void {
  if (method === 'POST') return done();
  void reply.header('allow', 'POST');
  done(new CrdshiftError('wrong-method', `the method must be POST, not ${method}`));
}

/** After a broken connection, the socket may still hold a block. */
function discardOnceSent({ raw }: FastifyReply): (block: Buffer) => void {
  return raw.writableFinished ? discard : () => {};
}

async function takeTurns<Result>(task: Task<Result>, afterPause: () => void): Promise<Result> {
  for (let sliceStart = performance.now(); ;) {
    const step = task.next();
    if (step.done) return step.value;
    if (performance.now() - sliceStart < SLICE) continue;
    await nextTurn();
    afterPause();
    sliceStart = performance.now();
  }
}

/** Throws if nobody is waiting for the answer any more. */
function checkCaller({ query, socket }: FastifyRequest, reply: FastifyReply, started: number): void {
  if (reply.raw.destroyed || socket.destroyed) throw new CallerGone();
  const nanoseconds = parseDuration(String((query as { timeout?: unknown }).timeout));
  const timeout = Number(nanoseconds ?? 0) / 1e6;
  if (timeout > 0 && performance.now() - started > timeout) {
    throw new CrdshiftError('too-slow', `the review was not done within the caller's timeout of ${timeout / 1000} s`);
  }
}

/** Answers with a Status, which is the one kind of error body whose message the apiserver shows. */
export function reject({ reporter }: Webhook, thrown: unknown, reply: FastifyReply): void {
  if (thrown instanceof CallerGone || reply.raw.destroyed) return void reply.hijack();
  const error = (thrown as { statusCode?: number }).statusCode === 415 ? wrongMediaType() : thrown;
  const retryAfter = error instanceof Overloaded ? error.retryAfterSeconds : undefined;
  const status = rejection(
    error instanceof CrdshiftError ? error : { message: 'crdshift failed; see its log' },
    retryAfter,
  );
  reporter.rejected(error);
  if (retryAfter) void reply.header('retry-after', retryAfter);
  // Closing while the body still comes resets the connection, and Go then reports that, and does not retry.
  if ((retryAfter || status.code === 413) && reply.hasHeader('connection'))
    void reply.header('connection', 'keep-alive');
  void reply
    .code(status.code)
    .type('application/json')
    .send(`${JSON.stringify(status)}\n`);
}
