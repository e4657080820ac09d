import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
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
    throw unreadable(path, error);
  }
  yield rest;
}
