/** Seeded schemas that a CRD may have, and objects that keep to them or just miss. */
import { compileSchema } from '../../src/schema/compile.js';

const KEYS = ['a', 'b', 'c', 'kind', 'metadata', 'x-y', 'a.b', 'constructor', 'if'];
const INTEGERS = [0, 1, 2, 3, 5, 6, 10, 65, -1, -3, 2 ** 31, 2 ** 53 - 1, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)];
const NUMBERS = [
  ...INTEGERS,
  0.1,
  0.3,
  0.5,
  1.5,
  -1.5,
  2.5,
  1e-7,
  3.0000000001,
  1e21,
  1e300,
  2n ** 63n,
  2n ** 64n + 1n,
];
const TEXTS = ['', 'a', 'A', 'b', 'ab', 'abc', 'a\n', 'a b', '1', '50%', 'é', '😀', '😀😀', 'true', 'a-b', '\u00a0'];
const PATTERNS = [
  '^a',
  'b$',
  '^[a-z]+$',
  '^.$',
  '\\d',
  '^\\w*$',
  '(?i)^a',
  '\\s',
  '^\\pL+$',
  '^[[:alpha:]]+\\z',
  '(?s)^..$',
];
const UUIDS = ['3', '4', '5'].map((version) => `123e4567-e89b-${version}2d3-a456-426614174000`);
export const FORMATS: Record<string, string[]> = {
  bsonobjectid: ['507f1f77bcf86cd799439011'],
  byte: ['YQ==', 'YWI=', 'YWJj', 'a+/b'],
  cidr: ['10.0.0.0/8', '::1/128', '010.0.0.1/32'],
  creditcard: ['4111111111111111', '5500 0000 0000 0004'],
  date: ['2024-02-29', '2023-02-28', '0000-01-01'],
  'date-time': ['2024-02-29T12:00:00Z', '2024-01-01t23:59:59.123+02:00'],
  datetime: ['2024-02-29T12:00:00Z'],
  duration: ['1h30m', '0', '1.5s', '3 days', '-1ms', '1w'],
  email: ['a@b.c', 'A B <a@b.c>', '"a b"@c', 'a@b (c)', 'a@[1.2.3.4]'],
  hexcolor: ['#fff', 'a0b1c2'],
  hostname: ['example.com', 'a', 'a-b', 'a-b.c-d.io', 'é.fr'],
  ipv4: ['1.2.3.4', '::ffff:1.2.3.4', '01.2.3.4'],
  ipv6: ['::1', '2001:db8::1', '::ffff:1.2.3.4'],
  isbn: ['0321751043', '978-0321751041'],
  isbn10: ['0-321-75104-3', '080442957X'],
  isbn13: ['9780321751041'],
  mac: ['01:23:45:67:89:ab', '0123.4567.89ab', '01-23-45-67-89-ab-cd-ef'],
  password: ['a'],
  rgbcolor: ['rgb(0,128, 255)'],
  ssn: ['111-22-3333'],
  uri: ['https://u:p@example.com:80/a%20b?c#d', '/a', 'a:b', 'http://[::1]/', 'http://a[::1]'],
  uuid: UUIDS,
  uuid3: UUIDS,
  uuid4: UUIDS,
  uuid5: UUIDS,
  'k8s-short-name': ['a', 'a-b', '1a'],
  'k8s-long-name': ['a.b', 'a-b.c'],
  unknown: ['a'],
};
const RULES: Record<string, string[]> = {
  string: ['self.size() < 3', "self.startsWith('a')", "self.matches('^[a-z]*$')", "self != ''", "self < 'b'"],
  integer: ['self > 0', 'self % 2 == 0', 'self + 1 > self', '10 / self > 1', 'self in [1, 2, 3]'],
  number: ['self > 0.5', 'self * 2.0 < 4.0', 'int(self) < 3', 'type(self) == double'],
  boolean: ['self', '!self'],
  array: ['size(self) != 1', 'size(self) == 0 || self[0] == self[size(self) - 1]'],
  intOrString: ['type(self) == int', "type(self) == string ? self.endsWith('%') : self < 3", 'self > 1'],
};
const METADATA = [
  {},
  { name: 'a', unknown: 1 },
  { name: 'A/b' },
  { name: 1 },
  { namespace: 'A' },
  { generateName: 'a-', generation: 0, labels: {} },
  { labels: { a: 'b' }, annotations: { 'A.b/c': '' } },
  { labels: { 'a b': 'c' } },
  { labels: { a: null }, creationTimestamp: null },
  { creationTimestamp: '2024-01-01T02:00:00.5+02:00', finalizers: ['a'] },
  { ownerReferences: [{ apiVersion: 'v1', kind: 'A', name: 'a', uid: '1', unknown: 1 }] },
  { ownerReferences: [{ name: 'a' }] },
];

export class Generator {
  constructor(private state: number) {}

