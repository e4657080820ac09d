import { CrdshiftError, type ErrorCode } from '../../errors.js';
import { counted, printable } from '../../text/wording.js';

/** Objects that have something wrong with them. */
export interface Affected {
  readonly count: number;
  /** The first thousand, each as `namespace/name`. */
  readonly objects: readonly { readonly object: string; readonly reason: string }[];
}

const KEPT = 1000;
const SHOWN = 20;
const SHOWN_LENGTH = 1000;

/** Counts all objects, but keeps only the first thousand, so that memory stays flat. */
export class AffectedObjects implements Affected {
  count = 0;
  readonly objects: Affected['objects'][number][] = [];

  add(object: string, reason: string): void {
    this.count++;
    if (this.count <= KEPT) this.objects.push({ object, reason: printable(reason) });
  }

  addAll({ count, objects }: Affected): void {
    for (const { object, reason } of objects) this.add(object, reason);
    this.count += count - objects.length;
  }

  /** `claim` makes the message from a count such as `3 objects`. */
  throwIfAny(code: ErrorCode, claim: (objects: string) => string, help: string): void {
    if (this.count > 0) throw new ObjectsError(code, claim(counted(this.count, 'object')), this, help);
  }
}

/** A job stopped because of these objects. */
export class ObjectsError extends CrdshiftError {
  readonly affected: Affected;

  constructor(code: ErrorCode, claim: string, affected: Affected, help: string) {
    super(code, [claim, ...linesOf(affected)].join('\n    '), { help });
    this.affected = affected;
  }
}

/** One line for each of the first objects, for a terminal. */
export function linesOf({ count, objects }: Affected): string[] {
  const sorted = objects.toSorted((a, b) => (a.object < b.object ? -1 : 1));
  const lines = sorted.slice(0, SHOWN).map(({ object, reason }) => `${object}: ${shortened(reason)}`);
  return count > SHOWN ? [...lines, `and ${count - SHOWN} more (--json lists up to ${KEPT})`] : lines;
}

function shortened(reason: string): string {
  return reason.length > SHOWN_LENGTH ? `${reason.slice(0, SHOWN_LENGTH)}... (--json has the rest)` : reason;
}
