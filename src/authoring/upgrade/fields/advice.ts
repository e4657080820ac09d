// Tells a person which fields to change in something that `convert` could not rewrite.
import { valueAt, type FieldPath, startsWith } from '../../../json/field.js';
import { covers, formatPath, isSelector, selects, type PathPattern } from '../../../json/path.js';
import { equal, type JsonObject } from '../../../json/value.js';
import { isScalar, shapeAt } from '../../../schema/places.js';
import type { OrientedRule } from '../../instrumented.js';
import { fieldNameOf, show } from '../../values.js';
import type { FieldMap } from './field-map.js';
import { distinctPaths, withField } from './paths.js';

/** One line for each change to these fields. Of a field whose members are not among them, all members count. */
export function adviseOnFields(map: FieldMap, fields: readonly FieldPath[]): string[] {
  const patterns = distinctPaths(fields.map((path) => path.map((step) => (typeof step === 'number' ? 0 : step))));
  const leaves = patterns.filter((path) => !patterns.some((other) => other !== path && startsWith(other, path)));
  const byRule = map.rules.flatMap((rule) => adviseOnRule(map, rule, leaves));
  const others = leaves.filter((path) => !map.rules.some((rule) => movesIntoItem(rule, path)));
  return [...new Set([...others.flatMap((path) => adviseOnField(map, path)), ...byRule])];
}

/** What depends on an object's values, and so does not show when a field is tried by itself. */
function adviseOnRule(map: FieldMap, oriented: OrientedRule, leaves: readonly FieldPath[]): string[] {
  const { rule, here, there, reads, conditions } = oriented;
  const isUsed = (path: PathPattern): boolean => leaves.some((leaf) => covers(path.slice(0, leaf.length), leaf));
  if (!here || !rule.changesData || !isUsed(here)) return [];
  const name = formatPath(here) || 'the object';
  if (rule.effect === 'union') {
    const [discriminator, ...members] = reads;
    if (!discriminator || shapeAt(map.from.shape, discriminator.path)) return [];
    const field = formatPath([...there!, discriminator.path.at(-1)!]);
    return members.flatMap(({ path }, index) =>
      isUsed(path) ? `${formatPath(path)}: also set ${field} to ${show(discriminator.values[index])}` : [],
    );
  }
  const isMove = rule.effect === 'move' || rule.effect === 'moveItem';
  const change = isMove && there ? `${name} -> ${formatPath(there)}` : `${name} changes`;
  if (conditions.length) return [`${change}, if ${rule.conditions.map(({ text }) => text).join(' and ')}`];
  return rule.effect === 'moveItem' ? [change] : [];
}

function movesIntoItem({ rule, here }: OrientedRule, path: FieldPath): boolean {
  return rule.effect === 'moveItem' && !!here && !here.some(isSelector) && selects(here, path);
}

/** The defaults to write out in a whole object that has these fields. */
export function adviseOnDefaults(map: FieldMap, fields: readonly FieldPath[]): string[] {
  let object: JsonObject = map.from.blank;
  for (const path of fields) {
    const shape = shapeAt(map.from.shape, path);
    if (!shape || valueAt(object, path) !== undefined) continue;
    if (isScalar(shape)) object = map.withSample(object, path) ?? object;
    else object = withField(object, path, shape.type === 'array' ? [] : {});
  }
  return map
    .changedDefaults(object)
    .map(({ path, value }) => `${fieldNameOf(path, map.to.shape)}: write out the old default, ${show(value)}`);
}

function adviseOnField(map: FieldMap, path: FieldPath): string[] {
  const { from, to } = map;
  const shape = shapeAt(from.shape, path);
  if (!shape) return [];
  const name = fieldNameOf(path, from.shape);
  const places = map.destinationsOf(from.blank, path);
  const [place] = places;
  if (!place) return [`${name}: ${to.name} cannot hold it`];

  const names = places.map((each) => fieldNameOf(each, to.shape)).join(' and ');
  const move = equal(places, [path]) ? [] : [`${name} -> ${names}`];
  if (isScalar(shape)) {
    return map.keepsValue(from.blank, path, place) ? move : [`${move[0] ?? name}: the value changes`];
  }
  if (places.length === 1 && shapeAt(to.shape, place) === shape) return move;
  const steps = shape.items ? [0] : [...shape.fields.keys()];
  return steps.length ? steps.flatMap((step) => adviseOnField(map, [...path, step])) : move;
}
