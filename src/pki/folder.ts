import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CrdshiftError, messageOf } from '../errors.js';
import type { KeyPair } from './inspect.js';

export const FOLDER_HELP =
  'the folder needs a PEM certificate in tls.crt and its key in tls.key; to try things out, pass --dev';

/** The PEM files of a TLS Secret or folder. */
export type TlsFiles = Readonly<Partial<Record<'tls.crt' | 'tls.key' | 'ca.crt' | 'ca.key', string>>>;

/** Reads `tls.crt`, `tls.key` and, if it is there, `ca.crt`. Does not check what they hold. */
export async function readTlsFolder(dir: string): Promise<TlsFiles> {
  const read = (file: string): Promise<string> =>
    readFile(join(dir, file), 'utf8').catch((cause: unknown) => {
      const details = { where: join(dir, file), help: FOLDER_HELP, cause };
      throw new CrdshiftError('invalid-certificate', `cannot read the file: ${messageOf(cause)}`, details);
    });
  return {
    'tls.crt': await read('tls.crt'),
    'tls.key': await read('tls.key'),
    'ca.crt': await read('ca.crt').catch(() => ''),
  };
}

export function pairIn(files: TlsFiles, name: 'ca' | 'tls'): KeyPair {
  return { cert: files[`${name}.crt`] ?? '', key: files[`${name}.key`] ?? '' };
}
