// Under the strategy None, a write in another version loses fields. A CRD or an XRD gets that strategy whenever it is
// created or replaced from a manifest with no stanza, so the stanza is put in within that same write.
import { isXrd } from '../crossplane/xrd.js';
import { CrdshiftError } from '../errors.js';
import { checkDefinition } from '../files/check-xrd.js';
import type { Decision, Write } from '../guard/write.js';
import { withMember, type JsonObject } from '../json/value.js';
import { DETACHED_ANNOTATION, isMarkedDetached } from '../kube/names.js';
import type { Crd } from '../schema/crd.js';
import { findSchemaDifference } from '../schema/version-difference.js';
import { caBundleOf } from './ca-bundle.js';
import { annotationsFor, EMPTY_RECORD, RECORD_ANNOTATION } from './record.js';
import { namesOtherWebhook, namesTarget, ownershipConflict, staysDetached, type Target } from './target.js';

const WARNING =
  'crdshift set spec.conversion, since under the strategy None a write in another version loses fields; ' +
  'declare the stanza in the manifest, or run crdshift detach';

/**
 * `caBundle` is for a definition that has had no stanza, and is `undefined` while this replica has no certificate.
 * `wasOurs` says that the definition has named this webhook before.
 */
export function keepStanza(
  write: Write,
  target: Target,
  caBundle: string | undefined,
  wasOurs: boolean = false,
): Decision {
  // An XRD has its annotations and its stanza where a CRD has them.
  const definition = write.object as unknown as Crd;
  const old = write.oldObject as unknown as Crd | undefined;
  if (!definition.spec || namesOtherWebhook(definition, target)) return {};
  const decision = needsNewStanza(write, target, wasOurs)
    ? withNewStanza(definition, old, target, caBundle)
    : withOldStanza(definition, old, target);
  // A package replaces its XRDs about every hour, and nobody would read the warning.
  return decision.conversion && !isXrd(write.object) ? { ...decision, warnings: [WARNING] } : decision;
}

/**
 * Judges a write that takes the stanza off a CRD which Crossplane generates from `held`. The XRD has then lost its own
 * while no replica answered. Crossplane tries again after a refusal, by when a replica has repaired the XRD.
 */
export function judgeGeneratedCrd(held: Crd, target: Target): Decision {
  if (staysDetached(held, target) || ownershipConflict(held, target)) return {};
  const message = `the XRD ${held.metadata.name} has lost its conversion stanza, and crdshift is putting it back`;
  return { denial: { code: 'lost-stanza', field: 'spec.conversion', message } };
}

function needsNewStanza({ object, oldObject }: Write, target: Target, wasOurs: boolean): boolean {
  const definition = object as unknown as Crd;
  const old = oldObject as unknown as Crd | undefined;
  // The controller of an XRD is its package, which is expected to replace it.
  if (!isXrd(object) && ownershipConflict(definition, target, wasOurs)) return false;
  if (old && isMarkedDetached(old)) return needsWebhook(object);
  if (isMarkedDetached(definition)) return false;
  return !old || (!namesTarget(old, target) && !namesTarget(definition, target) && !isWithOtherRelease(old, target));
}

/** Around a take-over, two releases guard one definition. Whichever is called first must not take it from the other. */
function isWithOtherRelease(definition: Crd, target: Target): boolean {
  return namesOtherWebhook(definition, target) && RECORD_ANNOTATION in ownAnnotationsOf(definition);
}

function withNewStanza(definition: Crd, old: Crd | undefined, target: Target, caBundle: string | undefined): Decision {
  if (!caBundle) return {};
  const clientConfig = { url: target.url, service: target.service, caBundle };
  const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
  // With a record, even an empty one, a config that has never served still counts as new, and can be held back.
  const all = {
    ...annotationsFor(EMPTY_RECORD, caBundle),
    ...ownAnnotationsOf(old),
    ...definition.metadata.annotations,
  };
  return {
    metadata: { annotations: withMember(all, DETACHED_ANNOTATION, undefined) },
    conversion: conversion as unknown as JsonObject,
  };
}

function withOldStanza(definition: Crd, old: Crd | undefined, target: Target): Decision {
  if (!old || isMarkedDetached(definition)) return {};
  const { annotations = {} } = definition.metadata;
  const own = ownAnnotationsOf(old);
  // Whoever keeps the record has read the definition, and means the change. That includes the replicas themselves.
  const isReplaced = RECORD_ANNOTATION in own && !(RECORD_ANNOTATION in annotations);
  const isUnusable = definition.spec.conversion?.strategy !== 'Webhook' || !caBundleOf(definition);
  const isMeantToStay =
    namesTarget(old, target) || (isWithOtherRelease(old, target) && !namesTarget(definition, target));
  const losesStanza = isMeantToStay && !isMarkedDetached(old) && (isReplaced || isUnusable);
  return {
    ...(isReplaced && { metadata: { annotations: { ...own, ...annotations } } }),
    ...(losesStanza && { conversion: old.spec.conversion as JsonObject }),
  };
}

function ownAnnotationsOf(definition: Crd | undefined): Record<string, string> {
  const annotations = Object.entries(definition?.metadata.annotations ?? {});
  return Object.fromEntries(annotations.filter(([key]) => key.startsWith('crdshift.io/')));
}

/** As when a retired version comes back. A definition that cannot be read is left for its own validation to refuse. */
function needsWebhook(definition: JsonObject): boolean {
  try {
    return findSchemaDifference(checkDefinition(definition, 'the definition')) !== undefined;
  } catch (error) {
    if (error instanceof CrdshiftError) return false;
    throw error;
  }
}
