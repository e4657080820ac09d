import type { ConversionCode } from './errors.js';

/** Why an object cannot be converted. It gathers its field and step on the way up, and ends as a ConversionError. */
export class Refusal extends Error {
  readonly code: ConversionCode;
  readonly path: (string | number)[];
  /** Which of the edge's steps refused, as in `step 2 (move)`. */
  step: string | undefined;

  constructor(code: ConversionCode, message: string, path: readonly (string | number)[] = [], cause?: unknown) {
    super(message, cause === undefined ? {} : { cause });
    this.code = code;
    this.path = [...path];
  }
}
