// The remainder brings back whatever the steps lose, so it would hide their bugs. Here they run without it.
import { childrenOf, valueAt, type FieldPath } from '../../../json/field.js';
import { covers, EACH_ITEM, formatPath, type PathPattern } from '../../../json/path.js';
import { equal, isObject, type Json, type JsonObject } from '../../../json/value.js';
import type { EdgeRule } from '../../../rules/compile.js';
import { differences, type Difference } from '../../../schema/differences.js';
import { inLine, patternOf, shapeAt } from '../../../schema/places.js';
import { bodyOf } from '../../../steps/body.js';
import { tryConvert, type Firing, type InstrumentedConversion, type Route } from '../../instrumented.js';
import { isEmpty, show } from '../../values.js';
import { isForward, quoted, spell } from '../advice.js';
import { observe, type Observation, type Remark } from '../finding.js';

/** A round trip with no remainder, from `source` over `converted` to `back`. */
export interface Trip {
  readonly source: JsonObject;
  readonly converted: JsonObject;
  readonly back: JsonObject;
  /** Those of both directions. */
  readonly firings: readonly Firing[];
}

/** One of a rule's two paths. */
interface RuleEnd {
  readonly rule: EdgeRule;
  readonly end: PathPattern;
}

export function changeWithoutValues(after: Json | undefined): string {
  return `▒ comes back as ${after === undefined ? 'nothing' : '▒'}`;
}

/** What differs after the trip. */
export function findRoundTripLosses(
  instrumented: InstrumentedConversion,
  route: Route,
  { source, converted, back, firings }: Trip,
): Observation[] {
  const { from, to, direct } = route;
  const defaulted = bodyOf(from.stored(back));
  // A value is only respelled if it converts to the same as before. Free text may also just stay as it is from then on.
  const isRespelling = (path: FieldPath, value: Json): boolean => {
    const again = tryConvert(instrumented.stepsOnly, back, from, to);
    if (equal(again, converted)) return true;
    const isText = typeof value === 'string' && !shapeAt(from.shape, path)?.keywords.enum;
    return isText && equal(valueAt(again && tryConvert(instrumented.stepsOnly, again, to, from), path), value);
  };

  // Both ends of a rule count: this version may have a move's destination too.
  const ends = direct!.rules.flatMap(({ rule, here, there }) =>
    [here, there].flatMap((end) => (end ? { rule, end } : [])),
  );
  const acting = ends.filter(({ rule }) => rule.changesData);

  const judge = ({ path, before, after }: Difference): Observation[] => {
    if (after === undefined && equal(valueAt(defaulted, path), before)) return [];
    const pattern = patternOf(path, from.shape);
    const field = formatPath(pattern);
    const over = acting.filter(({ end }) => covers(end, path, source));
    const inside = acting.filter(({ end }) => end.length > path.length && inLine(end, pattern));
    // A dropped field may be computed again on the way back, and must then mean what it did.
    const isComputed =
      before !== undefined && after !== undefined && over.some(({ rule }) => rule.effect === 'compute');
    if (!isComputed && over.some(({ rule }) => rule.effect === 'drop')) return [];

    const named = over.some(({ end }) => end.length === path.length);
    const isTolerated = ends.some(
      ({ rule, end }) =>
        rule.effect === 'tolerate' && !rule.only && end.length === path.length && covers(end, path, source),
    );
    const isOneWay = over.some(({ rule }) => rule.directions.length === 1);
    const isSpared = after === undefined && over.some(({ rule }) => rule.effect === 'lenient');
    const pair = isOneWay ? undefined : findPairAtFault(pattern, over, firings);
    const rule = isComputed ? over.find((each) => each.rule.effect === 'compute')?.rule : pair;
    const byPair = rule !== undefined && !isTolerated && !isSpared;
    if (before === undefined) return byPair && !named && !inside.length ? [{ ...invented(field), path, rule }] : [];
    // If rules have moved the parent's fields away, only the fields that they leave can be at fault.
    if (after === undefined && inside.length && !named && isObject(before)) {
      return childrenOf(before).flatMap(([step, child]) => judge({ path: [...path, step], before: child, after }));
    }
    const change = `${show(before)} comes back as ${show(after)}`;
    const withoutValues = changeWithoutValues(after);
    if (after !== undefined && byPair && !isRespelling(path, after)) {
      const cause = `from ${rule.step}, which is another value in ${to.name} too`;
      const help = `make backward undo what forward does or, if this is meant, add ${spell(route, 'tolerate', quoted(field))}`;
      const observation = observe('error', 'not-inverse', field, `${change} ${cause}`, help);
      return [{ ...observation, withoutValues: `${withoutValues} ${cause}`, path, rule }];
    }
    const loss = {
      how: after === undefined ? 'lost' : 'changed',
      oddity: oddityOf(before),
      named: named || isTolerated,
      byPair,
      after,
    } as const;
    const law = loss.how === 'lost' ? 'carried' : 'respelled';
    return [
      {
        ...observe('note', law, field, change),
        withoutValues,
        key: `loss ${field} ${loss.how} ${loss.oddity} ${byPair}`,
        loss,
        path,
        rule,
      },
    ];
  };
  return differences(bodyOf(source), bodyOf(back), from.shape).flatMap(judge);
}

