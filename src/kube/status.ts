import { CrdshiftError } from '../errors.js';

/** The body of a refusal, as far as crdshift reads it. */
export interface ApiStatus {
  readonly code: number;
  readonly reason?: string;
  readonly message?: string;
  readonly metadata?: { readonly continue?: string };
  readonly details?: {
    readonly name?: string;
    readonly kind?: string;
    readonly causes?: readonly { reason?: string; message?: string; field?: string }[];
  };
}

/** The apiserver answered with an error status. */
export class ApiError extends CrdshiftError {
  readonly status: ApiStatus;

  constructor(status: ApiStatus, request: string) {
    // Admission also answers 403; only the authorizer words it this way.
    const denied =
      status.code === 401 || (status.code === 403 && / cannot \w+ (resource|path) /.test(status.message ?? ''));
    super(denied ? 'missing-permission' : 'cluster-refused', status.message || `HTTP ${status.code}`, {
      where: request,
      help: denied ? 'check that the credentials are current, and that RBAC allows this request' : undefined,
    });
    this.status = status;
  }
}

/** Whether the apiserver refused with one of these HTTP codes. */
export function hasStatus(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.status.code);
}

/** A refusal's Status. A proxy on the way may have answered with plain text. */
export function readStatus(code: number, text: string): ApiStatus {
  try {
    const status = JSON.parse(text) as { kind?: string };
    if (status.kind === 'Status') return { ...status, code };
  } catch {
    // Not JSON: quoted below.
  }
  return { code, message: `HTTP ${code} ${text.trim().slice(0, 200)}`.trim() };
}
