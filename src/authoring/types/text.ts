/** A CRD's text, made safe to stand in TypeScript source. */

const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Cs}\p{Bidi_Control}]/gu;

export function literal(value: string | number | bigint | boolean): string {
  if (typeof value !== 'string') return typeof value === 'bigint' ? `${value}n` : String(value);
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `'${value.replace(/['\\]/g, '\\$&').replace(UNPRINTABLE, escape)}'`;
}

export function propertyKey(name: string): string {
  return /^[a-z_$][\w$]*$/i.test(name) ? name : literal(name);
}

export function pascalCase(text: string): string {
  return (text.match(/[a-z\d]+/gi) ?? []).map((word) => word[0]!.toUpperCase() + word.slice(1)).join('');
}

/** Right for nearly all the plurals of Kubernetes APIs. It only names types. */
export function singular(name: string): string {
  return name.replace(/ies$/, 'y').replace(/(?<=ss|us|lias|x|ch)es$|(?<=[a-z]{2}[^siu])s$/, '');
}

/** The lines of a doc comment, or none. The text can neither end it nor be read as a tag such as `@ts-ignore`. */
export function docComment(text = '', tags: Readonly<Record<string, string | undefined>> = {}): string[] {
  const tagged = Object.entries(tags).flatMap(([tag, note]) => (note === undefined ? [] : `@${tag} ${inert(note)}`));
  const lines = [inert(text), ...tagged].filter(Boolean).flatMap((part) => part.split('\n'));
  if (lines.length < 2) return lines.map((line) => `/** ${line.trim()} */`);
  return ['/**', ...lines.map((line) => ` * ${line}`.trimEnd()), ' */'];
}

function inert(text: string): string {
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(UNPRINTABLE, ' '));
  return lines
    .join('\n')
    .trim()
    .replaceAll('*/', '*\\/')
    .replace(/(?<!\w)@/g, '\\@');
}
