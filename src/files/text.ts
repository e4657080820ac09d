import { readFile } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { CrdshiftError, messageOf } from '../errors.js';

/** A UTF-8 file's text, without its byte order mark. */
export async function readText(path: string): Promise<string> {
  return decodeText(await readBytes(path), path);
}

export async function readBytes(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
}

export function decodeText(bytes: Uint8Array, where: string, encoding = 'utf-8'): string {
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes('\0')) return text;
  } catch {
    // Reported below.
  }
  throw new CrdshiftError('unreadable-file', 'the file is not UTF-8 text', {
    where,
    help: "save it with the encoding UTF-8 (Windows PowerShell's > writes UTF-16; use Out-File -Encoding utf8)",
  });
}

/** A failure of the file system, in words. */
export function unreadable(path: string, cause: unknown): CrdshiftError {
  const reason = getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(cause);
  return new CrdshiftError('unreadable-file', `cannot read the file: ${reason}`, {
    where: path,
    help: 'check the path and its permissions',
    cause,
  });
}
