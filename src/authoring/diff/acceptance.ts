// A team can accept a finding, with a reason, and can let alpha versions break.
import { CrdshiftError } from '../../errors.js';
import { readText } from '../../files/text.js';
import { isObject, type Json } from '../../json/value.js';
import type { Crd } from '../../schema/crd.js';
import { parseYaml } from '../../yaml/text.js';
import type { DiffFinding } from './finding.js';

export const ACCEPTANCE_FILE = 'crdshift.accepted.yaml';
const ALPHA = /^v\d+alpha\d+$/;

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

/** The alpha versions that can break alone. Every version depends on the one that objects are stored in. */
export function confinedAlphaVersions({ spec: { versions } }: Crd): string[] {
  const hasOthers = versions.some(({ name, served }) => served && !ALPHA.test(name));
  return versions.filter(({ name, storage }) => ALPHA.test(name) && !(storage && hasOthers)).map(({ name }) => name);
}

/** The finding as a note, if it is accepted or is confined to one of the versions that may break. */
export function withAcceptance(
  finding: DiffFinding,
  acceptances: Acceptances,
  mayBreak: readonly string[],
): DiffFinding {
  // These break every version, or cannot be applied at all.
  const isConfined = !['stored-version', 'no-edge', 'strategy-none'].includes(finding.code);
  const isAlpha = isConfined && mayBreak.includes(finding.to);
  const accepted = acceptances.get(finding.id) ?? (isAlpha ? 'alpha versions may break' : undefined);
  return accepted === undefined ? finding : { ...finding, severity: 'note', accepted };
}
