import type { RawObject } from './object.js';
import type { Part } from './output.js';
import type { ReviewRequest } from './review.js';
import type { Status } from './status.js';

/** A computation that pauses wherever other requests may have their turn. */
export type Task<Result> = Generator<void, Result>;

/** One encoding of reviews. In each, the objects themselves are JSON. */
export interface Format {
  readonly mediaType: string;
  read(body: Buffer, maxDepth: number): Task<ReviewRequest<RawObject>>;
  /** What goes before a converted object of this index and length. */
  beforeObject(index: number, length: number): Part;
  /** What goes around all the converted objects, which have this length together. */
  around(request: Pick<ReviewRequest<unknown>, 'apiVersion' | 'uid'>, result: Status, length: number): [Part, Part];
}
