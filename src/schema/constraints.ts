/** The keywords that one schema node checks by itself, compiled by ajv when a value first reaches the node. */
import type { Ajv, ErrorObject, ValidateFunction } from 'ajv';
import { stringifyJson } from '../json/text.js';
import { lazy } from '../lazy.js';
import { equal, isNumeric, type Json } from '../json/value.js';
import type { JSONSchemaProps } from './crd.js';
import { enforcedFormat, FORMATS } from './formats/formats.js';
import { castsTo, compareToBound, isMultipleOf } from './numbers.js';
import { re2 } from './patterns.js';
import type { Shape } from './shape.js';

export interface Breach {
  readonly keyword: string;
  readonly message: string;
  /** The member that is missing. */
  readonly member: string | undefined;
}

/** `whole` checks everything. `fragment` leaves out what a part of a valid object can break. */
export type Strictness = 'whole' | 'fragment';

type Numeric = number | bigint;

/** Where ajv's own keyword cannot read a `bigint`, or decides otherwise than the apiserver. */
const NUMERIC_KEYWORDS: Readonly<Record<string, [words: string, holds: (value: Numeric, limit: Numeric) => boolean]>> =
  {
    minimum: ['at least', (value, limit) => compareToBound(value, limit) >= 0],
    maximum: ['at most', (value, limit) => compareToBound(value, limit) <= 0],
    exclusiveMinimum: ['greater than', (value, limit) => compareToBound(value, limit) > 0],
    exclusiveMaximum: ['less than', (value, limit) => compareToBound(value, limit) < 0],
    multipleOf: ['a multiple of', isMultipleOf],
  };

function createAjv(): Ajv {
  const ajv = new (lazy<typeof Ajv>('ajv')())({
    allErrors: true,
    strict: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    messages: false,
    formats: FORMATS,
    code: { optimize: false, regExp: Object.assign(goPattern, { code: 'goPattern' }) },
  });
  for (const [keyword, [, holds]] of Object.entries(NUMERIC_KEYWORDS)) {
    const validate = (limit: Numeric, value: Json): boolean => !isNumeric(value) || holds(value, limit);
    ajv.removeKeyword(keyword).addKeyword({ keyword, validate, errors: false });
  }
  return ajv.removeKeyword('enum').addKeyword({ keyword: 'enum', validate: isListed, errors: false });
}

/** A malformed pattern matches nothing, as in the apiserver. ajv tells patterns apart by `toString`. */
function goPattern(pattern: string): { test(text: string): boolean; toString(): string } {
  try {
    const expression = re2(pattern);
    return { test: (text) => expression.test(text), toString: () => pattern };
  } catch {
    return { test: () => false, toString: () => pattern };
  }
}

/** No enum holds `null`, even one that lists it. */
function isListed(entries: readonly Json[], value: Json): boolean {
  return value !== null && entries.some((entry) => (isNumeric(value) ? castsTo(value, entry) : equal(value, entry)));
}

function ajvSchema({ keywords: k, type }: Shape, strictness: Strictness): Record<string, unknown> {
  const whole = strictness === 'whole';
  const count = (limit: number | undefined): number | undefined => (limit === undefined ? limit : Number(limit));
  const schema = {
    enum: k.enum?.length && (whole || (type !== 'object' && type !== 'array')) ? k.enum : undefined,
    [k.exclusiveMinimum ? 'exclusiveMinimum' : 'minimum']: k.minimum,
    [k.exclusiveMaximum ? 'exclusiveMaximum' : 'maximum']: k.maximum,
    multipleOf: k.multipleOf,
    minLength: count(k.minLength),
    maxLength: count(k.maxLength),
    pattern: k.pattern || undefined,
    format: enforcedFormat(k.format),
    maxItems: count(k.maxItems),
    maxProperties: count(k.maxProperties),
    ...(whole && { minItems: count(k.minItems), minProperties: count(k.minProperties), required: k.required }),
  };
  return Object.fromEntries(Object.entries(schema).filter(([, held]) => held !== undefined));
}

let ajv: Ajv | undefined;
/** ajv never frees what it compiles, so equal constraints are compiled once, however often a CRD is reloaded. */
const byText = new Map<string, ValidateFunction>();
const byShape = {
  whole: new WeakMap<Shape, ValidateFunction | null>(),
  fragment: new WeakMap<Shape, ValidateFunction | null>(),
};

function compile(shape: Shape, strictness: Strictness): ValidateFunction | null {
  const schema = ajvSchema(shape, strictness);
  const text = stringifyJson(schema);
  if (text === '{}') return null;
  if (!byText.has(text)) byText.set(text, (ajv ??= createAjv()).compile(schema));
  return byText.get(text)!;
}

/** The node's own constraints that the value breaks, if any. */
export function findBreaches(value: Json, shape: Shape, strictness: Strictness): Breach[] | undefined {
  let validate = byShape[strictness].get(shape);
  if (validate === undefined) byShape[strictness].set(shape, (validate = compile(shape, strictness)));
  if (!validate || validate(value)) return undefined;
  return validate.errors!.map((error) => ({
    keyword: error.keyword,
    message: describe(error, shape.keywords, validate.schema as Record<string, Json>),
    member: error.params.missingProperty as string | undefined,
  }));
}

function describe(
  { keyword }: ErrorObject,
  { format, pattern }: JSONSchemaProps,
  schema: Record<string, Json>,
): string {
  if (keyword === 'required') return 'is required';
  if (keyword === 'format') return `must be in the format ${format}`;
  if (keyword === 'pattern') return `must match ${pattern}`;
  const limit = stringifyJson(schema[keyword]);
  if (keyword === 'enum') return `must be one of ${(schema.enum as Json[]).map(stringifyJson).join(', ')}`;
  if (keyword in NUMERIC_KEYWORDS) return `must be ${NUMERIC_KEYWORDS[keyword]![0]} ${limit}`;
  const unit = { Length: 'character', Items: 'item' }[keyword.slice('min'.length)] ?? 'field';
  return `must have at ${keyword.startsWith('min') ? 'least' : 'most'} ${limit} ${unit}${limit === '1' ? '' : 's'}`;
}
