// Finds the fields that server-side apply cannot delete. It deletes by path, in every version that has a manager, so a
// field stays if leaving it out removes no path from the other version.
import { fieldsOf, withValueAt, type FieldPath } from '../../../json/field.js';
import { covers, formatPath, type PathPattern } from '../../../json/path.js';
import type { JsonObject } from '../../../json/value.js';
import type { EdgeRule } from '../../../rules/compile.js';
import { differences } from '../../../schema/differences.js';
import { isScalar, shapeAt } from '../../../schema/places.js';
import type { Shape } from '../../../schema/shape.js';
import { bodyOf } from '../../../steps/body.js';
import { tryConvert, type InstrumentedConversion, type OrientedRule, type Route } from '../../instrumented.js';
import { fieldNameOf } from '../../values.js';
import type { Remark } from '../finding.js';

/** A field may fold only beside others, so each is tried in several objects. */
const TRIES_PER_FIELD = 8;
const MAY_FOLD = new Set<EdgeRule['effect']>(['move', 'moveItem', 'reshape', 'runCode']);

export class FoldFinder {
  readonly #instrumented: InstrumentedConversion;
  readonly #route: Route;
  /** The deepest first. */
  readonly #rules: readonly OrientedRule[];
  readonly #tries = new Map<string, number>();
  readonly #found = new Map<string, Remark>();

  constructor(instrumented: InstrumentedConversion, route: Route) {
    this.#instrumented = instrumented;
    this.#route = route;
    const { from, to, direct } = route;
    // A move of a value that is the same in both versions folds it only by putting it inside an atomic one.
    const isPlainMove = ({ rule, here, there }: OrientedRule): boolean =>
      rule.effect === 'move' &&
      shapeAt(from.shape, here!) === shapeAt(to.shape, there!) &&
      !isInsideAtomic(there!, to.shape);
    this.#rules = (direct?.rules ?? [])
      .filter((each) => MAY_FOLD.has(each.rule.effect) && each.rule.directions.length === 2 && !isPlainMove(each))
      .sort((a, b) => b.here!.length - a.here!.length);
    // The other items of such a list may come only from the other version, where no trial would show them.
    for (const each of this.#rules) {
      const isInList = each.rule.effect === 'moveItem' && isInsideAtomic(each.there!, to.shape);
      if (isInList && canBeOmitted(each.here!, from.shape)) this.#note(each, formatPath(each.here!));
    }
  }

  get remarks(): Remark[] {
    return [...this.#found.values()];
  }

  tryFieldsOf(object: JsonObject): void {
    if (!this.#rules.length) return;
    const { from, to } = this.#route;
    let whole: JsonObject | undefined;
    for (const [path, value] of fieldsOf(bodyOf(object))) {
      const holder = this.#rules.find(({ here }) => covers(here!, path, object));
      if (!holder || this.#found.has(formatPath(holder.here!)) || !canBeOmitted(path, from.shape)) continue;
      if (typeof value === 'object' && !shapeAt(from.shape, path)?.atomic) continue;
      const field = fieldNameOf(path, from.shape);
      const tries = this.#tries.get(field) ?? 0;
      if (tries === TRIES_PER_FIELD) continue;
      this.#tries.set(field, tries + 1);

      whole ??= tryConvert(this.#instrumented.stepsOnly, object, from, to);
      const rest = tryConvert(this.#instrumented.stepsOnly, withValueAt(object, path, undefined), from, to);
      const changes = whole && rest ? differences(whole, rest, to.shape) : [];
      const isDeleted = changes.some((change) => change.after === undefined && !isInsideAtomic(change.path, to.shape));
      const changesLeaf = changes.some((change) => change.before !== undefined && isInLeaf(change.path, to.shape));
      if (changesLeaf && !isDeleted) this.#note(holder, field);
    }
  }

  #note({ rule, here }: OrientedRule, example: string): void {
    const field = formatPath(here!);
    const { name } = this.#route.to;
    const subject = example === field ? 'it' : example;
    const message = `${subject} is folded into another value in ${name}, so an apply that omits it cannot delete it once a client writes through ${name}`;
    const help = `a patch deletes it; to let apply do so, give it a field of its own in ${name}, outside any atomic list`;
    this.#found.set(field, { severity: 'warning', code: 'limit', topic: 'folded', field, message, help, rule });
  }
}

function canBeOmitted(path: FieldPath | PathPattern, root: Shape): boolean {
  const isRequired = shapeAt(root, path.slice(0, -1))?.keywords.required?.includes(path.at(-1) as string);
  return !isRequired && shapeAt(root, path)?.default === undefined && !isInsideAtomic(path, root);
}

/** Whether field management owns this value only as a whole, or as a part of one. */
function isInLeaf(path: FieldPath, root: Shape): boolean {
  const shape = shapeAt(root, path);
  return !shape || isScalar(shape) || shape.atomic || isInsideAtomic(path, root);
}

function isInsideAtomic(path: FieldPath | PathPattern, root: Shape): boolean {
  return path.some((_, depth) => shapeAt(root, path.slice(0, depth))?.atomic);
}
