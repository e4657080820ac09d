// A team can accept a finding, with a reason, and can let alpha versions break.
import { CrdshiftError } from '../../errors.js';
import { readText } from '../../files/text.js';
import { isObject, type Json } from '../../json/value.js';
import { parseYaml } from '../../yaml/text.js';
import type { DiffFinding } from './finding.js';

export const ACCEPTANCE_FILE = 'crdshift.accepted.yaml';

/** Reasons, by the id of a finding. */
export type Acceptances = ReadonlyMap<string, string>;

export async function readAcceptances(file: string): Promise<Acceptances> {
  const help = "give each line a finding's id and a reason, as `diff` prints it";
  const text = await readText(file);
  let value: Json;
  try {
    value = parseYaml(text) ?? {};
  } catch (error) {
    throw error instanceof CrdshiftError ? error.within(file) : error;
  }
  if (!isObject(value))
    throw new CrdshiftError('invalid-config', 'the file is no map of findings to reasons', { where: file, help });
  return new Map(
    Object.entries(value).map(([id, reason]) => {
      if (typeof reason === 'string' && reason.trim()) return [id, reason.trim()];
      throw new CrdshiftError('invalid-config', `${JSON.stringify(id)} has no reason`, { where: file, help });
    }),
  );
}

/** The finding as a note, if it is accepted. */
export function withAcceptance(finding: DiffFinding, acceptances: Acceptances, allowsAlpha: boolean): DiffFinding {
  // These break every version, or cannot be applied at all.
  const isConfined = !['stored-version', 'no-edge', 'strategy-none'].includes(finding.code);
  const isAlpha = allowsAlpha && isConfined && /^v\d+alpha\d+$/.test(finding.to);
  const accepted = acceptances.get(finding.id) ?? (isAlpha ? 'alpha versions may break' : undefined);
  return accepted === undefined ? finding : { ...finding, severity: 'note', accepted };
}
