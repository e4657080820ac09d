import type { IncomingMessage, ServerResponse } from 'node:http';
import { CrdshiftError } from '../../errors.js';
import type { Share } from './budget.js';
import { discard, WORTH_DISCARDING } from './discard.js';
import type { Limits } from './limits.js';

/** Node would read 2 MB before it turns to another connection. */
const READ_PER_TURN = 128 << 10;

/** Reads a request's body within the limits. Its share of the budget is held until the reply has gone. */
export function readBody(
  request: IncomingMessage,
  response: ServerResponse,
  share: Share,
  { maxBodyBytes, bodyTimeoutSeconds }: Limits,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const { socket } = request;
    // A hook of the user's may have taken its time.
    if (socket.destroyed) throw new CallerGone();
    const declared = Number(request.headers['content-length'] ?? 0);
    let held = 0;
    let body: Buffer | undefined;
    let length = 0;
    let pausedAt = 0;

    const hold = (bytes: number): void => {
      if (bytes > maxBodyBytes) {
        const help = 'send fewer objects, or raise --max-body-bytes';
        throw new CrdshiftError('too-large', `the body is over the limit of ${maxBodyBytes} bytes`, { help });
      }
      share.hold(bytes);
      held = bytes;
    };

    const take = (chunk: Buffer): void => {
      const needed = length + chunk.length;
      try {
        // With no Content-Length, the room doubles as it runs out.
        if (needed > held) hold(Math.max(needed, Math.min(held * 2, maxBodyBytes)));
      } catch (error) {
        return refuse(error);
      }
      // A small chunk can serve as it is. A large body is ours alone, so that it can be discarded.
      if (!body && needed < WORTH_DISCARDING) body = chunk;
      else {
        if (!body || needed > body.length) body = enlarge(body, length, held);
        body.set(chunk, length);
      }
      length = needed;
      if (length - pausedAt < READ_PER_TURN) return;
      pausedAt = length;
      request.pause();
      setImmediate(() => request.resume());
    };

    const refuse = (error: unknown): void => {
      clearTimeout(timer);
      if (body) discard(body);
      body = undefined;
      // The rest is read and dropped: a client that is cut off while it sends never sees the reply.
      request.off('data', take).resume();
      reject(error as Error);
    };

    hold(declared);
    const timer = setTimeout(() => {
      response.setHeader('connection', 'close');
      const message = `the body did not arrive within ${bodyTimeoutSeconds} s`;
      refuse(new CrdshiftError('too-slow', message, { help: 'the limit is --body-timeout-seconds' }));
    }, bodyTimeoutSeconds * 1000);

    const end = (): void => {
      socket.off('close', end);
      share.release();
      if (!request.readableEnded) refuse(new CallerGone());
    };
    response.once('close', end);
    // A pipelined request's response has no socket until its turn comes, and does not hear that it has closed.
    if (!response.socket) socket.setMaxListeners(0).once('close', end);
    request.on('data', take).once('end', () => {
      clearTimeout(timer);
      resolve(body?.subarray(0, length) ?? Buffer.alloc(0));
      body = undefined;
    });
  });
}

/** There is nobody left to answer. */
export class CallerGone extends Error {}

function enlarge(buffer: Buffer | undefined, used: number, size: number): Buffer {
  const larger = Buffer.allocUnsafe(size);
  buffer?.copy(larger, 0, 0, used);
  if (buffer) discard(buffer);
  return larger;
}
