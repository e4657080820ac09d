import type { IncomingMessage, ServerResponse } from 'node:http';
import { CrdshiftError } from '../../errors.js';
import type { Share } from './budget.js';
import type { Limits } from './limits.js';

/** The caller has closed the connection, so there is nobody to answer. */
export class CallerGone extends Error {}

/** Reads a request's body within the limits. Its share of the budget is held until the reply has been sent. */
export function readBody(
  request: IncomingMessage,
  response: ServerResponse,
  share: Share,
  { maxBodyBytes, bodyTimeoutSeconds }: Limits,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const { socket } = request;
    // With the plugin, the caller may have left while one of the host's own hooks ran.
    if (socket.destroyed) throw new CallerGone();
    // One buffer and not a list of chunks, because a million one-byte chunks would take far more than is budgeted.
    let body = Buffer.alloc(0);
    let length = 0;

    const growTo = (size: number): void => {
      if (size > maxBodyBytes) {
        const help = 'send fewer objects, or raise --max-body-bytes';
        throw new CrdshiftError('too-large', `the body is over the limit of ${maxBodyBytes} bytes`, { help });
      }
      share.hold(size);
      const larger = Buffer.allocUnsafe(size);
      body.copy(larger, 0, 0, length);
      body = larger;
    };
    const onData = (chunk: Buffer): void => {
      const needed = length + chunk.length;
      try {
        // With no Content-Length, the buffer doubles whenever it is full.
        if (needed > body.length) growTo(Math.max(needed, Math.min(body.length * 2, maxBodyBytes)));
        length += chunk.copy(body, length);
      } catch (error) {
        refuse(error);
      }
    };
    const refuse = (error: unknown): void => {
      clearTimeout(timer);
      body = Buffer.alloc(0);
      // The rest is read and dropped: a client that is cut off while it sends never sees the reply.
      request.off('data', onData).resume();
      reject(error as Error);
    };
    const onClose = (): void => {
      socket.off('close', onClose);
      share.release();
      if (!request.readableEnded) refuse(new CallerGone());
    };

    growTo(Number(request.headers['content-length'] ?? 0));
    const timer = setTimeout(() => {
      response.setHeader('connection', 'close');
      const message = `the body did not arrive within ${bodyTimeoutSeconds} s`;
      refuse(new CrdshiftError('too-slow', message, { help: 'the limit is --body-timeout-seconds' }));
    }, bodyTimeoutSeconds * 1000);

    response.once('close', onClose);
    // A pipelined request's response has no socket until its turn comes, so it would miss the socket's closing.
    if (!response.socket) socket.setMaxListeners(0).once('close', onClose);
    request.on('data', onData).once('end', () => {
      clearTimeout(timer);
      resolve(body.subarray(0, length));
      // An idle connection keeps its last request, and through these listeners would keep the body.
      body = Buffer.alloc(0);
    });
  });
}
