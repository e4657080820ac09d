import 'reflect-metadata';
import { createPrivateKey, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';

const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/**
 * The files of a certificate for a year whose CA expires sooner, as cert-manager's CA issuer can make them.
 * `renewedCa` has the same name and key, and a longer life.
 */
export async function leafOutliving(host: string, caExpiry: number) {
  const authority = await issueAuthority();
  const { cert, key } = await issueCertificate(authority, [host]);
  const { subjectName, publicKey, extensions } = new x509.X509Certificate(authority.cert);
  const der = createPrivateKey(authority.key).export({ type: 'pkcs8', format: 'der' });
  const shortLived = await x509.X509CertificateGenerator.create({
    subject: subjectName,
    issuer: subjectName,
    notBefore: new Date(caExpiry - 90 * 86_400_000),
    notAfter: new Date(caExpiry),
    signingAlgorithm: P256,
    signingKey: await webcrypto.subtle.importKey('pkcs8', der, P256, false, ['sign']),
    publicKey,
    extensions,
  });
  return { 'tls.crt': cert, 'tls.key': key, 'ca.crt': `${shortLived.toString('pem')}\n`, renewedCa: authority.cert };
}
