// A config can accept a warning, with a reason.
import type { Conversion } from '../../convert/define.js';
import { siteOf } from '../../text/site.js';
import { closest } from '../../text/suggest.js';
import { locationOf, type Location } from '../annotations.js';
import { quoted } from './advice.js';
import { idOf, type Finding, type Law } from './finding.js';

export interface AcceptanceContext {
  /** The laws that this run did not try, so that it cannot tell whether their acceptances are needed. */
  readonly untried: readonly Law[];
  /** For an `accept` whose own line is not known. */
  readonly location: Location | undefined;
}

/** The findings with each accepted warning as a note, and a warning for each acceptance that applies to none. */
export function applyAcceptances(
  findings: readonly Finding[],
  { options: { accept = {} } }: Conversion,
  { untried, location }: AcceptanceContext,
): Finding[] {
  const keys = Object.keys(accept);
  const warnings = findings.filter(({ severity }) => severity === 'warning');
  const errors = findings.filter(({ severity }) => severity === 'error');
  const judged = findings.map((finding): Finding => {
    const key = finding.severity === 'warning' ? keys.findLast((each) => accepts(each, finding)) : undefined;
    return key === undefined ? finding : { ...finding, severity: 'note', accepted: accept[key]!.trim() };
  });

  const unused = keys.flatMap((key): Finding[] => {
    if (warnings.some((finding) => accepts(key, finding)) || untried.some((law) => key.startsWith(law))) return [];
    const isError = errors.some((finding) => accepts(key, finding));
    // An error can stop the trials that would show the warning.
    if (errors.length && !isError) return [];
    const near = closest(
      key,
      warnings.map(({ id }) => id),
    );
    const where = locationOf(siteOf(accept)) ?? location;
    return [
      {
        severity: 'warning',
        code: 'unused-acceptance',
        id: idOf('unused-acceptance', key),
        field: '',
        message: `accept has ${quoted(key)}, ${isError ? 'but an error cannot be accepted' : 'which applies to no warning'}`,
        help: near ? `did you mean ${quoted(near)}?` : 'remove it from accept',
        from: 'any',
        to: 'any',
        ...(where && { location: where }),
      },
    ];
  });
  return [...judged, ...unused];
}

/** A key with a parent's path, or with no path, covers the fields below. */
export function accepts(key: string, { id }: Finding): boolean {
  return id.startsWith(key) && /^($|[ .[])/.test(id.slice(key.length));
}
