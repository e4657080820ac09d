import type { X509Certificate } from 'node:crypto';
import { CrdshiftError } from '../errors.js';
import { pairIn, type TlsFiles } from '../pki/folder.js';
import {
  BACKDATING,
  certificateOf,
  chainOf,
  coversHost,
  expiryOf,
  expiryOfChain,
  isSignedBy,
  readCertificates,
  whyChainOutOfDate,
  type KeyPair,
} from '../pki/inspect.js';

/** What the server presents, and the CAs that a caller must trust for it. */
export interface TlsIdentity {
  readonly pair: KeyPair;
  /** The earliest in the chain. */
  readonly expiry: number;
  readonly authorities: readonly X509Certificate[];
}

/** In milliseconds. */
export interface Lifetimes {
  readonly certificate: number;
  readonly authority: number;
}

/** The identity in the files. Throws unless an apiserver that dials `host` would accept it. */
export function readIdentity(files: TlsFiles, host: string, where: string): TlsIdentity {
  const refusal = (message: string): CrdshiftError =>
    new CrdshiftError('invalid-certificate', message, {
      where,
      help: `supply tls.crt and tls.key for ${host}, with their CA in ca.crt`,
    });
  const pair = pairIn(files, 'tls');
  const certificate = certificateOf(pair);
  if (!certificate) throw refusal('tls.crt and tls.key are not a certificate and its key');
  if (!coversHost(certificate, host)) throw refusal(`tls.crt is not valid for ${host}`);

  const presented = readCertificates(pair.cert);
  const named = readCertificates(files['ca.crt'] ?? '');
  const chain = chainOf(presented, named);
  // Some issuers give no ca.crt. Go takes any certificate of a chain as its root.
  const authorities = named.length > 0 ? named : chain.slice(-1);
  const outOfDate = whyChainOutOfDate(chain);
  if (outOfDate) throw refusal(`tls.crt ${outOfDate}`);
  const isAnchored = authorities.some((authority) => chain.at(-1)?.raw.equals(authority.raw));
  if (!isAnchored) throw refusal('tls.crt was not signed by a CA in ca.crt');
  return { pair, expiry: expiryOfChain(chain), authorities };
}

/** Issues a new CA or certificate if it is missing, unusable or due for renewal. Otherwise returns `files` itself. */
export async function renew(
  files: TlsFiles,
  host: string,
  lifetimes: Lifetimes,
  now: number = Date.now(),
): Promise<TlsFiles> {
  const authority = certificateOf(pairIn(files, 'ca'));
  const certificate = certificateOf(pairIn(files, 'tls'));
  const keepsAuthority = authority?.ca === true && !isDue(authority, now);
  const keepsCertificate =
    keepsAuthority &&
    certificate &&
    !isDue(certificate, now) &&
    coversHost(certificate, host) &&
    isSignedBy(certificate, authority);
  if (keepsCertificate) return files;

  const { issueAuthority, issueCertificate } = await import('../pki/issue.js');
  const ca = keepsAuthority ? pairIn(files, 'ca') : await issueAuthority(host, { lifetime: lifetimes.authority, now });
  const tls = await issueCertificate(ca, [host], { lifetime: lifetimes.certificate, now });
  return { 'ca.crt': ca.cert, 'ca.key': ca.key, 'tls.crt': tls.cert, 'tls.key': tls.key };
}

/** Renewal is due after two thirds of the certificate's own lifetime, so replicas with different flags agree. */
function isDue(certificate: X509Certificate, now: number): boolean {
  const issued = Date.parse(certificate.validFrom) + BACKDATING;
  return now >= expiryOf(certificate) - Math.max(0, expiryOf(certificate) - issued) / 3;
}
