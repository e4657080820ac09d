// A CRD's caBundle holds PEM certificates and, once the watch cache has been refilled, one line of text before them.
import type { X509Certificate } from 'node:crypto';
import { readCertificates } from '../pki/inspect.js';
import type { Crd } from '../schema/crd.js';

const REFILL_PREFIX = '# crdshift refilled the watch cache at ';
const REFILL_LINE = new RegExp(`^${REFILL_PREFIX}.*\n`, 'm');

/** In base64, as the CRD has it. */
export function caBundleOf(crd: Crd): string {
  return crd.spec.conversion?.webhook?.clientConfig?.caBundle ?? '';
}

export function trustedBy(crd: Crd): X509Certificate[] {
  return certificatesIn(caBundleOf(crd));
}

export function certificatesIn(caBundle: string): X509Certificate[] {
  return readCertificates(decode(caBundle));
}

export function trustsAll(caBundle: string, authorities: readonly X509Certificate[]): boolean {
  const trusted = new Set(certificatesIn(caBundle).map((each) => each.fingerprint256));
  return authorities.every((each) => trusted.has(each.fingerprint256));
}

/** A caBundle with exactly these CAs, after a line of text if one is given. */
export function bundleOf(authorities: readonly X509Certificate[], line: string = ''): string {
  const pems = new Set(authorities.map((authority) => authority.toString()));
  return encode(line + [...pems].join(''));
}

/** A caBundle with exactly these CAs. It keeps the refill line of the CRD's current one. */
export function bundleTrusting(crd: Crd, authorities: readonly X509Certificate[]): string {
  return bundleOf(authorities, REFILL_LINE.exec(decode(caBundleOf(crd)))?.[0]);
}

/** The same CAs under a new line. The apiserver ignores the text, but any change to a CRD's spec refills its cache. */
export function withNewRefillLine(caBundle: string, now: Date): string {
  return encode(`${REFILL_PREFIX}${now.toISOString()}\n${decode(caBundle).replace(REFILL_LINE, '')}`);
}

function decode(base64: string): string {
  return Buffer.from(base64, 'base64').toString();
}

function encode(text: string): string {
  return Buffer.from(text).toString('base64');
}
