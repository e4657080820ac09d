import type { X509Certificate } from 'node:crypto';
import { xrdOf } from '../../crossplane/xrd.js';
import { DETACHED_ANNOTATION, isMarkedDetached } from '../../kube/names.js';
import { expiryOf, readCertificates } from '../../pki/inspect.js';
import type { Crd } from '../../schema/crd.js';
import { hasWebhook, oldStoredOf, storageOf } from '../job/versions.js';
import { findSchemaDifference } from '../../schema/version-difference.js';
import { finding, type DoctorFinding } from './finding.js';

const EXPIRY_NOTICE = 30 * 24 * 3_600_000;
const RENEW =
  "`serve --attach` keeps it right; otherwise set it to the base64 of the PEM CA that signs the webhook's certificate";

/** The checks that need only the CRD. */
export function* diagnoseDefinition(crd: Crd): Generator<DoctorFinding> {
  const { name } = crd.metadata;
  const established = crd.status?.conditions?.find(({ type }) => type === 'Established');
  if (established?.status === 'False') {
    const message = `the CRD is not established: ${established.reason}: ${established.message}`;
    yield finding('error', 'not-established', message, `\`kubectl describe crd ${name}\` shows all its conditions`);
  }

  const difference = !hasWebhook(crd) && findSchemaDifference(crd);
  if (difference) {
    const message = `the conversion strategy is None, but ${difference}`;
    const help = 'attach a conversion webhook, or a write through one version prunes the fields of another';
    yield finding('warning', 'strategy-none', message, help);
  }

  if (isMarkedDetached(crd) && crd.spec.versions.length > 1 && (hasWebhook(crd) || difference)) {
    const message = hasWebhook(crd)
      ? `the CRD names a webhook, but ${DETACHED_ANNOTATION} keeps \`serve --attach\` away from it`
      : `the CRD needs a webhook again, and no \`serve --attach\` has attached it and removed ${DETACHED_ANNOTATION}`;
    const holder = xrdOf(crd) ? `xrd ${xrdOf(crd)!.name}` : `crd ${name}`;
    const help = `run \`kubectl annotate ${holder} ${DETACHED_ANNOTATION}-\`, and check that the webhook runs`;
    yield finding('warning', 'detached', message, help);
  }

  if (oldStoredOf(crd).length > 0) {
    const message = `objects may still be stored as ${oldStoredOf(crd).join(' or ')}, which cannot be removed until they are ${storageOf(crd)}`;
    yield finding('warning', 'old-stored-version', message, `run \`crdshift migrate ${name}\``);
  }

  for (const { name: version, served, storage } of crd.spec.versions) {
    if (served || storage || oldStoredOf(crd).includes(version)) continue;
    const message = `status.storedVersions lacks ${version}, but a failed StorageVersionMigration or a person may have trimmed it`;
    const help = `remove the version with \`crdshift retire ${name} ${version}\`, which rewrites every object first`;
    yield finding('note', 'unproven-migration', message, help);
  }

  if (!hasWebhook(crd)) return;
  if (crd.spec.versions.length === 1) {
    const help = `unless another version is about to be added, run \`crdshift detach ${name}\`, which removes the stanza whoever owns it`;
    yield finding('note', 'needless-webhook', 'the CRD has one version, and still names a webhook', help);
  }
  const caFinding = diagnoseCaBundle(crd);
  if (caFinding) yield caFinding;
}

function diagnoseCaBundle(crd: Crd): DoctorFinding | undefined {
  const { caBundle, service } = crd.spec.conversion?.webhook?.clientConfig ?? {};
  // The apiserver's own root CAs may cover the certificate of a URL, but never that of a Service.
  if (!caBundle && !service) return undefined;
  if (!caBundle) return finding('error', 'ca-bundle', 'there is no caBundle, as after a CRD is applied anew', RENEW);
  const authorities = readCertificates(Buffer.from(caBundle, 'base64').toString());
  if (authorities.length === 0) {
    return finding('error', 'ca-bundle', 'the caBundle holds no certificate: it is a placeholder, or not PEM', RENEW);
  }

  const now = Date.now();
  const startOf = (authority: X509Certificate): number => Date.parse(authority.validFrom);
  const begun = authorities.filter((authority) => startOf(authority) <= now);
  if (begun.length === 0) {
    const help = 'check the clock of the machine that issued it';
    return finding('error', 'ca-expiry', 'no certificate of the caBundle is valid yet', help);
  }
  // Only the last to expire counts: during a renewal, the bundle holds the old CA and the new.
  const last = begun.reduce((a, b) => (expiryOf(b) > expiryOf(a) ? b : a));
  const date = new Date(expiryOf(last)).toISOString();
  const help = 'issue a new CA, and keep both in the caBundle until the webhook serves a certificate from the new one';
  if (expiryOf(last) <= now) return finding('error', 'ca-expiry', `the caBundle expired on ${date}`, help);
  // A short-lived CA gets a warning only in the last quarter of its life.
  const notice = Math.min(EXPIRY_NOTICE, (expiryOf(last) - startOf(last)) / 4);
  if (expiryOf(last) - now < notice) return finding('warning', 'ca-expiry', `the caBundle expires on ${date}`, help);
  return undefined;
}
