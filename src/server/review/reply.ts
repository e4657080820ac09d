import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { lengthOf } from '../../wire/output.js';
import { discard } from './discard.js';
import type { Limits } from './limits.js';

/** With its headers, a reply of this size does not fill a socket's buffer. */
const AT_ONE_GO = 15 << 10;
/** For as long as it is open, a TLS connection keeps a buffer the size of its largest write. */
const PIECE = 64 << 10;

/** Sends a reply, and then frees it and the request's body, in which its blocks may lie. */
export function sendBlocks(reply: FastifyReply, blocks: Buffer[], body: Buffer, limits: Limits): FastifyReply {
  const { raw } = reply;
  const length = lengthOf(blocks);
  if (length <= AT_ONE_GO) {
    discard(body);
    return reply.send(blocks[0]);
  }

  // A caller that does not take its reply must not keep the memory.
  const timer = setTimeout(() => raw.destroy(), limits.bodyTimeoutSeconds * 1000);
  raw.once('close', () => {
    clearTimeout(timer);
    // After a broken connection, the socket may still hold a block.
    if (raw.writableFinished) for (const buffer of [body, ...blocks]) discard(buffer);
  });

  return reply.header('content-length', length).send(Readable.from(piecesOf(blocks), { highWaterMark: 1 }));
}

function* piecesOf(blocks: readonly Buffer[]): Generator<Buffer> {
  const last = blocks.at(-1)!;
  for (const block of blocks.with(-1, last.subarray(0, -1))) {
    for (let at = 0; at < block.length; at += PIECE) yield block.subarray(at, at + PIECE);
  }
  // Node takes a request that comes before it has seen the socket drain for a flood, and over TLS then breaks the
  // connection (HPE_PAUSED). So the last byte, without which no next request comes, waits for the drain.
  yield last.subarray(-1);
}
