// A report goes to CI logs and pull requests, so it must not hold the values of a cluster's objects.
import { fieldsOf, withValueAt, type FieldPath } from '../json/field.js';
import { redact } from '../json/redact.js';
import { equal, type Json, type JsonObject } from '../json/value.js';
import { ApiError } from '../kube/status.js';
import { shapeAt } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';
import { plainest } from './check/scalars.js';

const IDENTITY = /^(apiVersion|kind|metadata,name|metadata,namespace)$/;

export interface HiddenValues {
  /** With `▒` for each value. */
  readonly object: JsonObject;
  readonly hasValues: boolean;
  /** Hides the same values in a message. */
  readonly redact: (message: string) => string;
}

/** Hides what is left of a live object's values after shrinking. Empty values and those of an enum stay. */
export function hideValues(object: JsonObject, root: Shape): HiddenValues {
  const isPrivate = ([path, value]: readonly [FieldPath, Json]): boolean => {
    if (!value || IDENTITY.test(path.join())) return false;
    const shape = shapeAt(root, path);
    return plainest(value, shape) !== value && !shape?.keywords.enum?.some((each) => equal(each as Json, value));
  };
  const fields = fieldsOf(object).filter(isPrivate);
  const values = fields.map(([, value]) => value);
  return {
    object: fields.reduce((hidden, [path]) => withValueAt(hidden, path, '▒'), object),
    hasValues: values.length > 0,
    redact: (message) => redact(message, { values }),
  };
}

/** A webhook's own words may quote a value. Those about a call that failed, which start with `Post`, do not. */
export function hideWebhookMessage(error: ApiError): ApiError {
  const message = error.message.replace(
    /(conversion webhook for .*? failed): (?!Post ").*/s,
    '$1; `crdshift doctor` says why',
  );
  return new ApiError({ ...error.status, message }, error.where ?? '');
}
