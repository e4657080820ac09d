import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { CrdshiftError, messageOf } from '../errors.js';

export async function readText(path: string): Promise<string> {
  return decodeText(await readBytes(path), path);
}

export async function readBytes(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
}

export function readBytesSync(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Decodes as kubectl does: UTF-8, unless a byte order mark says UTF-16. The mark is dropped. */
export function decodeText(bytes: Uint8Array, where: string): string {
  try {
    const text = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
    // UTF-16 with no mark can pass for UTF-8 that is half NULs, in which no object would be found.
    if (!text.includes('\0')) return text;
  } catch {
    // Reported below.
  }
  const message = 'the file is not UTF-8 text, nor UTF-16 with a byte order mark';
  throw new CrdshiftError('unreadable-file', message, { where, help: 'save it with the encoding UTF-8' });
}

/** Encodes text in the encoding of the `original` bytes, with a byte order mark if they have one. */
export function encodeLike(original: Uint8Array, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, encoding === 'utf-8' ? 'utf8' : 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

export function unreadable(path: string, cause: unknown): CrdshiftError {
  const reason = getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(cause);
  const help = 'check the path and its permissions';
  return new CrdshiftError('unreadable-file', `cannot read the file: ${reason}`, { where: path, help, cause });
}
