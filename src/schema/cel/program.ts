/**
 * Runs CEL. cel-js parses it, but evaluates otherwise than Kubernetes where that cannot be changed from outside:
 * its patterns backtrack, its lists are always ordered, and its loops take one variable.
 */
import type * as celJs from '@marcbachmann/cel-js';
import type { ASTNode } from '@marcbachmann/cel-js';
import { lazy } from '../../lazy.js';
import { messageOf } from '../../errors.js';
import { findFunction } from './functions.js';
import { asBool, shortCircuit, MACROS, type Turn } from './macros.js';
import { MAX_COST_OF_OBJECT, spend, Unsupported, withinBudget, type CostBudget } from './cost.js';
import {
  fail,
  Failure,
  isCelList,
  isMapping,
  isOptional,
  keyOf,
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

let parser: celJs.Environment | undefined;

/** Throws Unsupported. */
export function compileProgram(source: string, variables: readonly string[]): Program {
  const used = new Set<string>();
  const run = compile(parse(source), { declared: variables, used });
  return {
    names: used,
    run: (scope, budget = { left: MAX_COST_OF_OBJECT }) => withinBudget(budget, () => run(scope)),
  };
}

function parse(source: string): ASTNode {
  parser ??= new (lazy<typeof celJs>('@marcbachmann/cel-js')().Environment)({
    enableOptionalTypes: true,
  });
  try {
    return parser.parse(source).ast;
  } catch (error) {
    throw new Unsupported(`crdshift cannot parse it: ${messageOf(error).split('\n')[0]}`);
  }
}

interface Names {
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
      throw new Unsupported(`crdshift does not know the name ${name}`);
    }
    case '.':
    case '.?':
    case '[]':
    case '[?]':
      return compileSelection(node.args[0], node.args[1], node.op.includes('?'), names);
    case 'list': {
      const items = each(node.args);
      return (scope) => items.map((item) => item(scope));
    }
    case 'map': {
      const entries = node.args.map(each) as [Run, Run][];
      return (scope) => new Map(entries.map(([key, value]) => [keyOf(key(scope)), value(scope)]));
    }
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
    case 'call':
      return node.args[0] === 'has' ? compileHas(node.args[1][0], names) : call(node.args[0], each(node.args[1]));
    case 'rcall':
      return compileMethod(...node.args, names);
    case '!_':
    case '-_':
      return call(node.op, each([node.args]));
    default:
      return call(node.op, each(node.args));
  }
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
    return found === undefined ? fail(isField ? `no such key: ${member}` : 'no such key or index') : found;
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

function call(name: string, args: readonly Run[]): Run {
  const run = findFunction(name);
  if (!run) throw new Unsupported(`crdshift does not have the function ${name}`);
  return (scope) => run(args.map((arg) => arg(scope)));
}

function compileHas(field: ASTNode | undefined, names: Names): Run {
  if (field?.op !== '.') throw new Unsupported('has() takes a field');
  const holder = compile(field.args[0], names);
  return (scope) => lookUp(holder(scope), field.args[1]) !== undefined;
}

function compileMethod(name: string, target: ASTNode, args: readonly ASTNode[], names: Names): Run {
  const each = (nodes: readonly ASTNode[], inner = names): Run[] => nodes.map((child) => compile(child, inner));
  if (target.op === 'id' && findFunction(`${target.args}.${name}`)) return call(`${target.args}.${name}`, each(args));

  const receiver = compile(target, names);
  const macro = MACROS.get(name);
  const count = macro?.variables(args.length) ?? (name === 'optMap' || name === 'optFlatMap' ? 1 : 0);
  const variables = args.slice(0, count).flatMap((arg) => (arg.op === 'id' ? arg.args : []));
  const bodies = each(args.slice(count), { ...names, declared: [...names.declared, ...variables] });
  if (!macro && !count && name !== 'or' && name !== 'orValue') return call(name, [receiver, ...bodies]);

  const [body, filter] = bodies.toReversed();
  if (!body || variables.length < count || (macro && !count))
    throw new Unsupported(`${name}() has the wrong arguments`);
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
