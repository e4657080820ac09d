import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';

/** A reply up to this size is written at once: with its headers, it does not fill a socket's buffer. */
const MAX_SINGLE_WRITE = 15 << 10;
/** A larger reply is streamed in pieces, because a TLS connection keeps a buffer the size of its largest write. */
const PIECE_BYTES = 64 << 10;

export function sendReply(reply: FastifyReply, parts: readonly Uint8Array[], timeoutSeconds: number): FastifyReply {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  if (length <= MAX_SINGLE_WRITE) return reply.send(Buffer.concat(parts));

  // A caller that does not read its reply must not hold the memory for ever.
  const timer = setTimeout(() => reply.raw.destroy(), timeoutSeconds * 1000);
  reply.raw.once('close', () => clearTimeout(timer));
  return reply.header('content-length', length).send(Readable.from(piecesOf(parts), { highWaterMark: 1 }));
}

function* piecesOf(parts: readonly Uint8Array[]): Generator<Uint8Array> {
  const last = parts.at(-1) ?? Buffer.alloc(0);
  for (const part of parts.with(-1, last.subarray(0, -1))) {
    for (let at = 0; at < part.length; at += PIECE_BYTES) yield part.subarray(at, at + PIECE_BYTES);
  }
  // If the next request arrives before the socket's 'drain' event, Node breaks the TLS connection with HPE_PAUSED.
  // The last byte is a write of its own, so it waits for that event, and the caller waits for the last byte.
  yield last.subarray(-1);
}
