// Text from a CRD or a config, made safe to stand in Markdown.
import { printable } from '../../text/wording.js';

export function code(text: string): string {
  const fence = fenceFor(text, 1);
  const padding = fence.length > 1 ? ' ' : '';
  return `${fence}${padding}${printable(text)}${padding}${fence}`;
}

/** Backticks are left alone, since descriptions use them for code. */
export function prose(text: string): string {
  return printable(text).replace(/(`[^`]*`)|[\\<>[\]*_&`]/g, (match, span: string | undefined) => span ?? `\\${match}`);
}

export function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}

export function codeBlock(language: string, text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}${fence}`;
}

function fenceFor(text: string, least: number): string {
  return '`'.repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));
}
