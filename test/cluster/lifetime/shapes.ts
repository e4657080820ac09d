// The kinds of field that the test uses. Each version's objects are read into a tree that is spelled the same in all
// versions, by code that shares nothing with crdshift. A place is a path in that tree, such as `spec.ports.n7.weight`.
import * as schemas from '../../support/schemas.js';

interface Field {
  schema: object;
  /** What the version calls the field, if that is not its name in the tree. */
  alias?: string;
  isRequired?: boolean;
  /** An apply cannot own it cleanly, since it shares one leaf with other fields in some version. */
  isNeverApplied?: boolean;
}

/** Every value stands for a serial number, which is how the ledger follows it from version to version. */
export interface Leaf extends Field {
  kind: 'leaf';
  spell(serial: number): string | number;
  serialOf(value: any): number;
  default?: string;
}

interface Branch extends Field {
  toTree(value: any): any;
  fromTree(tree: any): any;
}

export interface Struct extends Branch {
  kind: 'struct' | 'union';
  fields: Record<string, Shape>;
}

/** An unnamed list is an array in the tree. The others are objects, with a member for each name. */
export interface Collection extends Branch {
  kind: 'map' | 'listMap' | 'namedList' | 'unnamedList';
  item: Struct;
}

export type Shape = Leaf | Struct | Collection;

export const text: Leaf = {
  kind: 'leaf',
  schema: schemas.text,
  spell: (serial) => `x${serial}`,
  serialOf: (value) => Number(/^x(\d+)$/.exec(value)?.[1]),
};

export const integer: Leaf = { kind: 'leaf', schema: schemas.integer, spell: (serial) => serial, serialOf: Number };

export const milliseconds: Leaf = {
  ...integer,
  spell: (serial) => serial * 1000,
  serialOf: (value) => Number(value) / 1000,
};

/** Spelled as Go does, so that converting it there and back needs no remainder. */
export const goDuration: Leaf = {
  ...text,
  spell: (serial) => `${Math.floor(serial / 3600)}h${Math.floor(serial / 60) % 60}m${serial % 60}s`,
  serialOf(value) {
    const [, hours = 0, minutes = 0, seconds] = /^(?:(\d+)h)?(?:(\d+)m)?(\d+)s$/.exec(value) ?? [];
    return Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  },
};

/** Go would spell it otherwise, so only the remainder can give the text back. */
export const durationInSeconds: Leaf = { ...goDuration, spell: (serial) => `${serial}s` };

export const withDefault = (value: string): Leaf => ({
  ...text,
  default: value,
  schema: { ...schemas.text, default: value },
});

export const called = <T extends Shape>(alias: string, shape: T): T => ({ ...shape, alias });
export const required = (leaf: Leaf): Leaf => ({ ...leaf, isRequired: true });

type Fields = Record<string, Shape | false>;

/** A field that is `false` is left out. */
export function struct(all: Fields, keywords = {}): Struct {
  const present = Object.entries(all).filter((pair): pair is [string, Shape] => pair[1] !== false);
  const members = present.map(([name, shape]) => ({ name, shape, alias: shape.alias ?? name }));
  const translate = (way: 'toTree' | 'fromTree') => (value: any) => {
    const result: any = {};
    for (const { name, alias, shape } of members) {
      const [from, to] = way === 'toTree' ? [alias, name] : [name, alias];
      if (value[from] === undefined) continue;
      result[to] = shape.kind === 'leaf' || value[from] === null ? value[from] : shape[way](value[from]);
    }
    return result;
  };
  return {
    kind: 'struct',
    fields: Object.fromEntries(present),
    schema: schemas.struct(Object.fromEntries(members.map(({ alias, shape }) => [alias, shape.schema])), keywords),
    toTree: translate('toTree'),
    fromTree: translate('fromTree'),
  };
}

export function map(fields: Fields): Collection {
  const item = struct(fields);
  const each = (way: 'toTree' | 'fromTree') => (value: object) =>
    Object.fromEntries(Object.entries(value).map(([key, member]) => [key, item[way](member)]));
  return { kind: 'map', item, schema: schemas.mapOf(item.schema), toTree: each('toTree'), fromTree: each('fromTree') };
}

function listByName(kind: 'listMap' | 'namedList', fields: Fields): Collection {
  const item = struct(fields);
  const { properties } = item.schema as { properties: Record<string, object> };
  return {
    kind,
    item,
    schema:
      kind === 'listMap'
        ? schemas.listMap('name', properties)
        : schemas.listOf(schemas.struct({ name: schemas.text, ...properties })),
    toTree: (list: any[]) => Object.fromEntries(list.map((each) => [each.name, item.toTree(each)])),
    fromTree: (tree) => Object.entries(tree).map(([name, each]) => ({ name, ...item.fromTree(each) })),
  };
}

export const listMap = (fields: Fields) => listByName('listMap', fields);
export const namedList = (fields: Fields) => listByName('namedList', fields);

export function unnamedList(fields: Fields): Collection {
  const item = struct(fields);
  return {
    kind: 'unnamedList',
    item,
    schema: schemas.listOf(item.schema),
    toTree: (list: any[]) => list.map((each) => item.toTree(each)),
    fromTree: (list: any[]) => list.map((each) => item.fromTree(each)),
  };
}

/** A list of one or two strings. */
export const shortList: Struct = {
  ...struct({ first: required(text), second: text }),
  isNeverApplied: true,
  schema: schemas.listOf(schemas.text),
  toTree: ([first, second]) => ({ first, second }),
  fromTree: ({ first, second }) => (second === undefined ? [first] : [first, second]),
};

/** The same list in a version that has one string in its place. Deleting that string deletes the list. */
export const firstOfShortList: Struct = {
  ...struct({ first: required(text) }),
  isNeverApplied: true,
  schema: schemas.text,
  toTree: (first) => ({ first }),
  fromTree: ({ first }) => first,
};

/** Two fields, both of which may be set. */
export const urlAndImage: Struct = { ...struct({ url: text, image: text }), isNeverApplied: true };

/** The same two fields as a union, which shows the image if there is one. */
export const urlOrImage: Struct = {
  ...urlAndImage,
  kind: 'union',
  schema: struct({ type: text, git: struct({ url: text }), oci: struct({ image: text }) }).schema,
  toTree: ({ git, oci }) => ({ url: git?.url, image: oci?.image }),
  fromTree: ({ url, image }) => (image ? { type: 'OCI', oci: { image } } : url ? { type: 'Git', git: { url } } : {}),
};

export const isAtomic = ({ kind }: Shape) => kind === 'namedList' || kind === 'unnamedList';
export const isWithin = (place: string, parent: string) => place === parent || place.startsWith(`${parent}.`);
export const valueAt = (tree: any, place: string) => place.split('.').reduce((value, key) => value?.[key], tree);

export function memberOf(shape: Shape | undefined, key: string): Shape | undefined {
  if (!shape || shape.kind === 'leaf') return undefined;
  return 'item' in shape ? shape.item : shape.fields[key];
}

export const shapeAt = (root: Shape, place: string) => place.split('.').reduce<Shape | undefined>(memberOf, root);
