import { CrdshiftError } from '../../../errors.js';
import type { JsonObject } from '../../../json/value.js';
import type { FieldMap } from '../fields/field-map.js';

/** What one patch or operation does to one object. The new patch has to turn `newBefore` into `newAfter`. */
export interface Change {
  readonly before: JsonObject;
  readonly after: JsonObject;
  readonly newBefore: JsonObject;
  readonly newAfter: JsonObject;
  /** Set if the object itself changes its version. */
  readonly map: FieldMap | undefined;
}

export function cannotRewrite(reason: string, help: string): CrdshiftError {
  return new CrdshiftError('unsafe-operation', reason, { help });
}
