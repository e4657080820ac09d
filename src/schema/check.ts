import { CrdshiftError } from '../errors.js';
import { closest } from '../text/suggest.js';
import { get, isList, isNumeric, isObject, mapItems, mapMembers, type Json } from '../json/value.js';
import type { JSONSchemaProps } from './crd.js';
import { pruneValue } from './prune.js';
import { ANY } from './shape.js';

const TYPES: readonly Json[] = ['object', 'array', 'string', 'integer', 'number', 'boolean', ''];

/** Deeper than the apiserver's own decoder is ever asked to go, and far short of the call stack. */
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
  [
    '_default _enum x_kubernetes_preserve_unknown_fields x_kubernetes_embedded_resource x_kubernetes_int_or_string x_kubernetes_list_type x_kubernetes_map_type x_kubernetes_validations',
    "be spelled as in YAML, not as in @kubernetes/client-node's models",
    () => false,
  ],
];
const EXPECTED = new Map(
  EXPECTATIONS.flatMap(([keywords, what, holds]) => keywords.split(' ').map((keyword) => [keyword, { what, holds }])),
);

/** A slip in one of these changes what is kept or valid, without a word. */
const WEIGHTY = 'properties additionalProperties items required default enum nullable pattern minimum maximum'.split(
  ' ',
);

/** The slip that YAML invites: `default: on` for text, or `default: "1"` for a number. */
function isMisquoted(value: Json, type: Json | undefined): boolean {
  if (type === 'string') return typeof value === 'boolean' || isNumeric(value);
  return isText(value) && (type === 'integer' || type === 'number' || type === 'boolean');
}

/** The value as a schema, without the keywords that are `null`. Throws if it is malformed. */
export function checkSchema(value: unknown, where?: string): JSONSchemaProps {
  const fail = (path: string, message: string): never => {
    const help = 'mend the schema; `kubectl apply --dry-run=server` lists all that the apiserver refuses in it';
    throw new CrdshiftError('invalid-schema', `${path} must ${message}`, { where, help });
  };

  const check = (node: Json, path: string, depth: number, inJunctor: boolean): Json => {
    if (depth > MAX_DEPTH) fail('openAPIV3Schema', `be at most ${MAX_DEPTH} levels deep`);
    if (!isObject(node)) return fail(path, 'be a schema');
    const child = (schema: Json, step: string, junctor = inJunctor): Json =>
      check(schema, `${path}.${step}`, depth + 1, junctor);

    const checked = mapMembers(node, (held, keyword) => {
      if (held === null) return undefined;
      const expected = EXPECTED.get(keyword);
      if (expected && !expected.holds(held)) fail(`${path}.${keyword}`, expected.what);
      const meant = !expected && !WEIGHTY.includes(keyword) && closest(keyword, WEIGHTY);
      if (meant) fail(`${path}.${keyword}`, `be spelled ${meant}`);
      if (keyword === 'default' && isMisquoted(held, node.type))
        fail(`${path}.default`, `be of type ${node.type as string}; check its quotes`);
      if (keyword === 'items' || (keyword === 'additionalProperties' && typeof held !== 'boolean'))
        return child(held, keyword);
      if (keyword === 'enum' || keyword === 'default') return pruneValue(held, ANY); // Rounds as the apiserver does.
      if (keyword === 'not') return child(held, keyword, true);
      if (keyword === 'properties' && isObject(held))
        return mapMembers(held, (field, name) => child(field, `properties[${name}]`));
      if (/^(all|any|one)Of$/.test(keyword) && isList(held))
        return mapItems(held, (branch, index) => child(branch, `${keyword}[${index}]`, true));
      return held;
    });
    const typed =
      checked.type || checked['x-kubernetes-int-or-string'] || checked['x-kubernetes-preserve-unknown-fields'];
    if (!inJunctor && !typed) fail(path, 'have a type');
    if (!inJunctor && checked.type === 'array' && !checked.items) fail(path, 'have items, being an array');
    return checked;
  };

  return check(value as Json, 'openAPIV3Schema', 0, false) as JSONSchemaProps;
}