  /** A whole `openAPIV3Schema`. */
  root() {
    const metadata = { type: 'object', properties: { name: { type: 'string', pattern: '^a' } } };
    const rule = "self.metadata.name == 'a' && self.kind.startsWith('Case')";
    return {
      type: 'object',
      properties: { spec: this.schema(3), status: this.schema(1), ...this.maybe(0.2, { metadata }) },
      ...this.maybe(0.15, { 'x-kubernetes-preserve-unknown-fields': true }),
      ...this.maybe(0.1, { required: ['spec'] }),
      ...this.maybe(0.1, { 'x-kubernetes-validations': [{ rule }] }),
    };
  }

  /** The metadata of a cluster-scoped object. */
  metadata() {
    return { name: 'a', ...this.maybe(0.2, this.pick([{ name: 'b' }, ...METADATA])), namespace: undefined };
  }

  value(schema: any): any {
    if (this.chance(0.04)) return null;
    if (this.chance(0.04)) return this.anything(2);
    if (schema.enum && this.chance(0.7)) return this.pick(schema.enum);
    if (schema['x-kubernetes-int-or-string']) return this.pick<unknown>(this.chance(0.5) ? INTEGERS : TEXTS);
    switch (schema.type) {
      case 'string':
        return FORMATS[schema.format] ? this.nearly(this.pick(FORMATS[schema.format]!)) : this.pick(TEXTS);
      case 'integer':
      case 'number':
        return this.pick(schema.type === 'integer' && this.chance(0.85) ? INTEGERS : NUMBERS);
      case 'boolean':
        return this.chance(0.5);
      case 'array':
        return this.several(3, () => this.value(schema.items));
      case 'object':
        return this.members(schema);
      default:
        return this.anything(2);
    }
  }

  members(schema: any) {
    const { properties = {}, additionalProperties: values } = schema;
    const other = () => (typeof values === 'object' ? this.value(values) : this.anything(2));
    const resource = () => ({
      apiVersion: this.pick(['v1', 'v1', 'v1', 'a/v1', 'a/v1', 'a/b/c', '', undefined]),
      kind: this.pick(['Pod', 'Pod', 'Pod', 'Pod', 'a-b', 'a b', undefined]),
      metadata: this.pick([undefined, null, ...METADATA]),
    });
    const declared = Object.keys(properties).filter(() => this.chance(0.75));
    return {
      ...Object.fromEntries(this.several(values ? 3 : 1, () => [this.pick(KEYS), other()])),
      ...Object.fromEntries(declared.map((key) => [key, this.value(properties[key])])),
      ...(schema['x-kubernetes-embedded-resource'] && resource()),
    };
  }

  private schema(depth: number): any {
    const scalars = ['string', 'format', 'integer', 'number', 'boolean', 'intOrString', 'any'];
    const kind = this.pick(depth && this.chance(0.7) ? ['object', 'object', 'map', 'array', 'set', 'keyed'] : scalars);
    const schema = { ...this.skeleton(kind, depth - 1), ...this.maybe(0.2, { nullable: true }) };
    Object.assign(schema, this.constraints(schema, 0.12));
    if (schema.type && this.chance(0.2)) {
      const branch = () => this.branch(schema);
      const junctor = this.pick(['allOf', 'anyOf', 'oneOf', 'not']);
      schema[junctor] = junctor === 'not' ? branch() : [branch(), branch()];
    }
    const rules = kind === 'object' ? this.fieldRules(schema) : RULES[kind];
    if (rules?.length && this.chance(0.25)) schema['x-kubernetes-validations'] = [{ rule: this.pick(rules) }];
    return this.chance(0.25) ? this.withDefault(schema) : schema;
  }

  private skeleton(kind: string, depth: number): any {
    const open = () => this.maybe(0.2, { 'x-kubernetes-preserve-unknown-fields': true });
    const scalar = () => ({ type: this.pick(['string', 'integer', 'number', 'boolean']) });
    switch (kind) {
      case 'format':
        return { type: 'string', format: this.pick(Object.keys(FORMATS)) };
      case 'integer':
      case 'number': {
        const formats = kind === 'integer' ? ['int32', 'int64', 'date'] : ['float', 'double', 'int32'];
        return { type: kind, ...this.maybe(0.4, { format: this.pick(formats) }) };
      }
      case 'intOrString':
        return {
          'x-kubernetes-int-or-string': true,
          ...this.maybe(0.5, { anyOf: [{ type: 'integer' }, { type: 'string' }] }),
        };
      case 'any':
        return { 'x-kubernetes-preserve-unknown-fields': true };
      case 'object': {
        const embedded = this.chance(0.15);
        const key = () => this.pick(embedded ? ['a', 'b'] : KEYS);
        const properties = Object.fromEntries([key(), ...this.several(3, key)].map((k) => [k, this.schema(depth)]));
        return { type: 'object', properties, ...open(), ...(embedded && { 'x-kubernetes-embedded-resource': true }) };
      }
      case 'map':
        return {
          type: 'object',
          additionalProperties: this.chance(0.8) ? this.schema(depth) : this.chance(0.6),
          ...open(),
        };
      case 'array':
        return { type: 'array', items: this.schema(depth), ...open() };
      case 'set': {
        const atomic = { type: 'object', properties: { a: scalar() }, 'x-kubernetes-map-type': 'atomic' };
        return { type: 'array', items: this.chance(0.7) ? scalar() : atomic, 'x-kubernetes-list-type': 'set' };
      }
      case 'keyed': {
        const properties = { a: scalar(), b: { type: 'string', default: 'a' }, c: this.schema(depth) };
        return {
          type: 'array',
          items: { type: 'object', properties, required: ['a'] },
          'x-kubernetes-list-type': 'map',
          'x-kubernetes-list-map-keys': this.pick([['a'], ['b'], ['a', 'b']]),
        };
      }
      default:
        return { type: kind };
    }
  }

