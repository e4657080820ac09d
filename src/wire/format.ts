import type { RawObject } from './object.js';
import type { ReviewRequest } from './review.js';
import type { Status } from './status.js';

/** One encoding of reviews. In each, the objects themselves are JSON. */
export interface Format {
  readonly mediaType: string;
  /** Checks the whole body, and finds the objects without parsing them. */
  read(body: Buffer, maxDepth: number): ReviewRequest<RawObject>;
  /** The reply, in parts to be sent in order. `objects` has the JSON of each converted object. */
  write(request: ReviewRequest<unknown>, result: Status, objects: readonly Buffer[]): Uint8Array[];
}
