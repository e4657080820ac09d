/** A seeded source of small, colliding choices: with few names and values, edits meet saved data often. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  next() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  chance = (share: number) => this.next() < share;
  below = (limit: number) => Math.floor(this.next() * limit);
  pick = <T>(list: readonly T[]) => list[this.below(list.length)]!;
  some = <T>(list: readonly T[], share = 0.6) => list.filter(() => this.chance(share));
  shuffle = <T>(list: readonly T[]) =>
    list
      .map((item) => ({ item, rank: this.next() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);

  /** A value of the schema's shape. `example` may list the values to choose from. */
  value(schema: any): any {
    if (schema.nullable && this.chance(0.15)) return null;
    if (schema.example ?? schema.enum) return this.pick(schema.example ?? schema.enum);
    if (schema['x-kubernetes-preserve-unknown-fields']) {
      return Object.fromEntries(
        this.some(NAMES).map((name) => [name, this.pick([null, 1.5, [1, [2]], { a: {} }, 'x'])]),
      );
    }
    if (schema.type === 'array') {
      const key = schema['x-kubernetes-list-map-keys']?.[0] ?? (schema.items.properties?.name && 'name');
      const names = this.shuffle(this.some(NAMES)).slice(0, schema.maxItems);
      if (schema['x-kubernetes-list-type'] === 'set') return names;
      return names.map((name) => (key ? { ...this.value(schema.items), [key]: name } : this.value(schema.items)));
    }
    if (schema.type !== 'object') return this.pick<unknown>(SCALARS[schema.type]!);
    const names = new Set([...(schema.required ?? []), ...this.some(Object.keys(schema.properties ?? {}), 0.7)]);
    if (!schema.properties) for (const name of this.some(NAMES)) names.add(name);
    return Object.fromEntries([...names].map((name) => [name, this.value(memberOf(schema, name))]));
  }

  /** The value after one change somewhere inside it. */
  edit(value: any, schema: any): any {
    const isOpaque = schema.example || schema['x-kubernetes-preserve-unknown-fields'];
    if (typeof value !== 'object' || value === null || isOpaque || this.chance(0.1)) return this.value(schema);
    if (!Array.isArray(value)) {
      const name = this.pick(schema.properties ? Object.keys(schema.properties) : NAMES);
      if (schema.required?.includes(name) || name === 'name') return value;
      const { [name]: _edited, ...rest } = value;
      const member = Object.hasOwn(value, name) ? value[name] : undefined;
      return this.chance(0.2) ? rest : { ...rest, [name]: this.edit(member, memberOf(schema, name)) };
    }
    const at = this.below(value.length);
    const isNew = (item: any) => !value.some((other) => (other?.name ?? other) === (item?.name ?? item));
    return this.pick([
      () => this.shuffle(value),
      () => value.toSpliced(at, 1),
      () => value.toSpliced(at, 0, ...this.value(schema).filter(isNew).slice(0, 1)).slice(0, schema.maxItems),
      () =>
        value.map((item, index) => (index === at && typeof item === 'object' ? this.edit(item, schema.items) : item)),
    ])();
  }
}

const NAMES = ['a', 'b', 'c.d/e', '__proto__'];
const SCALARS: Record<string, unknown[]> = {
  string: ['x', 'y', '', 'é😀"'],
  integer: [0, 1, 2, 2n ** 63n - 1n, -(2n ** 63n), 2n ** 53n + 1n],
  boolean: [true, false],
};

const memberOf = (schema: any, name: string) => schema.properties?.[name] ?? schema.additionalProperties;
