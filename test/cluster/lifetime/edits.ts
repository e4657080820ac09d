// Makes random edits to a tree, and lists exactly what they were.
import type { Random } from '../../support/random.js';
import { isAtomic, type Collection, type Shape, type Struct } from './shapes.js';

export type Change =
  | { kind: 'set'; place: string; serial: number; value: unknown }
  | { kind: 'delete' | 'add item' | 'reorder'; place: string };

export interface Circumstances {
  random: Random;
  nextSerial(): number;
  /** An apply deletes by omission, except within an atomic list. */
  isApply: boolean;
  /** Its `spec.ports` is long, and most writes go there. */
  hasManyPorts: boolean;
  /** Whether this place was deleted, with no conversion stored since. */
  isUnconverted(place: string): boolean;
}

const MANY = 60;

export class Editor {
  readonly changes: Change[] = [];
  readonly #random: Random;
  readonly #circumstances: Circumstances;

  constructor(circumstances: Circumstances) {
    this.#circumstances = circumstances;
    this.#random = circumstances.random;
  }

  /** Edits `spec` or `status` in place. */
  editPart(tree: any, part: string, shape: Struct) {
    const { isApply, hasManyPorts } = this.#circumstances;
    if (hasManyPorts && part === 'spec' && (!tree.spec || this.#random.chance(0.6))) {
      return this.#edit((tree.spec ??= {}), 'ports', shape.fields.ports!, 'spec.ports', !isApply);
    }
    const share = tree[part] ? 0.2 : 0.7;
    this.#editFields((tree[part] ??= {}), shape, part, !isApply, share);
  }

  #editFields(tree: any, { fields }: Struct, place: string, mayDelete: boolean, share = 0.5) {
    const names = Object.keys(fields).filter((name) => !(this.#circumstances.isApply && fields[name]!.isNeverApplied));
    const chosen = new Set([this.#random.pick(names), ...this.#random.some(names, share)]);
    for (const name of names) if (fields[name]!.isRequired && tree[name] === undefined) chosen.add(name);
    for (const name of chosen) this.#edit(tree, name, fields[name]!, `${place}.${name}`, mayDelete);
  }

  #edit(parent: any, key: string, shape: Shape, place: string, mayDelete: boolean) {
    const isMissing = parent[key] == null;
    // Deleted and created again with no conversion between, it would look to any webhook as if it had stayed.
    if (isMissing && this.#circumstances.isUnconverted(place)) return;
    if (!isMissing && mayDelete && !shape.isRequired && this.#random.chance('item' in shape ? 0.04 : 0.2)) {
      delete parent[key];
      this.changes.push({ kind: 'delete', place });
    } else if (shape.kind === 'leaf') {
      const serial = this.#circumstances.nextSerial();
      parent[key] = shape.spell(serial);
      this.changes.push({ kind: 'set', place, serial, value: parent[key] });
    } else if ('item' in shape) {
      parent[key] ??= shape.kind === 'unnamedList' ? [] : {};
      if (!isMissing) return this.#editItems(parent[key], shape, place, mayDelete || isAtomic(shape));
      const count = place === 'spec.ports' && this.#circumstances.hasManyPorts ? MANY : 1 + this.#random.below(3);
      for (let added = 0; added < count; added++) this.#addItem(parent[key], shape, place);
    } else if (shape.kind === 'union') {
      this.#editUnion((parent[key] ??= {}), shape, place);
    } else {
      this.#editFields((parent[key] ??= {}), shape, place, mayDelete, isMissing ? 0.8 : 0.4);
    }
  }

  #editItems(items: any, shape: Collection, place: string, mayDelete: boolean) {
    const keys = Object.keys(items);
    const isUnnamed = shape.kind === 'unnamedList';
    const actions = ['add', 'delete', 'reorder', 'edit', 'edit many', 'edit many'];
    const action = keys.length > 0 ? this.#random.pick(actions) : 'add';

    if (action === 'add') {
      this.#addItem(items, shape, place);
    } else if (action === 'delete' && mayDelete) {
      const key = this.#random.pick(keys);
      if (isUnnamed) items.splice(Number(key), 1);
      else delete items[key];
      this.changes.push({ kind: 'delete', place: `${place}.${key}` });
    } else if (action === 'reorder' && mayDelete && !isUnnamed) {
      for (const key of this.#random.shuffle(keys)) {
        const item = items[key];
        delete items[key];
        items[key] = item;
      }
      this.changes.push({ kind: 'reorder', place });
    } else {
      const chosen = action === 'edit many' ? this.#random.some(keys, 0.8) : [this.#random.pick(keys)];
      for (const key of chosen) this.#editFields(items[key], shape.item, `${place}.${key}`, mayDelete);
    }
  }

  /** No name is used twice, so a new item can never be taken for an old one. */
  #addItem(items: any, shape: Collection, place: string) {
    const key = shape.kind === 'unnamedList' ? items.length : `n${this.#circumstances.nextSerial()}`;
    this.changes.push({ kind: 'add item', place: `${place}.${key}` });
    this.#editFields((items[key] = {}), shape.item, `${place}.${key}`, false, 0.8);
  }

  /** Emptying a union, or choosing its other member, deletes all that it held. */
  #editUnion(union: any, { fields }: Struct, place: string) {
    const current = Object.keys(fields).find((name) => union[name] !== undefined);
    const next = this.#random.pick([...Object.keys(fields), current, undefined]);
    if (current && next !== current) {
      delete union[current];
      this.changes.push({ kind: 'delete', place });
    }
    if (next) this.#edit(union, next, fields[next]!, `${place}.${next}`, false);
  }
}
