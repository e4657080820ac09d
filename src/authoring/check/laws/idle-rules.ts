// Finds the rules that never did anything.
import { formatPath, type PathPattern } from '../../../json/path.js';
import type { EdgeRule } from '../../../rules/compile.js';
import { inLine, shapeAt } from '../../../schema/places.js';
import type { InstrumentedConversion, OrientedRule, Route } from '../../instrumented.js';
import { isForward } from '../advice.js';
import type { Remark } from '../finding.js';
import { orderHelp } from './inputs-lost.js';

/** `wasTried` tells whether an object that converted had a field. A rule whose field none had is untested, and not idle. */
export function findIdleRules(
  { fired }: InstrumentedConversion,
  route: Route,
  wasTried: (field: PathPattern) => boolean,
): Remark[] {
  const way = isForward(route) ? 'forward' : 'backward';
  const exists = (path: PathPattern): boolean => shapeAt(route.from.shape, path) !== undefined;
  return route.direct!.rules.flatMap((oriented) => {
    const { rule, here = [], runs, reads, conditions } = oriented;
    // `added` and `removed` are declarations, whether or not anything is left for them to drop.
    if (!runs || fired[way].has(rule) || rule.effect === 'lenient' || rule.effect === 'drop') return [];
    // A pair may stand on a field that only one version has.
    if (rule.effect === 'runCode' && !exists(here) && rule.directions.some((each) => fired[each].has(rule))) return [];
    const isFilled = rule.effect === 'fill' || rule.effect === 'compute';
    const read = [...reads, ...conditions.flatMap((each) => each.reads)].map(({ path }) => path);
    if ([isFilled ? here.slice(0, -1) : here, ...read].some((path) => path.length && exists(path) && !wasTried(path)))
      return [];

    const message = `${rule.step} ${rule.effect === 'runCode' ? 'was never called' : 'never changed anything'} going ${way}`;
    const help = droppedInputHelp(oriented, route) ?? missingParentHelp(oriented, route) ?? idleHelp(rule, route);
    return { severity: 'error', code: 'idle-rule', field: formatPath(rule.from ?? rule.to!), message, help, rule };
  });
}

/** For a rule that runs after one which drops its field, or a field that it reads. */
function droppedInputHelp({ rule, here = [], reads }: OrientedRule, route: Route): string | undefined {
  const needed = new Set([here, ...reads.map(({ path }) => path)].map(formatPath));
  const drop = route.direct!.rules.find(
    (other) =>
      other.rule.effect === 'drop' &&
      other.runs &&
      needed.has(formatPath(other.here!)) &&
      runsBefore(other.rule, rule, route),
  );
  return (
    drop && `${drop.rule.step} has already dropped ${formatPath(drop.here!)}: ${orderHelp(route, 'it', 'this step')}`
  );
}

/** For a rule that sets a field, and runs before the move that makes the field's parent. */
function missingParentHelp({ rule, there }: OrientedRule, route: Route): string | undefined {
  if ((rule.effect !== 'fill' && rule.effect !== 'compute') || !there) return undefined;
  const parent = there.slice(0, -1);
  if (shapeAt(route.from.shape, parent)) return undefined;
  const move = route.direct!.rules.find(
    (other) =>
      other.rule.effect === 'move' && other.runs && inLine(other.there!, parent) && runsBefore(rule, other.rule, route),
  );
  return move && `only ${move.rule.step} makes ${formatPath(parent)}: ${orderHelp(route, 'this step', 'it')}`;
}

function runsBefore(first: EdgeRule, second: EdgeRule, route: Route): boolean {
  const depth = first.order.findIndex((place, index) => place !== second.order[index]);
  return first.order[depth]! < second.order[depth]! === isForward(route);
}

function idleHelp({ effect, table, conditions, directions }: EdgeRule, route: Route): string {
  const samples = 'give samples if the values that it needs are hard to guess';
  const oneWay = isForward(route) ? 'reverse, oneWay and reverse' : 'oneWay';
  const orDrop =
    directions.length > 1
      ? `If it is meant for the other direction alone, put it inside ${oneWay}`
      : 'If it is not needed, remove it';
  if (conditions.length)
    return `each direction tests the condition on its own input: write { forward, backward }, or ${samples}. ${orDrop}`;
  if (effect === 'compute')
    return `the field was never missing, or the expression never had a result: ${samples}. ${orDrop}`;
  if (effect === 'fill') return `the field was never missing, as when it is required or has a default. ${orDrop}`;
  if (table)
    return `a table needs the values' own type and spelling, and must come before a move takes them. ${orDrop}`;
  return `an earlier step may have taken its field: move a child before its parent. ${orDrop}`;
}
