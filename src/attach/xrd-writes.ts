// A Crossplane package replaces its XRDs whole, about every hour. This puts the stanza back within that same write.
import type { Decision, Write } from '../guard/write.js';
import type { JsonObject } from '../json/value.js';
import { isMarkedDetached } from '../kube/names.js';
import type { Crd } from '../schema/crd.js';
import { caBundleOf } from './ca-bundle.js';
import { annotationsFor, EMPTY_RECORD, RECORD_ANNOTATION } from './record.js';
import { namesOtherWebhook, namesTarget, type Target } from './target.js';

const OWN_ANNOTATION = /^crdshift\.io\//;

/** `caBundle` is for an XRD that is being created, and is `undefined` while this replica has no certificate. */
export function keepStanza({ object, oldObject }: Write, target: Target, caBundle: string | undefined): Decision {
  // An XRD has its annotations and its stanza where a CRD has them.
  const xrd = object as unknown as Crd;
  const old = oldObject as unknown as Crd | undefined;
  if (!xrd.spec || isMarkedDetached(xrd) || namesOtherWebhook(xrd, target)) return {};
  const { annotations = {} } = xrd.metadata;

  if (!old) {
    if (!caBundle) return {};
    const webhook = {
      conversionReviewVersions: ['v1'],
      clientConfig: { url: target.url, service: target.service, caBundle },
    };
    // With an empty record, a config that has never served still counts as new, and can be held back.
    const metadata = { annotations: { ...annotations, ...annotationsFor(EMPTY_RECORD, caBundle) } };
    return { metadata, conversion: { strategy: 'Webhook', webhook } as unknown as JsonObject };
  }

  // Whoever keeps the record has read the XRD, and means the change. That includes the replicas themselves.
  const oldAnnotations = old.metadata.annotations ?? {};
  const isReplaced = RECORD_ANNOTATION in oldAnnotations && !(RECORD_ANNOTATION in annotations);
  const losesStanza = namesTarget(old, target) && !isMarkedDetached(old) && (isReplaced || !caBundleOf(xrd));
  const own = Object.entries(oldAnnotations).filter(([key]) => OWN_ANNOTATION.test(key));
  return {
    ...(isReplaced && { metadata: { annotations: { ...Object.fromEntries(own), ...annotations } } }),
    ...(losesStanza && { conversion: old.spec.conversion as JsonObject }),
  };
}
