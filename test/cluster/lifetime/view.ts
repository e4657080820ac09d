import { memberOf, type Leaf, type Shape, type Struct } from './shapes.js';

export interface ShownValue {
  serial: number;
  value: unknown;
}

/** One object, as one version gives it. */
export class View {
  readonly tree: any;
  /** By place. A default is left out, since nobody wrote it. */
  readonly shown = new Map<string, ShownValue>();
  /** The serial numbers of the values in its remainder annotations. */
  readonly carried = new Set<number>();

  constructor(
    readonly version: string,
    readonly shape: Struct,
    readonly object: any,
  ) {
    this.tree = shape.toTree(object);
    for (const [key, part] of Object.entries(this.tree)) this.#collect(part, shape.fields[key]!, key);
    for (const [key, entry] of Object.entries<string>(object.metadata?.annotations ?? {})) {
      if (!key.includes('.crdshift1/')) continue;
      for (const [, inText, asNumber] of entry.matchAll(/"x(\d+)|[:[,](\d+)(?=[,\]}])/g)) {
        this.carried.add(Number(inText ?? asNumber));
      }
    }
  }

  #collect(value: any, shape: Shape, place: string) {
    if (value == null) return;
    if (shape.kind === 'leaf') return this.#show(value, shape, place);
    for (const [key, member] of Object.entries(value)) this.#collect(member, memberOf(shape, key)!, `${place}.${key}`);
  }

  #show(value: unknown, leaf: Leaf, place: string) {
    if (value !== leaf.default) this.shown.set(place, { serial: leaf.serialOf(value), value });
  }
}
