import { X509Certificate, createPrivateKey } from 'node:crypto';
import { isIP } from 'node:net';

/** Our certificates start this long before they are issued, for a peer whose clock is behind. */
export const BACKDATING = 3_600_000;

/** A certificate and its private key, both PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** The certificates in a PEM bundle. Whatever else it holds is passed over. */
export function readCertificates(pem: string): X509Certificate[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? [];
  return blocks.flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** The pair's certificate, if both halves can be read and belong together. */
export function certificateOf({ cert, key }: KeyPair): X509Certificate | undefined {
  const [certificate] = readCertificates(cert);
  try {
    return certificate?.checkPrivateKey(createPrivateKey(key)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

/** Why a peer would refuse the certificate for its dates now, as the rest of a sentence. */
function whyOutOfDate(certificate: X509Certificate): string | undefined {
  if (Date.now() < Date.parse(certificate.validFrom)) return `is not valid until ${certificate.validFrom}`;
  return Date.now() < expiryOf(certificate) ? undefined : `expired on ${certificate.validTo}`;
}

/**
 * The certificates that a peer verifies: the first of `presented`, and each one's issuer up to the first authority.
 * Others do not count, such as an old CA that is still in the bundle.
 */
export function chainOf(
  presented: readonly X509Certificate[],
  authorities: readonly X509Certificate[],
): X509Certificate[] {
  const chain: X509Certificate[] = [];
  let link = presented[0];
  while (link) {
    const last: X509Certificate = link;
    chain.push(last);
    if (authorities.some((authority) => authority.raw.equals(last.raw))) break;
    const issuers = [...authorities, ...presented].filter(
      (each) => !chain.some(({ raw }) => raw.equals(each.raw)) && isSignedBy(last, each),
    );
    // A CA that was renewed with the same key may be there twice. A peer takes whichever is valid.
    const valid = issuers.filter((each) => !whyOutOfDate(each));
    const trusted = valid.filter((each) => authorities.includes(each));
    [link] = [trusted, valid, issuers].flatMap((group) => group.toSorted((a, b) => expiryOf(b) - expiryOf(a)));
  }
  return chain;
}

/** A chain is refused from the moment that any of its certificates expires. */
export function expiryOfChain(chain: readonly X509Certificate[]): number {
  return Math.min(...chain.map(expiryOf));
}

/** As `whyOutOfDate`, for the first certificate of a chain. */
export function whyChainOutOfDate(chain: readonly X509Certificate[]): string | undefined {
  for (const [index, link] of chain.entries()) {
    const reason = whyOutOfDate(link);
    if (reason) return index === 0 ? reason : `depends on a CA that ${reason}`;
  }
  return undefined;
}

export function isSignedBy(certificate: X509Certificate, authority: X509Certificate): boolean {
  return certificate.checkIssued(authority) && certificate.verify(authority.publicKey);
}

/** Whether the certificate is good for a DNS name or IP address. As in Go, the common name does not count. */
export function coversHost(certificate: X509Certificate, host: string): boolean {
  return (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: 'never' })) !== undefined;
}
