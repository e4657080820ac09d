import type { ScalarTag } from 'yaml';
import { parseJson } from '../json/text.js';
import { isNumeric, narrowInteger, type Json } from '../json/value.js';

// Go drops every underscore before it reads a number, except in one that begins with a dot.
const INTEGER = /^(?!_)[-+]?_*(?:\d[\d_]*|0_*(?:x_*[\da-f][\da-f_]*|o_*[0-7][0-7_]*|b_*[01][01_]*))$/i;
const FLOAT = /^(?!_|\._|\..*_(?!\d))[-+]?_*(?:\._*\d[\d_]*|\d[\d_]*(?:\.[\d_]*)?)(?:e_*[-+]?_*\d[\d_]*)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const TRUE = /^(?:[yY]|[yY]es|YES|[tT]rue|TRUE|[oO]n|ON)$/;
const FALSE = /^(?:[nN]|[nN]o|NO|[fF]alse|FALSE|[oO]ff|OFF)$/;

/** Plain scalars as kubectl reads them: YAML 1.1's booleans and Go's numbers, but no dates and no base 60. */
export const scalarTags: ScalarTag[] = [
  tag(
    'null',
    /^(?:|~|[nN]ull|NULL)$/,
    (value) => value === null,
    () => null,
  ),
  tag(
    'bool',
    TRUE,
    (value) => value === true,
    () => true,
  ),
  tag(
    'bool',
    FALSE,
    (value) => value === false,
    () => false,
  ),
  tag('int', INTEGER, isNumeric, readInteger),
  tag('float', FLOAT, isNumeric, readFloat),
  tag('float', NOT_FINITE, isNumeric, (text) => Number(text.replace(/\.inf/i, 'Infinity'))),
];

export function readPlainScalar(text: string): Json {
  const match = scalarTags.find(({ test }) => test!.test(text));
  return match ? (match.resolve(text, () => {}, {}) as Json) : text;
}

function tag(
  name: string,
  test: RegExp,
  identify: (value: unknown) => boolean,
  resolve: (text: string) => unknown,
): ScalarTag {
  return {
    tag: `tag:yaml.org,2002:${name}`,
    default: true,
    test,
    identify,
    resolve,
    stringify({ source, value }) {
      const unchanged =
        source !== undefined &&
        scalarTags.some(
          (t) =>
            t.test!.test(source) &&
            Object.is(
              t.resolve(source, () => {}, {}),
              value,
            ),
        );
      return unchanged ? source : Object.is(value, -0) ? '-0.0' : String(value);
    },
  };
}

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
