import { CrdshiftError } from '../errors.js';
import { closest } from '../text/suggest.js';
import { get, isList, isNumeric, isObject, mapItems, mapMembers, type Json, type JsonObject } from '../json/value.js';
import type { JSONSchemaProps } from './crd.js';
import { pruneValue } from './prune.js';
import { ANY } from './shape.js';

const TYPES: readonly Json[] = ['object', 'array', 'string', 'integer', 'number', 'boolean', ''];

/** Far deeper than any real schema, and shallow enough that recursion cannot overflow the stack. */
const MAX_DEPTH = 200;

const isText = (value: Json | undefined): boolean => typeof value === 'string';

/** What each keyword must hold. Keywords not named here are ignored, since Kubernetes may add some. */
const EXPECTATIONS: [keywords: string, what: string, holds: (value: Json) => boolean][] = [
  ['type', 'be one of object, array, string, integer, number and boolean', (value) => TYPES.includes(value)],
  [
    'format pattern title description x-kubernetes-list-type x-kubernetes-map-type',
    'be text; put it in quotes',
    isText,
  ],
  ['minimum maximum multipleOf', 'be a number', isNumeric],
  [
    'minLength maxLength minItems maxItems minProperties maxProperties',
    'be an integer',
    (value) => typeof value === 'bigint' || Number.isInteger(value),
  ],
  [
    'nullable exclusiveMinimum exclusiveMaximum uniqueItems x-kubernetes-preserve-unknown-fields x-kubernetes-embedded-resource x-kubernetes-int-or-string',
    'be true or false',
    (value) => typeof value === 'boolean',
  ],
  [
    'required x-kubernetes-list-map-keys',
    'be a list of names; put names such as y and on in quotes',
    (value) => isList(value) && value.every(isText),
  ],
  ['enum allOf anyOf oneOf', 'be a list', isList],
  ['properties', 'be a map of schemas', isObject],
  [
    'x-kubernetes-validations',
    'be a list of { rule }',
    (value) => isList(value) && value.every((item) => isText(get(item, 'rule'))),
  ],
  ['$ref definitions dependencies patternProperties additionalItems', 'not be used in a CRD', () => false],
];
const EXPECTED = new Map(
  EXPECTATIONS.flatMap(([keywords, what, holds]) => keywords.split(' ').map((keyword) => [keyword, { what, holds }])),
);

/** Misspelling one of these would silently change what is kept or valid, so a near miss is refused. */
const SPELL_CHECKED =
  'properties additionalProperties items required default enum nullable pattern minimum maximum'.split(' ');

/** @kubernetes/client-node's models have `_default`, `_enum` and `x_kubernetes_…`. This gives them their real names. */
function withYamlKeywords(schema: JsonObject): JsonObject {
  const rename = (key: string): string =>
    key.startsWith('x_kubernetes_') ? key.replaceAll('_', '-') : key.replace(/^_(default|enum)$/, '$1');
  const entries = Object.entries(schema).filter(([, value]) => value != null);
  return Object.fromEntries(entries.map(([key, value]) => [rename(key), value]));
}

/** A common mistake in YAML: `default: on` for text, or `default: "1"` for a number. */
function isMisquoted(value: Json, type: Json | undefined): boolean {
  if (type === 'string') return typeof value === 'boolean' || isNumeric(value);
  return isText(value) && (type === 'integer' || type === 'number' || type === 'boolean');
}

/** The value as a schema, without the keywords that are `null`. Throws if it is malformed. */
export function checkSchema(value: unknown, where?: string): JSONSchemaProps {
  const fail = (path: string, message: string): never => {
    const help = 'fix the schema; `kubectl apply --dry-run=server` lists all that the apiserver refuses in it';
    throw new CrdshiftError('invalid-schema', `${path} must ${message}`, { where, help });
  };

  // Inside allOf, anyOf, oneOf and not (the junctors), a schema needs no type.
  const check = (node: Json, path: string, depth: number, inJunctor: boolean): Json => {
    if (depth > MAX_DEPTH) fail('openAPIV3Schema', `be at most ${MAX_DEPTH} levels deep`);
    if (!isObject(node)) return fail(path, 'be a schema');
    const child = (schema: Json, step: string, junctor = inJunctor): Json =>
      check(schema, `${path}.${step}`, depth + 1, junctor);

    const checked = mapMembers(withYamlKeywords(node), (content, keyword) => {
      const expected = EXPECTED.get(keyword);
      if (expected && !expected.holds(content)) fail(`${path}.${keyword}`, expected.what);
      const meant = !expected && !SPELL_CHECKED.includes(keyword) && closest(keyword, SPELL_CHECKED);
      if (meant) fail(`${path}.${keyword}`, `be spelled ${meant}`);
      if (keyword === 'default' && isMisquoted(content, node.type))
        fail(`${path}.default`, `be of type ${node.type as string}; check its quotes`);
      if (keyword === 'items' || (keyword === 'additionalProperties' && typeof content !== 'boolean'))
        return child(content, keyword);
      if (keyword === 'enum' || keyword === 'default') return pruneValue(content, ANY); // Rounds as the apiserver does.
      if (keyword === 'not') return child(content, keyword, true);
      if (keyword === 'properties' && isObject(content))
        return mapMembers(content, (field, name) => child(field, `properties[${name}]`));
      if (/^(all|any|one)Of$/.test(keyword) && isList(content))
        return mapItems(content, (branch, index) => child(branch, `${keyword}[${index}]`, true));
      return content;
    });
    const typed =
      checked.type || checked['x-kubernetes-int-or-string'] || checked['x-kubernetes-preserve-unknown-fields'];
    if (!inJunctor && !typed) fail(path, 'have a type');
    if (!inJunctor && checked.type === 'array' && !checked.items) fail(path, 'have items, being an array');
    return checked;
  };

  return check(value as Json, 'openAPIV3Schema', 0, false) as JSONSchemaProps;
}
