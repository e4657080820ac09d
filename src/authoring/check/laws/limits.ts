// Warns where the rules and the schemas meet a limit that no conversion can avoid.
import type { Shape } from '../../../schema/shape.js';
import { EACH_ITEM, formatPath, type PathPattern } from '../../../json/path.js';
import { equal } from '../../../json/value.js';
import { inLine, shapeAt } from '../../../schema/places.js';
import { show } from '../../values.js';
import { quoted, spell } from '../advice.js';
import type { Remark } from '../finding.js';
import type { InstrumentedConversion, Route } from '../../instrumented.js';
import { invented } from './round-trip-loss.js';
import { fieldPairsOf } from '../field-pairs.js';

export function findLimits(
  { compiled }: InstrumentedConversion,
  route: Route,
  focus: readonly PathPattern[],
): Remark[] {
  const { from, to, direct } = route;
  const rules = direct?.rules ?? [];
  const limit = (topic: string, paths: readonly PathPattern[], message: string, help: string): Remark[] =>
    [...new Set(paths.map(formatPath))].map((field) => ({
      severity: 'warning',
      code: 'limit',
      topic,
      field,
      message,
      help,
    }));
  const hidden = rules.flatMap(({ rule, here, runs }) => (runs && rule.effect === 'drop' ? [here!] : []));
  // A parent that lacks a required field is refused with or without a webhook.
  const canBeEmptied = (parent: Shape | undefined): boolean =>
    parent?.default === undefined &&
    !parent?.nullable &&
    (parent?.keywords.required ?? []).every((key) => parent!.fields.get(key)?.default !== undefined);
  const inAtomicList = (path: PathPattern): boolean =>
    path.some((segment, index) => segment === EACH_ITEM && shapeAt(from.shape, path.slice(0, index))?.atomic);
  const identified = compiled.shapeOf(from.name);
  const unnamed = hidden.flatMap((field) =>
    unnamedListsAround(field, identified, hidden).map((list) => ({ field, list })),
  );
  const isStored = compiled.crd.spec.versions.some(({ name, storage }) => storage && name === to.name);

  const redefaulted = fieldPairsOf(route, focus).filter(
    ({ here, there }) => there.default !== undefined && here.default === undefined && !equal(there.default, {}),
  );
  const inEmptiedParent = hidden.filter(
    (path) =>
      path.length > 2 &&
      !inAtomicList(path) &&
      typeof path.at(-2) === 'string' &&
      canBeEmptied(shapeAt(from.shape, path.slice(0, -1))),
  );

  const always = [
    ...rules.flatMap(({ rule, there, runs }) =>
      rule.effect === 'fill' && runs ? { ...invented(formatPath(there!)), rule } : [],
    ),
    ...redefaulted.flatMap(({ path, there }) =>
      limit(
        'new-default',
        [path],
        `it has no default, but a client of ${to.name} sees ${show(there.default)} where it is missing`,
        `give ${from.name} the same default`,
      ),
    ),
  ];
  if (!compiled.conversion.options.remainder) {
    const message = `${to.name} lacks it and the remainder is off, so a write through ${to.name} loses it`;
    return [...always, ...limit('no-remainder', hidden, message, 'remove the option remainder: false')];
  }
  return [
    ...always,
    ...limit(
      'not-stored',
      isStored ? hidden : [],
      `the stored version, ${to.name}, lacks it, so it can return after its parent is deleted and made again`,
      'store a version that has every field',
    ),
    ...unnamed.flatMap(({ field, list }) =>
      limit(
        'unnamed-items',
        [field],
        `${to.name} lacks it, and the items of its list have no name: if a client of ${to.name} replaces an item, or moves and edits items that look alike, it can end up on another item`,
        `say which fields tell the items apart, with ${spell(route, 'identify', quoted(formatPath(list)), 'FIELD')}, or make the list an x-kubernetes-list-type: map`,
      ),
    ),
    ...limit(
      'emptied-parent',
      inEmptiedParent,
      `${to.name} lacks it, so an apply through ${to.name} that empties its parent is refused`,
      'give the parent default: {}',
    ),
  ];
}

/** The atomic lists on the way to a field whose items have nothing that is sure to name them. */
function unnamedListsAround(field: PathPattern, root: Shape, hidden: readonly PathPattern[]): PathPattern[] {
  const lists = field.flatMap((segment, index) => (segment === EACH_ITEM ? [field.slice(0, index)] : []));
  return lists.filter((path) => {
    const list = shapeAt(root, path);
    const isVisible = (key: PathPattern): boolean =>
      !hidden.some((other) => inLine(other, [...path, EACH_ITEM, ...key]));
    if (!list?.atomic || list.identifiedBy?.every(isVisible)) return false;
    const required = list.items?.keywords.required ?? [];
    const isCondition = required.includes('type') && required.includes('status');
    return !isCondition && !required.includes('name') && !required.includes('id');
  });
}
