// Recognises the annotations in which other webhooks keep what a version cannot hold.
import { isDeeperThan } from '../remainder/encoding.js';
import { kindsOf, type Crd } from '../schema/crd.js';
import { mapOf } from '../steps/body.js';
import { parseJson } from '../json/text.js';
import { isObject, type Json, type JsonObject } from '../json/value.js';
import { splitApiVersion } from './error.js';

const CLUSTER_API_STASH = 'cluster.x-k8s.io/conversion-data';
/** It holds single fields by their paths, and not a whole object. */
const UPJET_STASH = 'internal.upjet.crossplane.io/field-conversions';
/** Where deployment tools keep the manifest that they applied. */
const APPLIED_MANIFEST = /last-applied|^kapp\.k14s\.io\/original$/;
/** A deeper value could overflow the call stack. */
const MAX_DEPTH = 200;

export function isKnownStashKey(key: string): boolean {
  return key === CLUSTER_API_STASH || key === UPJET_STASH;
}

/** The keys of the object's stashes: those of Cluster API and upjet, and any annotation with an object of its kind. */
export function findStashes(object: JsonObject, crd: Crd): string[] {
  const isStash = ([key, text]: [string, Json | undefined]): boolean => {
    if (isKnownStashKey(key)) return text !== '' && text !== '{}';
    if (typeof text !== 'string' || !text.includes('"kind"') || APPLIED_MANIFEST.test(key)) return false;
    const held = parseObject(text);
    // A reference has a kind too, but no contents.
    return !!held?.kind && isOfCrd(held, crd) && Object.values(held).some(isObject);
  };
  return Object.entries(mapOf(object, 'annotations'))
    .filter(isStash)
    .map(([key]) => key);
}

/** How to have crdshift read the stash under this key. */
export function adviceOnStash(key: string): string {
  return key === UPJET_STASH
    ? "while upjet's webhook still converts, store the newest version and run `crdshift migrate`; then delete the annotation"
    : `give the conversion adopt: { annotation: ${JSON.stringify(key)}, version: … }`;
}

/** Whether a stash names no other kind or group. It may name none. */
export function isOfCrd({ apiVersion, kind }: JsonObject, crd: Crd): boolean {
  const isOfGroup =
    !apiVersion || (typeof apiVersion === 'string' && splitApiVersion(apiVersion)[0] === crd.spec.group);
  return isOfGroup && (!kind || kindsOf(crd).includes(kind as string));
}

/** The object that an annotation holds as JSON, if it holds one. */
export function parseObject(text: Json | undefined): JsonObject | undefined {
  if (typeof text !== 'string') return undefined;
  try {
    const value = parseJson(text);
    return isObject(value) && !isDeeperThan(value, MAX_DEPTH) ? value : undefined;
  } catch {
    return undefined;
  }
}
