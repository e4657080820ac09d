// Slow to load: import this file lazily.
import 'reflect-metadata';
import { KeyObject, createPrivateKey, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import { BACKDATING, type KeyPair } from './inspect.js';

const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY = 86_400_000;

export interface Validity {
  /** In milliseconds. */
  readonly lifetime?: number;
  readonly now?: number;
}

/** A self-signed CA, for ten years by default. */
export async function issueAuthority(
  name: string = 'crdshift',
  { lifetime = 3650 * DAY, now = Date.now() }: Validity = {},
): Promise<KeyPair> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    // Two CAs in one bundle must differ by name: some verifiers try only the first that matches.
    name: [{ CN: [`${name.slice(0, 48)} CA ${randomBytes(4).toString('hex')}`] }],
    notBefore: new Date(now - BACKDATING),
    notAfter: new Date(now + lifetime),
    signingAlgorithm: P256,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return toPem(certificate, keys.privateKey);
}

/** A certificate for DNS names and IP addresses, for a year by default. The first host is also its common name. */
export async function issueCertificate(
  authority: KeyPair,
  hosts: readonly string[],
  {
    lifetime = 365 * DAY,
    now = Date.now(),
    usage = 'serverAuth',
  }: Validity & { usage?: 'serverAuth' | 'clientAuth' } = {},
): Promise<KeyPair> {
  const issuer = new x509.X509Certificate(authority.cert);
  const signingKey = createPrivateKey(authority.key).export({ type: 'pkcs8', format: 'der' });
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: [{ CN: [(hosts[0] ?? 'crdshift').slice(0, 64)] }],
    issuer: issuer.subjectName,
    notBefore: new Date(now - BACKDATING),
    notAfter: new Date(Math.min(now + lifetime, issuer.notAfter.getTime())),
    signingAlgorithm: P256,
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', signingKey, P256, false, ['sign']),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage[usage]]),
      new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
    ],
  });
  return toPem(certificate, keys.privateKey);
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(P256, true, ['sign', 'verify']);
}

function toPem(certificate: x509.X509Certificate, key: webcrypto.CryptoKey): KeyPair {
  return {
    cert: `${certificate.toString('pem')}\n`,
    key: KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
