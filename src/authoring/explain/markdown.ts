// Text from a CRD or a config, made safe to stand in Markdown.
import { printable } from '../../text/wording.js';

export function code(text: string): string {
  const fence = fenceFor(text, 1);
  const padding = fence.length > 1 ? ' ' : '';
  return `${fence}${padding}${printable(text)}${padding}${fence}`;
}

/** Code ends at the next run of just as many backticks as it starts with. */
const CODE_OR_MARKUP = /(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|[\\<>[\]*_&`~$]/gs;

/** Code is left alone, since descriptions use it. */
export function prose(text: string): string {
  return printable(text).replace(CODE_OR_MARKUP, (match, fence: string | undefined) => (fence ? match : `\\${match}`));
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
