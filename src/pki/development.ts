import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CrdshiftError, messageOf } from '../errors.js';
import { pairIn, readTlsFolder, type TlsFiles } from './folder.js';
import {
  certificateOf,
  chainOf,
  coversHost,
  expiryOfChain,
  isSignedBy,
  readCertificates,
  whyChainOutOfDate,
} from './inspect.js';

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];
const DAY = 86_400_000;

/** Writes `ca.crt`, `tls.crt` and `tls.key` for this machine's loopback, unless the folder has good ones. */
export async function writeDevelopmentCertificate(dir: string): Promise<void> {
  if (await holdsValidPair(dir)) return;
  const { issueAuthority, issueCertificate } = await import('./issue.js');
  // The CA's key is thrown away, so trusting ca.crt trusts nothing but this certificate.
  const authority = await issueAuthority('crdshift development');
  const { cert, key } = await issueCertificate(authority, LOOPBACK);
  try {
    await mkdir(dir, { recursive: true });
    // writeFile sets the mode only when it creates the file.
    await rm(join(dir, 'tls.key'), { force: true });
    await writeFile(join(dir, 'tls.key'), key, { mode: 0o600 });
    await writeFile(join(dir, 'tls.crt'), cert);
    await writeFile(join(dir, 'ca.crt'), authority.cert);
  } catch (cause) {
    throw new CrdshiftError('invalid-certificate', `cannot write a development certificate: ${messageOf(cause)}`, {
      where: dir,
      help: 'choose a folder that you can write to',
      cause,
    });
  }
}

async function holdsValidPair(dir: string): Promise<boolean> {
  const files = await readTlsFolder(dir).catch((): TlsFiles => ({}));
  const certificate = certificateOf(pairIn(files, 'tls'));
  if (!certificate) return false;
  const authorities = readCertificates(files['ca.crt'] ?? '');
  const chain = chainOf([certificate], authorities);
  return (
    authorities.some((authority) => isSignedBy(certificate, authority)) &&
    !whyChainOutOfDate(chain) &&
    expiryOfChain(chain) > Date.now() + DAY &&
    LOOPBACK.every((host) => coversHost(certificate, host))
  );
}
