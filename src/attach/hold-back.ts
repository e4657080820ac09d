import type { Conversion } from '../convert/define.js';
import { findMisspeltMoves } from '../convert/wiring.js';
import { authoredPartOf } from '../crossplane/fields.js';
import { CrdshiftError } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { shapesOf } from '../schema/shape.js';
import type { ConfigRecord } from './record.js';
import { namesTarget, type Target } from './target.js';

/**
 * Only a new config may be held back, so that a restart or a rollback never becomes an outage.
 * `records` is by the name of the CRD. Any of them may show that the config has served, since a CRD can come later.
 * If a CRD names this webhook and has no record, this config may already have served it, and so is not new.
 */
export function isNewConfig(
  fingerprint: string,
  crd: Crd,
  target: Target,
  records: ReadonlyMap<string, ConfigRecord | undefined>,
): boolean {
  if ([...records.values()].some((record) => record?.served.includes(fingerprint))) return false;
  return records.get(crd.metadata.name) !== undefined || !namesTarget(crd, target);
}

/** Why a new config must not serve this CRD: one reason for each misspelt move. */
export function findReasonsToHoldBack(conversion: Conversion, crd: Crd): CrdshiftError[] {
  return findMisspeltMoves(conversion, shapesOf(authoredPartOf(crd))).map(({ message, where, help }) => {
    const remedy = 'correct the move, or apply the CRD that has this field';
    return new CrdshiftError('held-back', `this new config of ${crd.metadata.name} is held back: ${message}`, {
      where,
      help: help ? `${help} (${remedy})` : remedy,
    });
  });
}