  private constraints(schema: any, odds: number) {
    const count = () => this.pick([0, 1, 2, 3]);
    const bound = () => this.pick([0, 1, 3, -1, 0.5, 1.5, -1.5, 10, 2 ** 31, 2 ** 53, 1e19]);
    const text = { minLength: count(), maxLength: count(), pattern: this.pick(PATTERNS) };
    const number = {
      minimum: bound(),
      maximum: bound(),
      exclusiveMinimum: true,
      exclusiveMaximum: true,
      multipleOf: this.pick([1, 2, 3, 0.1, 0.5, 1.5]),
    };
    const byType: Record<string, object> = {
      string: text,
      integer: number,
      number,
      array: { minItems: count(), maxItems: count() },
      object: {
        minProperties: count(),
        maxProperties: count(),
        required: [this.pick(Object.keys(schema.properties ?? { a: 0 }))],
      },
    };
    const all = Object.entries(byType[schema.type] ?? { ...text, ...number }).filter(() => this.chance(odds));
    const listed = this.chance(odds / 2) && { enum: [this.value(schema), this.value(schema), this.value(schema)] };
    return { ...Object.fromEntries(all), ...listed };
  }

  /** A junctor's branch holds constraints only, on the node or on what the node declares. */
  private branch(schema: any): object {
    const [key] = Object.keys(schema.properties ?? {}).filter((name) => name !== 'metadata');
    return {
      ...this.constraints(schema, 0.35),
      ...(schema.type === 'string' && this.maybe(0.3, { format: this.pick(Object.keys(FORMATS)) })),
      ...(key && this.chance(0.5) && { properties: { [key]: this.branch(schema.properties[key]) } }),
      ...(schema.items && this.chance(0.5) && { items: this.branch(schema.items) }),
    };
  }

  private fieldRules({ properties }: any) {
    return Object.keys(properties)
      .filter((key) => properties[key].type && !properties[key].items && !properties[key].additionalProperties)
      .map((key) => key.replace('-', '__dash__').replace('.', '__dot__').replace('if', '__if__'))
      .flatMap((name) => [`has(self.${name})`, `!self.?${name}.hasValue()`, `self.${name} == self.${name}`]);
  }

  /** The apiserver takes only a default that is valid and already pruned. */
  private withDefault(schema: any) {
    const compiled = compileSchema({ type: 'object', properties: { x: schema } });
    const given = compiled.applyDefaults(compiled.prune({ x: this.value(schema) }));
    const fits = given.x !== undefined && given.x !== null && !compiled.validate(given).length;
    return fits ? { ...schema, default: given.x } : schema;
  }

  private anything(depth: number): unknown {
    if (!depth || this.chance(0.6)) return this.pick([null, true, this.pick(NUMBERS), this.pick(TEXTS)]);
    const entries = this.several(2, () => [this.pick(KEYS), this.anything(depth - 1)]);
    return this.chance(0.5) ? Object.fromEntries(entries) : entries.map(([, value]) => value);
  }

  /** The text, or the text with one character added, dropped or replaced. */
  nearly(text: string) {
    if (this.chance(0.4)) return text;
    const at = Math.floor(this.next() * (text.length + 1));
    const typed = this.pick(['', '', ...Array.from('019afzTZ-.:/ @%+=,_#["(<é\n')]);
    return text.slice(0, at) + typed + text.slice(at + this.pick([0, 1]));
  }

  private several<T>(most: number, make: () => T) {
    return Array.from({ length: Math.floor(this.next() * (most + 1)) }, make);
  }

  private maybe(odds: number, members: object) {
    return this.chance(odds) ? members : {};
  }

  private pick<T>(choices: readonly T[]) {
    return choices[Math.floor(this.next() * choices.length)]!;
  }

  private chance(odds: number) {
    return this.next() < odds;
  }

  private next() {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }
}
