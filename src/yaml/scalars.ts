import type { ScalarTag } from 'yaml';
import { parseJson } from '../json/text.js';
import { isNumeric, narrowInteger } from '../json/value.js';

// Go drops every underscore before it reads a number, except in one that begins with a dot.
const INTEGER = /^(?!_)[-+]?_*(?:\d[\d_]*|0_*(?:x_*[\da-f][\da-f_]*|o_*[0-7][0-7_]*|b_*[01][01_]*))$/i;
const FLOAT = /^(?!_|\._|\..*_(?!\d))[-+]?_*(?:\._*\d[\d_]*|\d[\d_]*(?:\.[\d_]*)?)(?:e_*[-+]?_*\d[\d_]*)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const TRUE = /^(?:[yY]|[yY]es|YES|[tT]rue|TRUE|[oO]n|ON)$/;
const FALSE = /^(?:[nN]|[nN]o|NO|[fF]alse|FALSE|[oO]ff|OFF)$/;

type Spelling = Required<Pick<ScalarTag, 'test' | 'identify' | 'resolve'>> & { type: string };

/** Plain scalars as kubectl reads them: YAML 1.1's booleans and Go's numbers, but no dates and no base 60. */
const SPELLINGS: readonly Spelling[] = [
  { type: 'null', test: /^(?:|~|[nN]ull|NULL)$/, identify: (value) => value === null, resolve: () => null },
  { type: 'bool', test: TRUE, identify: (value) => value === true, resolve: () => true },
  { type: 'bool', test: FALSE, identify: (value) => value === false, resolve: () => false },
  { type: 'int', test: INTEGER, identify: isNumeric, resolve: readInteger },
  { type: 'float', test: FLOAT, identify: isNumeric, resolve: readFloat },
  {
    type: 'float',
    test: NOT_FINITE,
    identify: isNumeric,
    resolve: (text) => Number(text.replace(/\.inf/i, 'Infinity')),
  },
];

export const scalarTags: ScalarTag[] = SPELLINGS.map(({ type, ...spelling }) => ({
  ...spelling,
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  stringify: ({ value }) => (Object.is(value, -0) ? '-0.0' : String(value)),
}));

function readInteger(text: string): number | bigint | string {
  const digits = text.replace(/^[-+]|_/g, '');
  if (/^0\d*[89]/.test(digits)) return readFloat(text);
  const integer = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (text.startsWith('-') ? -1n : 1n);
  return integer >= -(2n ** 63n) && integer < 2n ** 64n ? narrowInteger(integer) : readFloat(text);
}

function readFloat(text: string): number | bigint | string {
  const float = FLOAT.test(text) ? Number(text.replaceAll('_', '')) : NaN;
  if (!Number.isFinite(float)) return text;
  // kubectl sends JSON, in which 1e18 is spelled as an integer.
  return float === 0 ? float : (parseJson(String(float)) as number | bigint);
}
