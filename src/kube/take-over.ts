// What the pods and the chart's hook tell each other about a take-over, in annotations of the CRD.
import type { Crd, CrdConversion } from '../schema/crd.js';

/** A pod writes it in the same patch that takes the CRD. The hook removes it once it has judged the take-over. */
export const TAKEN_FROM_ANNOTATION = 'crdshift.io/taken-from';
/** The hook writes it, with its reason, in the same patch that gives the CRD back. No pod takes a CRD that has it. */
export const GIVEN_BACK_ANNOTATION = 'crdshift.io/take-over-undone';

/** What a take-over replaced. */
export interface TakenFrom {
  readonly time: string;
  readonly conversion: CrdConversion | undefined;
  /** Those of a CA injector. */
  readonly annotations: Readonly<Record<string, string>>;
}

/** A damaged record counts as none. */
export function takenFromOf({ metadata }: Crd): TakenFrom | undefined {
  try {
    const record = JSON.parse(metadata.annotations?.[TAKEN_FROM_ANNOTATION] ?? '') as TakenFrom;
    return typeof record.time === 'string' ? record : undefined;
  } catch {
    return undefined;
  }
}

export function isUndone({ metadata }: Crd): boolean {
  return metadata.annotations?.[GIVEN_BACK_ANNOTATION] !== undefined;
}
