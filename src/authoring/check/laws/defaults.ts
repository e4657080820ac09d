// Warns of a default that the target adds below a field which may not change.
import { formatPath, type PathPattern } from '../../../json/path.js';
import { childShapes, inLine } from '../../../schema/places.js';
import type { Shape } from '../../../schema/shape.js';
import type { InstrumentedConversion, Route } from '../../instrumented.js';
import { show } from '../../values.js';
import { fieldPairsOf } from '../field-pairs.js';
import type { Remark } from '../finding.js';

/** `self == oldSelf`, or the same of a field, either way round. */
const IMMUTABLE = /(?<![\w.])(?:self((?:\.\??\w+)*)\s*==\s*oldSelf\1|oldSelf((?:\.\??\w+)*)\s*==\s*self\2)(?![\w.[(])/g;

export function findDefaultsUnderImmutable({ routes }: InstrumentedConversion, { from, to, direct }: Route): Remark[] {
  const back = routes.find((route) => route.from === to && route.to === from)!;
  const fills = direct!.rules.filter(({ rule, runs }) => runs && (rule.effect === 'fill' || rule.effect === 'compute'));

  const visit = (shape: Shape, path: PathPattern, outer: readonly PathPattern[]): Remark[] => {
    const frozen = [...outer, ...immutablePathsOf(shape, path)];
    const below = shape.hasDefaults
      ? childShapes(shape).flatMap(([step, child]) => visit(child, [...path, step], frozen))
      : [];
    const parent = frozen.find((each) => each.length < path.length && inLine(each, path));
    if (shape.default === undefined || !parent) return below;
    const [pair] = fieldPairsOf(back, [path]);
    const isAlwaysThere =
      pair?.there.default !== undefined || fills.some(({ there }) => formatPath(there!) === formatPath(path));
    if (isAlwaysThere) return below;
    const name = formatPath(parent) || 'the object';
    const message = `only ${to.name} gives it a default, ${show(shape.default)}, and ${name} is immutable there, so an update of an object that was written through ${from.name} can be refused`;
    const help = `give ${from.name} the same default, set the field with fill, or compare the other fields of ${name} one by one`;
    return [{ severity: 'warning', code: 'limit', topic: 'immutable-default', field: formatPath(path), message, help }];
  };
  return visit(to.shape, [], []);
}

function immutablePathsOf({ keywords }: Shape, path: PathPattern): PathPattern[] {
  const matches = (keywords['x-kubernetes-validations'] ?? []).flatMap(({ rule }) => [...rule.matchAll(IMMUTABLE)]);
  return matches.map(([, first, second]) => [...path, ...((first ?? second ?? '').match(/\w+/g) ?? [])]);
}
