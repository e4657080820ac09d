import { CrdshiftError } from '../errors.js';
import type { JsonObject } from '../json/value.js';
import type { Status } from './status.js';

/** What the apiserver and a conversion webhook say to each other, in `apiextensions.k8s.io/v1` or `v1beta1`. */
export interface ConversionReview {
  readonly apiVersion: string;
  readonly kind: 'ConversionReview';
  readonly request?: {
    readonly uid: string;
    readonly desiredAPIVersion: string;
    readonly objects: readonly Record<string, any>[];
  };
  readonly response?: {
    readonly uid: string;
    /** In the order of the request's objects. Absent if the result is a failure. */
    readonly convertedObjects?: readonly Record<string, any>[];
    readonly result: Status;
  };
}

/** What a review asks for. */
export interface ReviewRequest<Item> {
  /** The review's own version, which the reply repeats. */
  readonly apiVersion: string;
  readonly uid: string;
  readonly desiredAPIVersion: string;
  readonly objects: readonly Item[];
}

const VERSIONS = ['apiextensions.k8s.io/v1', 'apiextensions.k8s.io/v1beta1'];

export function checkReview<Item>(review: unknown): ReviewRequest<Item> {
  const { apiVersion, kind, request } = Object(review) as Record<string, unknown>;
  if (kind !== 'ConversionReview') throw invalidReview('kind must be ConversionReview');
  if (!VERSIONS.includes(apiVersion as string)) throw invalidReview(`apiVersion must be ${VERSIONS.join(' or ')}`);
  if (typeof request !== 'object' || request === null) throw invalidReview('request is missing');

  const { uid, desiredAPIVersion, objects } = request as Record<string, unknown>;
  if (!isText(uid)) throw invalidReview('request.uid is missing, or is no short string');
  if (!isText(desiredAPIVersion)) throw invalidReview('request.desiredAPIVersion is missing, or is no short string');
  // Go writes an empty list as null.
  if (objects != null && !Array.isArray(objects)) throw invalidReview('request.objects must be a list');
  return { apiVersion: apiVersion as string, uid, desiredAPIVersion, objects: (objects ?? []) as Item[] };
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

export function invalidReview(cause: string): CrdshiftError {
  return new CrdshiftError('invalid-review', `not a usable ConversionReview: ${cause}`);
}

/** An apply can send a fragment that has no metadata. The apiserver fails that apply unless the reply has some. */
export function withMetadata(object: JsonObject): JsonObject {
  return object.metadata === undefined ? { ...object, metadata: {} } : object;
}
