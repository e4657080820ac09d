// A CRD's caBundle holds PEM certificates and, once the watch cache has been refilled, one line of text before them.
import type { X509Certificate } from 'node:crypto';
import { FIELD_MANAGER } from '../kube/names.js';
import { readCertificates } from '../pki/inspect.js';
import type { Crd } from '../schema/crd.js';
import { get, type Json } from '../json/value.js';

const REFILL_PREFIX = '# crdshift refilled the watch cache at ';
const REFILL_LINE = new RegExp(`^${REFILL_PREFIX}.*\n`, 'm');
const OWNED_FIELD = ['f:spec', 'f:conversion', 'f:webhook', 'f:clientConfig', 'f:caBundle'];

interface ManagedFieldsEntry {
  readonly manager?: string;
  readonly fieldsV1?: Json;
}

/** In base64, as the CRD has it. */
export function caBundleOf(crd: Crd): string {
  return crd.spec.conversion?.webhook?.clientConfig?.caBundle ?? '';
}

export function trustedBy(crd: Crd): X509Certificate[] {
  return readCertificates(decode(caBundleOf(crd)));
}

/** A caBundle with exactly these CAs. It keeps the refill line of the CRD's current one. */
export function bundleTrusting(crd: Crd, authorities: readonly X509Certificate[]): string {
  const line = REFILL_LINE.exec(decode(caBundleOf(crd)))?.[0] ?? '';
  const pems = new Set(authorities.map((authority) => authority.toString()));
  return encode(line + [...pems].join(''));
}

/** The same CAs under a new line. The apiserver ignores the text, but any change to a CRD's spec refills its cache. */
export function withNewRefillLine(caBundle: string, now: Date): string {
  return encode(`${REFILL_PREFIX}${now.toISOString()}\n${decode(caBundle).replace(REFILL_LINE, '')}`);
}

/** Whether a replica of any release of crdshift was the last to change the caBundle. */
export function isBundleWrittenByCrdshift(crd: Crd): boolean {
  const { managedFields = [] } = crd.metadata as { managedFields?: readonly ManagedFieldsEntry[] };
  return managedFields.some(({ manager, fieldsV1 }) => {
    const field = OWNED_FIELD.reduce<Json | undefined>((parent, key) => get(parent, key), fieldsV1);
    return manager === FIELD_MANAGER && field !== undefined;
  });
}

function decode(base64: string): string {
  return Buffer.from(base64, 'base64').toString();
}

function encode(text: string): string {
  return Buffer.from(text).toString('base64');
}
