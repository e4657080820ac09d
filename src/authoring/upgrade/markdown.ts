import type { ManifestConverter } from './converter.js';
import { convertText, type ConvertedText } from './documents.js';
import { findMentions } from './mentions.js';

/** A fence may be indented, as in a list, or quoted. */
const OPENING_FENCE = /^([ \t>]*)(`{3,}|~{3,})[ \t]*\{?\.?([\w-]*)[^`]*$/;
const DATA_LANGUAGE = /^(ya?ml|json|)$/i;

/** Converts the fenced YAML and JSON of a page, and lists the objects elsewhere on it. */
export function convertMarkdown(page: string, converter: ManifestConverter): ConvertedText {
  const lines = page.split('\n');
  const output: string[] = [];
  const rest = [...lines];
  const findings: ConvertedText['findings'][number][] = [];
  let count = 0;
  let copiedUpTo = 0;
  for (const { start, end, margin } of findDataBlocks(lines)) {
    const block = lines.slice(start, end).map((line) => `${withoutMargin(line, margin)}\n`);
    if (!block.some((line) => converter.namesGroup(line))) continue;
    const result = convertText(block.join(''), converter);
    findings.push(...result.findings.map((finding) => ({ ...finding, line: start + finding.line })));
    rest.fill('', start, end);
    if (!result.count) continue;
    const converted = result.text.replace(/\n$/, '').split('\n');
    output.push(lines.slice(copiedUpTo, start).join('\n'));
    output.push(converted.map((line) => (line ? margin + line : margin.trimEnd())).join('\n'));
    copiedUpTo = end;
    count += result.count;
  }
  findings.push(...findMentions(rest.join('\n'), 'it is not in a YAML or JSON block', converter));
  return { text: output.concat(lines.slice(copiedUpTo)).join('\n'), count, findings };
}

function* findDataBlocks(lines: readonly string[]): Generator<{ start: number; end: number; margin: string }> {
  for (let index = 0; index < lines.length; index++) {
    const [, margin = '', fence, language = ''] = OPENING_FENCE.exec(lines[index] ?? '') ?? [];
    if (!fence) continue;
    const closing = new RegExp(`^[ \\t>]{0,${margin.length + 3}}${fence}+\\s*$`);
    const start = ++index;
    while (index < lines.length && !closing.test(lines[index] ?? '')) index++;
    if (DATA_LANGUAGE.test(language)) yield { start, end: index, margin };
  }
}

function withoutMargin(line: string, margin: string): string {
  return line.slice(0, margin.length).replace(/^[ \t>]+/, '') + line.slice(margin.length);
}
