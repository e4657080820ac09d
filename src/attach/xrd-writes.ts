// A Crossplane package replaces its XRDs whole, about every hour. This puts the stanza back within that same write.
import { CrdshiftError } from '../errors.js';
import { checkDefinition } from '../files/check-xrd.js';
import type { Decision, Write } from '../guard/write.js';
import { withMember, type JsonObject } from '../json/value.js';
import { DETACHED_ANNOTATION, isMarkedDetached } from '../kube/names.js';
import type { Crd } from '../schema/crd.js';
import { findSchemaDifference } from '../schema/version-difference.js';
import { caBundleOf } from './ca-bundle.js';
import { annotationsFor, EMPTY_RECORD, RECORD_ANNOTATION } from './record.js';
import { namesOtherWebhook, namesTarget, type Target } from './target.js';

/** `caBundle` is for an XRD that has had no stanza, and is `undefined` while this replica has no certificate. */
export function keepStanza({ object, oldObject }: Write, target: Target, caBundle: string | undefined): Decision {
  // An XRD has its annotations and its stanza where a CRD has them.
  const xrd = object as unknown as Crd;
  const old = oldObject as unknown as Crd | undefined;
  if (!xrd.spec || namesOtherWebhook(xrd, target)) return {};
  const { annotations = {} } = xrd.metadata;
  const oldAnnotations = old?.metadata.annotations ?? {};
  const own = Object.fromEntries(Object.entries(oldAnnotations).filter(([key]) => key.startsWith('crdshift.io/')));

  if (old ? isMarkedDetached(old) && needsWebhook(object) : !isMarkedDetached(xrd)) {
    if (!caBundle) return {};
    const clientConfig = { url: target.url, service: target.service, caBundle };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    // With a record, even an empty one, a config that has never served still counts as new, and can be held back.
    const all = { ...annotationsFor(EMPTY_RECORD, caBundle), ...own, ...annotations };
    return { metadata: { annotations: withMember(all, DETACHED_ANNOTATION, undefined) }, conversion: conversion as unknown as JsonObject };
  }
  if (!old || isMarkedDetached(xrd)) return {};

  // Whoever keeps the record has read the XRD, and means the change. That includes the replicas themselves.
  const isReplaced = RECORD_ANNOTATION in oldAnnotations && !(RECORD_ANNOTATION in annotations);
  const losesStanza = namesTarget(old, target) && !isMarkedDetached(old) && (isReplaced || !caBundleOf(xrd));
  return {
    ...(isReplaced && { metadata: { annotations: { ...own, ...annotations } } }),
    ...(losesStanza && { conversion: old.spec.conversion as JsonObject }),
  };
}

/** As when a package brings a retired version back. An XRD that cannot be read is left for Crossplane to refuse. */
function needsWebhook(xrd: JsonObject): boolean {
  try {
    return findSchemaDifference(checkDefinition(xrd, 'the XRD')) !== undefined;
  } catch (error) {
    if (error instanceof CrdshiftError) return false;
    throw error;
  }
}
