// Findings in the forms that put them on a pull request.
import { relative, sep } from 'node:path';
import { indentJson } from '../json/text.js';
import type { Site } from '../text/site.js';

export interface Location {
  /** Relative to the current folder, which should be the repository's top. */
  readonly file: string;
  readonly line: number;
}

export function locationOf(site: Site | undefined): Location | undefined {
  return site && { file: relative('.', site.file), line: site.line };
}

export interface Annotation {
  readonly severity: 'error' | 'warning' | 'note';
  readonly code: string;
  /** What it is about, such as a CRD's name. */
  readonly subject: string;
  readonly message: string;
  readonly location: Location | undefined;
}

/** One workflow command of GitHub Actions for each. */
export function printForGithub(annotations: readonly Annotation[]): string {
  const escape = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const commands = annotations.map(({ severity, code, subject, message, location }) => {
    const place = location && { file: location.file.replaceAll(sep, '/'), line: location.line };
    const members = Object.entries({ ...place, title: `${subject}: ${code}` });
    const properties = members.map(([name, value]) => `${name}=${escape(String(value), /[%\r\n:,]/g)}`);
    return `::${severity === 'note' ? 'notice' : severity} ${properties.join(',')}::${escape(message, /[%\r\n]/g)}`;
  });
  return commands.join('\n');
}

/** A SARIF 2.1.0 log. */
export function printSarif(annotations: readonly Annotation[], version: string): string {
  const results = annotations.map(({ severity, code, subject, message, location }) => {
    const uri = location?.file.split(sep).map(encodeURIComponent).join('/');
    const physicalLocation = location && { artifactLocation: { uri }, region: { startLine: location.line } };
    // A brace would start a placeholder.
    const text = `${subject}: ${message}`.replace(/[{}]/g, '$&$&');
    return { ruleId: code, level: severity, message: { text }, locations: physicalLocation && [{ physicalLocation }] };
  });
  const rules = [...new Set(annotations.map(({ code }) => code))].map((id) => ({ id }));
  return indentJson({ version: '2.1.0', runs: [{ tool: { driver: { name: 'crdshift', version, rules } }, results }] });
}
