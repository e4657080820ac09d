import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { CrdshiftError, messageOf } from '../errors.js';
import { unreadable } from './text.js';

/** The lines of a log, which may be larger than memory. It is unpacked if its name ends in `.gz`. */
export async function* readLines(path: string): AsyncGenerator<string> {
  const file = createReadStream(path);
  // The loop below gets the error.
  const bytes: Readable = path.endsWith('.gz') ? pipeline(file, createGunzip(), () => {}) : file;
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  try {
    for await (const chunk of bytes as AsyncIterable<Buffer>) {
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
      const [first = '', ...others] = decoder.decode(chunk, { stream: true }).split(/[\r\n]/);
      const lines = [rest + first, ...others];
      rest = lines.pop()!;
      yield* lines;
    }
  } catch (error) {
    throw isGzipError(error) ? damaged(path, error) : unreadable(path, error);
  }
  yield rest;
}

/** zlib has error numbers of its own, which would be taken for the system's. */
function isGzipError(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code?.startsWith('Z_') === true;
}

function damaged(path: string, cause: unknown): CrdshiftError {
  return new CrdshiftError('unreadable-file', `cannot read the file as gzip: ${messageOf(cause)}`, {
    where: path,
    help: 'copy it again if it was cut short, or take .gz off its name if it is plain text',
    cause,
  });
}