/** The first pair that changed the field, under any name that the rules give it. One that only passed it on did not. */
function findPairAtFault(
  field: PathPattern,
  over: readonly RuleEnd[],
  firings: readonly Firing[],
): EdgeRule | undefined {
  const pairs = new Set(over.filter(({ rule }) => rule.effect === 'runCode').map(({ rule }) => rule));
  const names = over.flatMap(({ rule, end }) => {
    if (rule.effect === 'runCode') return [field];
    // Only a move keeps the paths inside a value.
    const rest = rule.effect === 'move' ? field.slice(end.length) : [];
    return [rule.from, rule.to].flatMap((other) => (other ? [[...other, ...rest]] : []));
  });
  const changesField = ({ rule, before, after }: Firing): boolean =>
    differences(before, after).some(({ path }) => {
      const inside = path.map((step) => (typeof step === 'number' ? EACH_ITEM : step));
      return names.some((name) => inLine(name, [...rule.from!, ...inside]) || inLine(name, [...rule.to!, ...inside]));
    });
  return firings.find((firing) => pairs.has(firing.rule) && changesField(firing))?.rule;
}

export function invented(field: string): Observation {
  const help =
    'server-side apply then cannot delete it, or takes it over. Leave it missing, or give the schema a default';
  return observe('warning', 'invented', field, 'the steps give it a value where the object has none', help);
}

function oddityOf(value: Json): string | undefined {
  if (value === null) return 'null';
  if (isEmpty(value)) return 'an empty value';
  if (typeof value === 'bigint') return 'an integer beyond 2^53';
  return typeof value === 'string' && /\P{ASCII}/u.test(value) ? 'text that is not ASCII' : undefined;
}

/** What all the trials together showed of a field. */
export interface Evidence {
  /** Whether it ever came back from the steps alone. */
  readonly survives: boolean;
  /** Whether only unusual values were lost or changed. */
  readonly onlyOdd: boolean;
  /** Whether a rule names something that holds it. */
  readonly covered: boolean;
  /** Whether something that holds it has another type in the other version. */
  readonly retyped: boolean;
  /** Whether several values all came back as one, and none as anything else. */
  readonly constant: boolean;
  readonly hasRemainder: boolean;
}

export function verdictOn(
  { loss, field, message, rule }: Observation,
  { survives, onlyOdd, covered, retyped, constant, hasRemainder }: Evidence,
  route: Route,
): Remark {
  const { to } = route;
  const tolerate = spell(route, 'tolerate', quoted(field));
  const { how, oddity, named, byPair } = loss!;
  // A compute may well give one value, such as the namespace that every generated object has.
  if (byPair && rule!.effect === 'runCode' && how === 'changed' && constant) {
    const help = `make both functions use their argument or, if this is meant, add ${tolerate}`;
    return {
      severity: 'error',
      code: 'not-inverse',
      field,
      message: `${message} from ${rule!.step}, as does every other value`,
      help,
      rule,
    };
  }
  if (byPair && onlyOdd && survives) {
    const help = `handle it like any other value or, if this is meant, add ${tolerate}`;
    return {
      severity: 'error',
      code: 'fragile',
      field,
      message: `${rule!.step} does not keep ${oddity}: ${message}`,
      help,
      rule,
    };
  }
  // If the other version has another shape, a missing field can stand for a value, such as `*` in a cron schedule.
  const isImplied = how === 'lost' && byPair && retyped && survives;
  const isRespelled = how === 'changed' || isImplied;
  const isMapped = named || (covered && survives);
  if (!hasRemainder && (isRespelled || isMapped)) {
    return {
      severity: 'warning',
      code: 'limit',
      topic: 'no-remainder',
      field,
      message: `${message} and the remainder is off, so a write through ${to.name} loses the original`,
      help: 'remove the option remainder: false',
      rule,
    };
  }
  if (isRespelled) {
    return {
      severity: byPair && !isImplied ? 'warning' : 'note',
      code: 'respelled',
      field,
      message: `${message}, so the remainder keeps the original`,
      help: byPair && !isImplied ? `if this is meant, add ${tolerate}` : undefined,
      rule,
    };
  }
  if (!isMapped) {
    const declaration = spell(route, isForward(route) ? 'removed' : 'added', quoted(field));
    const help = `map it, as with move; if ${to.name} has no place for it, say so with ${declaration}`;
    return {
      severity: 'error',
      code: 'unmapped',
      field,
      message: `${rule ? `${rule.step} loses` : 'the steps lose'} it, and no rule names it`,
      help,
      rule,
    };
  }
  const hidden = `${survives ? 'some values do' : 'it does'} not come back from ${to.name}, except in the remainder`;
  const risk = field.endsWith('[]')
    ? 'if an apply omits the field by which items are filtered, the whole item can disappear; '
    : '';
  const help = byPair ? `${risk}if this is meant, add ${tolerate}` : undefined;
  return { severity: byPair ? 'warning' : 'note', code: 'carried', field, message: hidden, help, rule };
}
