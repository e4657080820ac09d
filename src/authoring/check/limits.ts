// Warns where the rules and the schemas meet a limit that no conversion can avoid.
import type { Shape } from '../../schema/shape.js';
import { EACH_ITEM, formatPath, type PathPattern } from '../../json/path.js';
import { equal } from '../../json/value.js';
import { inLine, isScalar, shapeAt } from '../../schema/places.js';
import { firstFew } from '../../text/wording.js';
import { show } from '../values.js';
import type { FindingText } from './finding.js';
import type { InstrumentedConversion, Route } from '../instrumented.js';
import { invented } from './round-trip-loss.js';
import { fieldPairsOf } from './field-pairs.js';

export function findLimits(
  { compiled }: InstrumentedConversion,
  route: Route,
  focus: readonly PathPattern[],
): FindingText[] {
  const { from, to, direct } = route;
  const rules = direct?.rules ?? [];
  const limit = (paths: readonly PathPattern[], message: string, help?: string): FindingText[] => {
    const [field, ...others] = new Set(paths.map(formatPath));
    const more = others.length ? ` (so too ${firstFew(others, 3)})` : '';
    return field === undefined ? [] : [{ severity: 'warning', code: 'limit', field, message: message + more, help }];
  };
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

  const pairs = fieldPairsOf(route, focus);
  const folded = pairs.filter(
    ({ here, there }) =>
      here.type === 'object' &&
      here.fields.size !== 1 &&
      !here.atomic &&
      (isScalar(there) || (there.type === 'array' && there.atomic)),
  );
  const redefaulted = pairs.filter(
    ({ here, there }) => there.default !== undefined && here.default === undefined && !equal(there.default, {}),
  );

  return [
    ...rules.flatMap(({ rule, there, runs }) => (rule.effect === 'fill' && runs ? invented(formatPath(there!)) : [])),
    ...limit(
      folded.map(({ path }) => path),
      `its fields share one value in ${to.name}, so a field that an apply omits can stay`,
      'a patch removes it',
    ),
    ...redefaulted.flatMap(({ path, there }) =>
      limit([path], `it has no default, but a client of ${to.name} sees ${show(there.default)} where it is missing`),
    ),
    ...(compiled.conversion.options.remainder
      ? [
          ...limit(
            isStored ? hidden : [],
            `the stored version, ${to.name}, lacks it, so it can return after its parent is deleted and made again`,
            'store the richest version',
          ),
          ...limit(
            unnamed.map(({ field }) => field),
            `${to.name} lacks it, and the items of its list have no name: if a client of ${to.name} replaces an item, or moves and edits items that look alike, it can end up on another item`,
            `say which fields tell the items apart, with identify('${formatPath(unnamed[0]?.list ?? [])}', FIELD), or make the list an x-kubernetes-list-type: map`,
          ),
          ...limit(
            hidden.filter(
              (path) =>
                path.length > 2 &&
                !inAtomicList(path) &&
                typeof path.at(-2) === 'string' &&
                canBeEmptied(shapeAt(from.shape, path.slice(0, -1))),
            ),
            `${to.name} lacks it, so an apply through ${to.name} that empties its parent is refused`,
            'give the parent default: {}',
          ),
        ]
      : limit(hidden, `${to.name} lacks it and the remainder is off, so a write through ${to.name} loses it`)),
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
