import type * as celJs from '@marcbachmann/cel-js';
import type { ASTNode } from '@marcbachmann/cel-js';
import { messageOf } from '../../errors.js';
import { lazy } from '../../lazy.js';
import { Unsupported } from './cost.js';

/** An expression that cannot be compiled. */
export class Malformed extends Unsupported {
  constructor(
    message: string,
    /** Where in the expression's text. */
    readonly offset: number,
    /** The name that was probably meant. */
    readonly suggestion?: string,
  ) {
    super(message);
  }
}

export interface Syntax {
  readonly root: ASTNode;
  /** Whether a `?` that makes an item or an entry optional stands between these two offsets. */
  hasOptionalMark(start: number, end: number): boolean;
}

/** What may hold a `?` that means nothing: comments, raw text, and other text. */
const INERT = String.raw`//.*|\b[bB]?[rR](?<raw>"""|'''|"|')[^]*?\k<raw>|(?<quote>"""|'''|"|')(?:\\[^]|[^\\])*?\k<quote>`;
/** A `[` opens a list unless it follows a value, as in `a[?b]`. */
const LIST_START = String.raw`(?<![\w)\]}"']\s*)\[|(?<=\bin\s*)\[`;
const OPTIONAL_MARK = new RegExp(String.raw`${INERT}|(?<opening>(?:[{,]|${LIST_START})\s*)\?`, 'g');

let parser: celJs.Environment | undefined;

/** Throws Malformed. */
export function parse(source: string): Syntax {
  parser ??= new (lazy<typeof celJs>('@marcbachmann/cel-js')().Environment)({ enableOptionalTypes: true });

  // cel-js cannot parse `[?a]` or `{?'a': b}`, so it gets a space in place of the `?`.
  const marks = [...source.matchAll(OPTIONAL_MARK)].flatMap(({ index, groups }) =>
    groups!.opening ? index + groups!.opening.length : [],
  );
  const unmarked = source.replace(/\?/g, (mark, offset: number) => (marks.includes(offset) ? ' ' : mark));
  try {
    return {
      root: parser.parse(unmarked).ast,
      hasOptionalMark: (start, end) => marks.some((offset) => offset >= start && offset < end),
    };
  } catch (error) {
    const offset = (error as celJs.ParseError).range?.start ?? 0;
    throw new Malformed(`crdshift cannot parse it: ${messageOf(error).split('\n')[0]}`, offset);
  }
}
