import type { ConversionError } from '../convert/error.js';
import type { ConversionCode, ErrorCode, RequestCode } from '../errors.js';

/** A meta/v1 Status. */
export interface Status {
  readonly status: 'Success' | 'Failure';
  readonly message?: string;
  readonly reason?: string;
  readonly code?: number;
  readonly details?: {
    readonly name?: string;
    readonly group?: string;
    readonly kind?: string;
    readonly causes?: readonly { readonly reason: string; readonly message: string; readonly field?: string }[];
    readonly retryAfterSeconds?: number;
  };
}

export const SUCCESS: Status = { status: 'Success', code: 200 };

type HttpStatus = readonly [code: number, reason: string];
const BAD_REQUEST: HttpStatus = [400, 'BadRequest'];
const INVALID: HttpStatus = [422, 'Invalid'];
const INTERNAL: HttpStatus = [500, 'InternalError'];

const HTTP_STATUSES: Partial<Record<ErrorCode, HttpStatus>> = {
  'invalid-object': BAD_REQUEST,
  'unknown-kind': [404, 'NotFound'],
  'no-route': [404, 'NotFound'],
  'step-failed': INVALID,
  'step-stuck': INVALID,
  'invalid-result': INTERNAL,
  'protected-metadata': INTERNAL,
  'wrong-type': INVALID,
  'broken-constraint': INVALID,
  'remainder-too-large': [413, 'RequestEntityTooLarge'],
  'wrong-path': [404, 'NotFound'],
  'wrong-method': [405, 'MethodNotAllowed'],
  'wrong-media-type': [415, 'UnsupportedMediaType'],
  'unknown-client': [403, 'Forbidden'],
  'invalid-request': BAD_REQUEST,
  'invalid-review': BAD_REQUEST,
  'too-large': [413, 'RequestEntityTooLarge'],
  'too-deep': BAD_REQUEST,
  'too-slow': [408, 'Timeout'],
  overloaded: [429, 'TooManyRequests'],
  'held-back': [503, 'ServiceUnavailable'],
} satisfies Record<ConversionCode | RequestCode, HttpStatus>;

/** The result of a review that failed. The apiserver shows only `message`, so that must name object, field and cause. */
export function failure(error: ConversionError): Status {
  const [code, reason] = HTTP_STATUSES[error.code] ?? INTERNAL;
  const { group, kind, name } = error.object;
  const cause = { reason: error.code, message: error.reason, ...(error.field && { field: error.field }) };
  const details = { ...(name && { name }), group, kind, causes: [cause] };
  return { status: 'Failure', message: error.message, reason, code, details };
}

/** The body of an HTTP error. An error with no code is a bug in crdshift. */
export function rejection(
  error: { readonly code?: ErrorCode; readonly message: string; readonly help?: string | undefined },
  retryAfterSeconds?: number,
): Status & { readonly apiVersion: 'v1'; readonly kind: 'Status'; readonly metadata: object; readonly code: number } {
  const [code, reason] = error.code ? (HTTP_STATUSES[error.code] ?? BAD_REQUEST) : INTERNAL;
  // The apiserver passes on only the message, so clients find the code at its start.
  const message = `${error.code ?? 'internal'}: ${[error.message, error.help].filter(Boolean).join('; ')}`;
  const details = { causes: [{ reason: error.code ?? 'internal', message: error.message }], retryAfterSeconds };
  return { apiVersion: 'v1', kind: 'Status', metadata: {}, status: 'Failure', message, reason, code, details };
}
