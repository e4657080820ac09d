/**
 * Runs CEL. cel-js parses it, but evaluates otherwise than Kubernetes where that cannot be changed from outside:
 * its patterns backtrack, its lists are always ordered, and its loops take one variable.
 */
import type { ASTNode } from '@marcbachmann/cel-js';
import { closest } from '../../text/suggest.js';
import { findFunction, FUNCTION_NAMES, takesArguments } from './functions.js';
import { asBool, shortCircuit, MACROS, variableCountOf, type Turn } from './macros.js';
import { Malformed, parse, type Syntax } from './syntax.js';
import { MAX_COST_OF_OBJECT, spend, withinBudget, type CostBudget } from './cost.js';
import {
  fail,
  Failure,
  isCelList,
  isMapping,
  isOptional,
  keyOf,
  missing,
  NONE,
  optional,
  Tagged,
  typeName,
  uint,
  type List,
  type Value,
} from './values.js';

export interface Program {
  /** The names that the expression mentions. */
  readonly names: ReadonlySet<string>;
  /** Takes a value for each variable. Throws a Failure or Unsupported. */
  run(variables: Scope, budget?: CostBudget): Value;
}

type Scope = Readonly<Record<string, Value>>;
type Run = (scope: Scope) => Value;

const TYPES = new Set([
  'bool',
  'int',
  'uint',
  'double',
  'string',
  'bytes',
  'list',
  'map',
  'null_type',
  'optional_type',
  'type',
]);

const SPECIAL_FORMS = ['has', 'or', 'orValue', 'optMap', 'optFlatMap', ...MACROS.keys()];

export interface ProgramOptions {
  /** Whether `refuse('reason')` is a function. The apiserver has none of that name. */
  readonly canRefuse?: boolean;
}

/** Throws Malformed, which is a kind of Unsupported. */
export function compileProgram(source: string, variables: readonly string[], options: ProgramOptions = {}): Program {
  const used = new Set<string>();
  const syntax = parse(source);
  const run = compile(syntax.root, { ...options, syntax, declared: variables, used });
  return {
    names: used,
    run: (scope, budget = { left: MAX_COST_OF_OBJECT }) => withinBudget(budget, () => run(scope)),
  };
}

interface Names extends ProgramOptions {
  readonly syntax: Syntax;
  readonly declared: readonly string[];
  readonly used: Set<string>;
}

function compile(node: ASTNode, names: Names): Run {
  const each = (nodes: readonly ASTNode[]): Run[] => nodes.map((child) => compile(child, names));
  switch (node.op) {
    case 'value': {
      const literal = node.args;
      const isUint = typeof literal === 'object' && literal !== null && !(literal instanceof Uint8Array);
      const value = isUint ? uint(literal.valueOf()) : literal;
      return () => value;
    }
    case 'id': {
      const name = node.args;
      names.used.add(name);
      if (names.declared.includes(name)) return (scope) => checked(scope[name]!);
      if (TYPES.has(name)) return () => new Tagged('type', name);
      throw new Malformed(`crdshift does not know the name ${name}`, node.start, closest(name, names.declared));
    }
    case '.':
    case '.?':
    case '[]':
    case '[?]':
      return compileSelection(node.args[0], node.args[1], node.op.includes('?'), names);
    case 'list':
      return compileList(node.args, node.start, names);
    case 'map':
      return compileMap(node.args, node.start, names);
    case '?:': {
      const [condition, then, otherwise] = each(node.args) as [Run, Run, Run];
      return (scope) => (asBool(condition(scope)) ? then : otherwise)(scope);
    }
    case '||':
    case '&&': {
      const operands = each(node.args);
      return (scope) =>
        shortCircuit(
          node.op === '||',
          operands.map((operand) => ({ result: () => operand(scope) })),
        );
    }
    case 'call': {
      const [name, args] = node.args;
      if (name === 'has') return compileHas(args[0], node.start, names);
      if (name === 'refuse' && names.canRefuse) return compileRefusal(args, node.start);
      return call(name, each(args), node.start);
    }
    case 'rcall':
      return compileMethod(...node.args, names);
    case '!_':
    case '-_':
      return call(node.op, each([node.args]), node.start);
    default:
      return call(node.op, each(node.args), node.start);
  }
}

/** An item, or the value of an entry. One that is marked with `?` is an optional, and gives nothing if that is empty. */
function compileElement(node: ASTNode, isMarked: boolean, names: Names): (scope: Scope) => Value | undefined {
  const run = compile(node, names);
  if (!isMarked) return run;
  return (scope) => {
    const value = run(scope);
    return isOptional(value) ? value.value : fail(`no such overload: ? takes an optional, not ${typeName(value)}`);
  };
}

function compileList(nodes: readonly ASTNode[], start: number, names: Names): Run {
  const items = nodes.map((node, index) =>
    compileElement(node, names.syntax.hasOptionalMark(nodes[index - 1]?.end ?? start, node.start), names),
  );
  return (scope) => items.map((item) => item(scope)).filter((item) => item !== undefined);
}

function compileMap(nodes: readonly (readonly [ASTNode, ASTNode])[], start: number, names: Names): Run {
  const entries = nodes.map(([key, value], index) => {
    const isMarked = names.syntax.hasOptionalMark(nodes[index - 1]?.[1].end ?? start, key.start);
    return { key: compile(key, names), value: compileElement(value, isMarked, names) };
  });
  return (scope) => {
    const map = new Map<Value, Value>();
    for (const entry of entries) {
      const key = keyOf(entry.key(scope));
      const value = entry.value(scope);
      if (value !== undefined) map.set(key, value);
    }
    return map;
  };
}

