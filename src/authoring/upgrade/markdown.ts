import type { ManifestConverter } from './converter.js';
import { convertText, type ConvertedText } from './documents.js';
import { findMentions } from './mentions.js';

/** A fence may be indented, be quoted, or follow the marker of a list item. */
const OPENING_FENCE = /^([ \t>]*(?:(?:[-*+]|\d+[.)])[ \t][ \t>]*)?)(`{3,}|~{3,})[ \t]*\{?\.?([\w-]*)[^`]*$/;
const DATA_LANGUAGE = /^(ya?ml|json|)$/i;
/** Authors write `...` for lines that they leave out. YAML ends the document there, which parts an object from its fields. */
const OMISSION = /^\.\.\.(?: .*)?\n(?:[ \t]*(?:#.*)?\n)*[ \t]*(?!---)[^\s#]/m;

/** Converts the fenced YAML and JSON of a page, and lists the objects elsewhere on it. */
export function convertMarkdown(page: string, converter: ManifestConverter): ConvertedText {
  const lines = page.split('\n');
  const output: string[] = [];
  const rest = [...lines];
  const findings: ConvertedText['findings'][number][] = [];
  let count = 0;
  let copiedUpTo = 0;
  for (const { start, end, margin } of findDataBlocks(lines)) {
    const block = lines.slice(start, end);
    const text = block.map((line) => `${withoutMargin(line, margin)}\n`).join('');
    if (!converter.namesGroup(text)) continue;
    const result = OMISSION.test(text)
      ? { text, count: 0, findings: findMentions(text, 'lines of it are left out', converter) }
      : convertText(text, converter);
    findings.push(...result.findings.map((finding) => ({ ...finding, line: start + finding.line })));
    rest.fill('', start, end);
    if (!result.count) continue;
    const converted = result.text.replace(/\n$/, '').split('\n');
    output.push(lines.slice(copiedUpTo, start).join('\n'));
    output.push(withMargins(converted, block, margin).join('\n'));
    copiedUpTo = end;
    count += result.count;
  }
  findings.push(...findMentions(rest.join('\n'), 'it is not in a YAML or JSON block', converter));
  return { text: output.concat(lines.slice(copiedUpTo)).join('\n'), count, findings };
}

function* findDataBlocks(lines: readonly string[]): Generator<{ start: number; end: number; margin: string }> {
  for (let index = 0; index < lines.length; index++) {
    const [, lead = '', fence, language = ''] = OPENING_FENCE.exec(lines[index] ?? '') ?? [];
    if (!fence) continue;
    const margin = lead.replace(/[^\t>]/g, ' ');
    const closing = new RegExp(`^[ \\t>]{0,${margin.length + 3}}${fence}+\\s*$`);
    const start = ++index;
    while (index < lines.length && !closing.test(lines[index] ?? '')) index++;
    if (DATA_LANGUAGE.test(language)) yield { start, end: index, margin };
  }
}

/** Empty lines keep the blanks that they had, since some editors indent them and some do not. */
function withMargins(lines: readonly string[], oldLines: readonly string[], margin: string): string[] {
  const empty = oldLines.filter((line) => !withoutMargin(line, margin));
  return lines.map((line) => (line ? margin + line : (empty.shift() ?? margin.trimEnd())));
}

function withoutMargin(line: string, margin: string): string {
  return line.slice(0, margin.length).replace(/^[ \t>]+/, '') + line.slice(margin.length);
}
