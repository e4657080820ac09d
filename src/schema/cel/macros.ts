/** The macros that loop over a list or a map. */
import { compare, fail, Failure, keyOf, type List, type Mapping, type Value } from './values.js';

/** One turn of a loop. Its expressions run only when asked for. */
export interface Turn {
  readonly key: Value;
  /** What a loop with one variable sees: a list's item, or a map's key. */
  readonly item: Value;
  readonly result: () => Value;
}

interface Macro {
  /** How many variables it takes, by its count of arguments. Before the last argument may come a filter. */
  readonly variables: (count: number) => number;
  readonly fold: (turns: readonly Turn[]) => Value;
}

export function asBool(value: Value): boolean {
  return typeof value === 'boolean' ? value : fail('no such overload: expected a bool');
}

/** `||` for `true` and `&&` for `false`: an operand that settles the result wins over an error in another. */
export function shortCircuit(decisive: boolean, operands: Iterable<{ readonly result: () => Value }>): boolean {
  let failure: Failure | undefined;
  for (const { result } of operands) {
    try {
      if (asBool(result()) === decisive) return decisive;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

const results = (turns: readonly Turn[]): List => turns.map(({ result }) => result());
const existsOne = (turns: readonly Turn[]): boolean => results(turns).filter(asBool).length === 1;

function mergeEntries(turns: readonly Turn[]): Mapping {
  const entries = results(turns).flatMap((map) => [...(map as Mapping)]);
  const merged = new Map(entries);
  return merged.size === entries.length ? merged : fail('a key is inserted twice');
}

const filter: Macro['fold'] = (turns) => turns.filter(({ result }) => asBool(result())).map(({ item }) => item);
const sortBy: Macro['fold'] = (turns) =>
  turns.toSorted((a, b) => compare(a.result(), b.result())).map(({ item }) => item);
const transformMap: Macro['fold'] = (turns) => new Map(turns.map(({ key, result }) => [keyOf(key), result()]));

export const MACROS = new Map<string, Macro>([
  ['all', { variables: (count) => count - 1, fold: (turns) => shortCircuit(false, turns) }],
  ['exists', { variables: (count) => count - 1, fold: (turns) => shortCircuit(true, turns) }],
  ['exists_one', { variables: (count) => count - 1, fold: existsOne }],
  ['existsOne', { variables: (count) => count - 1, fold: existsOne }],
  ['map', { variables: () => 1, fold: results }],
  ['filter', { variables: () => 1, fold: filter }],
  ['sortBy', { variables: () => 1, fold: sortBy }],
  ['transformList', { variables: () => 2, fold: results }],
  ['transformMap', { variables: () => 2, fold: transformMap }],
  ['transformMapEntry', { variables: () => 2, fold: mergeEntries }],
]);

/** How many of a method's first arguments are the names of variables. */
export function variableCountOf(method: string, argumentCount: number): number {
  return MACROS.get(method)?.variables(argumentCount) ?? (method === 'optMap' || method === 'optFlatMap' ? 1 : 0);
}