/** The reason goes to clients and logs, so it cannot be made from a field's value. */
function compileRefusal([reason, ...others]: readonly ASTNode[], offset: number): Run {
  const text = reason?.op === 'value' ? reason.args : undefined;
  if (typeof text !== 'string' || others.length) throw new Malformed('refuse() takes one fixed text', offset);
  return () => fail(text);
}

/** `a.b` and `a[b]`, or with `mayBeAbsent`, `a.?b` and `a[?b]`. */
function compileSelection(target: ASTNode, member: ASTNode | string, mayBeAbsent: boolean, names: Names): Run {
  const isField = typeof member === 'string';
  if (isField && isProtobufPackage(target)) return () => new Tagged('type', member.toLowerCase());

  const holder = compile(target, names);
  const key = isField ? () => member : compile(member, names);
  return (scope) => {
    const from = holder(scope);
    const found = lookUp(from, key(scope));
    if (mayBeAbsent || isOptional(from)) return optional(found);
    return found === undefined ? missing(isField ? `no such key: ${member}` : 'no such key or index') : found;
  };
}

/** The start of the type names `google.protobuf.Duration` and `google.protobuf.Timestamp`. */
function isProtobufPackage(node: ASTNode): boolean {
  return node.op === '.' && node.args[1] === 'protobuf' && node.args[0].op === 'id' && node.args[0].args === 'google';
}

function checked<T extends Value | undefined>(value: T): T {
  if (value instanceof Failure) throw value;
  return value;
}

function lookUp(holder: Value, key: Value): Value | undefined {
  if (isOptional(holder)) return holder.value === undefined ? undefined : lookUp(holder.value, key);
  if (isMapping(holder)) return checked(holder.get(keyOf(key)));
  if (isCelList(holder) && typeof keyOf(key) === 'bigint') return checked(holder[Number(keyOf(key))]);
  return holder === null ? undefined : fail(`no such overload: ${typeName(holder)}[${typeName(key)}]`);
}

function call(name: string, args: readonly Run[], offset: number): Run {
  const run = findFunction(name);
  if (!run) {
    const others = [...FUNCTION_NAMES, ...SPECIAL_FORMS].filter((other) => other !== name);
    throw new Malformed(`crdshift does not have the function ${name}`, offset, closest(name, others));
  }
  if (!takesArguments(name, args.length)) throw new Malformed(`${name}() has the wrong number of arguments`, offset);
  return (scope) => run(args.map((arg) => arg(scope)));
}

function compileHas(field: ASTNode | undefined, offset: number, names: Names): Run {
  if (field?.op !== '.') throw new Malformed('has() takes a field', offset);
  const holder = compile(field.args[0], names);
  return (scope) => lookUp(holder(scope), field.args[1]) !== undefined;
}

function compileMethod(name: string, target: ASTNode, args: readonly ASTNode[], names: Names): Run {
  const each = (nodes: readonly ASTNode[], inner = names): Run[] => nodes.map((child) => compile(child, inner));
  if (target.op === 'id' && !names.declared.includes(target.args)) {
    const isNamespace = FUNCTION_NAMES.some((other) => other.startsWith(`${target.args}.`));
    if (isNamespace) return call(`${target.args}.${name}`, each(args), target.start);
  }

  const offset = target.end + 1;
  const receiver = compile(target, names);
  const macro = MACROS.get(name);
  // A misspelt macro is reported before its variable, which would be an unknown name.
  if (!SPECIAL_FORMS.includes(name) && !findFunction(name)) return call(name, [], offset);
  const count = variableCountOf(name, args.length);
  const variables = args.slice(0, count).flatMap((arg) => (arg.op === 'id' ? arg.args : []));
  const bodies = each(args.slice(count), { ...names, declared: [...names.declared, ...variables] });
  if (!macro && !count && name !== 'or' && name !== 'orValue') return call(name, [receiver, ...bodies], offset);

  const [body, filter] = bodies.toReversed();
  if (!body || variables.length < count || (macro && !count))
    throw new Malformed(`${name}() has the wrong arguments`, offset);
  if (macro) return (scope) => macro.fold(turnsOver(receiver(scope), scope, variables, body, filter));
  return onOptional(name, receiver, variables[0], body);
}

/** `or` and `orValue`, or with a variable, `optMap` and `optFlatMap`. Their argument runs only if it is needed. */
function onOptional(name: string, receiver: Run, variable: string | undefined, body: Run): Run {
  return (scope) => {
    const given = receiver(scope);
    if (!isOptional(given)) return fail(`no such overload: ${typeName(given)}.${name}()`);
    if (given.value === undefined) return variable ? NONE : body(scope);
    if (!variable) return name === 'or' ? given : given.value;
    const result = body({ ...scope, [variable]: given.value });
    return name === 'optMap' ? optional(result) : result;
  };
}

function turnsOver(
  source: Value,
  scope: Scope,
  [first, second]: readonly string[],
  body: Run,
  filter: Run | undefined,
): Turn[] {
  if (!isCelList(source) && !isMapping(source)) return fail(`no such overload: cannot loop over ${typeName(source)}`);
  const entries: List[] = isCelList(source) ? source.map((item, index) => [BigInt(index), item]) : [...source];
  return entries.flatMap(([key = null, value = null]) => {
    spend(1);
    const item = isCelList(source) ? value : key;
    const inner = second ? { ...scope, [first!]: key, [second]: value } : { ...scope, [first!]: item };
    return !filter || asBool(filter(inner)) ? { key, item, result: () => body(inner) } : [];
  });
}
