import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { CrdshiftError } from '../../errors.js';
import { guardPathOf, PHASES } from '../../guard/webhooks.js';
import { parseDuration } from '../../text/duration.js';
import { json } from '../../wire/json.js';
import { rejection } from '../../wire/status.js';
import { answerAdmission } from './admission.js';
import { CallerGone, readBody } from './body.js';
import { Budget, Overloaded } from './budget.js';
import { negotiate, wrongMediaType } from './negotiate.js';
import { sendReply } from './reply.js';
import { takeTurns } from './turns.js';
import type { Call, Webhook } from './webhook.js';

export interface RouteOptions {
  /** Where ConversionReviews are posted. */
  readonly path: string;
  /** Also answer AdmissionReviews, at `path/mutate` and `path/validate`. */
  readonly guard: boolean;
}

/** Adds the routes for reviews, and takes over body parsing and errors in the scope of `app`. */
export function routeReviews(app: FastifyInstance, webhook: Webhook, { path, guard }: RouteOptions): void {
  const { limits } = webhook;
  const budget = new Budget(limits.maxInFlightBytes);
  const receive = async (request: FastifyRequest, reply: FastifyReply): Promise<Call> => {
    const started = performance.now();
    const share = budget.open();
    const body = await readBody(request.raw, reply.raw, share, limits);
    return { body, share, started, pause: takeTurns(() => checkCaller(request, reply, started)) };
  };

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _stream, done) => done(null));
  app.setErrorHandler((error, _request, reply) => reject(webhook, error, reply));

  app.all(path, { onRequest: checkMethod }, async (request, reply) => {
    const formats = negotiate(request.headers);
    const parts = await webhook.answer(await receive(request, reply), formats);
    return sendReply(reply.header('content-type', formats.reply.mediaType), parts, limits.bodyTimeoutSeconds);
  });

  for (const phase of guard ? PHASES : []) {
    app.all(guardPathOf(path, phase), { onRequest: checkMethod }, async (request, reply) => {
      if (negotiate(request.headers).request !== json) {
        throw new CrdshiftError('wrong-media-type', `the Content-Type of an AdmissionReview must be ${json.mediaType}`);
      }
      const answer = await answerAdmission(webhook, phase, await receive(request, reply));
      return sendReply(reply.header('content-type', json.mediaType), [answer], limits.bodyTimeoutSeconds);
    });
  }
}

/** This is a hook so that it runs before Fastify's own checks, such as that a QUERY has a body. */
function checkMethod({ method }: FastifyRequest, reply: FastifyReply, done: (error?: Error) => void): void {
  if (method === 'POST') return done();
  void reply.header('allow', 'POST');
  done(new CrdshiftError('wrong-method', `the method must be POST, not ${method}`));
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
    error instanceof CrdshiftError
      ? error
      : { message: 'a bug in crdshift failed this review; see its log [internal]' },
    retryAfter,
  );
  reporter.rejected(error);
  if (retryAfter) void reply.header('retry-after', retryAfter);
  // Closing while the body is still arriving resets the connection. Go would then report the reset, and not retry.
  const mayStillBeSending = status.code === 429 || status.code === 413;
  if (mayStillBeSending && reply.hasHeader('connection')) void reply.header('connection', 'keep-alive');
  void reply
    .code(status.code)
    .type('application/json')
    .send(`${JSON.stringify(status)}\n`);
}
