import { spend } from './cost.js';
import { kubernetes } from './kubernetes.js';
import { lists } from './lists.js';
import { network } from './network.js';
import { standard } from './standard.js';
import { strings } from './strings.js';
import { time } from './time.js';
import { fail, isCelList, Tagged, typeName, type Library, type List, type Value } from './values.js';

interface Overload {
  readonly types: readonly string[];
  readonly run: Library[string];
}

/** The sum of an empty list, which takes its type from the value that it meets. */
const ZERO = new Tagged('zero', 0n);

function zeroLike(other: Value = 0n): Value {
  if (other instanceof Tagged) return new Tagged(other.type === 'uint' ? 'uint' : 'duration', 0n);
  return typeof other === 'number' ? 0 : 0n;
}

const sum = (list: List): Value =>
  list.length ? list.reduce((total, item) => findFunction('+')!([total, item])) : ZERO;
const library: Library = { ...standard, ...strings, ...lists, ...time, ...network, ...kubernetes, 'list.sum()': sum };

/** These are functions with a dot in their names. Any other dotted signature is a method, whose receiver comes first. */
const NAMESPACED = /^(?:(?:optional|sets|lists|strings)\.|ip\.isCanonical|format\.(?!validate))/;

const overloads = new Map<string, Overload[]>();
for (const [signature, run] of Object.entries(library)) {
  const [name = '', ...types] = signature.split(/[(,)]/).filter(Boolean);
  const [receiver, method] = NAMESPACED.test(name) ? [] : name.split('.');
  const overload = { types: method ? [receiver!, ...types] : types, run };
  overloads.set(method ?? name, [...(overloads.get(method ?? name) ?? []), overload]);
}

export const FUNCTION_NAMES: readonly string[] = [...overloads.keys()];

/** Whether a function takes this many arguments. A method's receiver is one of them. */
export function takesArguments(name: string, count: number): boolean {
  return overloads.get(name)?.some(({ types }) => types.length === count) ?? false;
}

/** A function, method or operator. The overload is chosen by the values, since the apiserver has checked the rule's types. */
export function findFunction(name: string): ((args: List) => Value) | undefined {
  const candidates = overloads.get(name);
  if (!candidates) return undefined;
  return (operands) => {
    const args = operands.map((arg) => (arg === ZERO ? zeroLike(operands.find((other) => other !== ZERO)) : arg));
    const given = args.map(typeName);
    const { types, run } =
      candidates.find(
        ({ types }) =>
          types.length === given.length && types.every((type, index) => type === 'dyn' || type === given[index]),
      ) ?? fail(`no such overload: ${name}(${given.join(', ')})`);
    const unwrapped = args.map((arg, index) => (arg instanceof Tagged && types[index] !== 'dyn' ? arg.value : arg));
    const result = run(...(unwrapped as never[]));
    spend([...args, result].reduce((units: number, value) => units + costOf(value), 1));
    return result;
  };
}

/** As in the apiserver, going over text costs a tenth of its length. */
function costOf(value: Value): number {
  return typeof value === 'string' || value instanceof Uint8Array || isCelList(value) ? value.length / 10 : 0;
}
