// Finds the fields that an expression reads, without running it.
import type { ASTNode } from '@marcbachmann/cel-js';
import { EACH_ITEM, type PathPattern, type PatternSegment } from '../../json/path.js';
import { narrowInteger, type Json } from '../../json/value.js';
import { variableCountOf } from './macros.js';
import { parse } from './syntax.js';

/** A value inside a variable. `[]` in its path stands for the items of a list or the values of a map. */
interface Reference {
  readonly variable: string;
  readonly path: PathPattern;
  /** Where the variable stands in the expression's text. */
  readonly offset: number;
}

export interface Read extends Reference {
  /** The expression only asks whether the field is there. */
  readonly isPresenceOnly: boolean;
}

export interface Reading {
  readonly reads: readonly Read[];
  /** The text and the numbers that the expression spells. */
  readonly literals: readonly Json[];
}

/** What each name stands for. A loop's variable may stand for nothing that is known. */
type Names = ReadonlyMap<string, Omit<Reference, 'offset'> | undefined>;

/** These methods give their receiver, or a list of some of its items. */
const GIVES_RECEIVER = new Set(['filter', 'sortBy', 'distinct', 'reverse', 'slice', 'value', 'or', 'orValue']);
const GIVES_ITEM = new Set(['first', 'last']);

export function readingOf(source: string, variables: readonly string[]): Reading {
  const reads: Read[] = [];
  const literals = new Set<Json>();

  function note(reference: Reference | undefined, isPresenceOnly = false): undefined {
    if (reference) reads.push({ ...reference, isPresenceOnly });
  }

  function useAll(nodes: readonly ASTNode[], names: Names): undefined {
    for (const node of nodes) note(follow(node, names));
  }

  /** The value that a node selects, if it only selects. All else that it reads is noted. */
  function follow(node: ASTNode, names: Names): Reference | undefined {
    switch (node.op) {
      case 'value':
        if (typeof node.args === 'string' || typeof node.args === 'number') literals.add(node.args);
        if (typeof node.args === 'bigint') literals.add(narrowInteger(node.args));
        return undefined;
      case 'id': {
        const named = names.get(node.args);
        return named && { offset: node.start, ...named };
      }
      case '.':
      case '.?':
        return below(follow(node.args[0], names), node.args[1]);
      case '[]':
      case '[?]': {
        const [holder, key] = node.args;
        if (key.op === 'value' && typeof key.args === 'string') return below(follow(holder, names), key.args);
        useAll([key], names);
        return below(follow(holder, names), EACH_ITEM);
      }
      case 'call':
        return node.args[0] === 'has' ? note(follow(node.args[1][0]!, names), true) : useAll(node.args[1], names);
      case 'rcall':
        return followMethod(...node.args, names);
      case 'map':
        return useAll(node.args.flat(), names);
      case '!_':
      case '-_':
        return useAll([node.args], names);
      default:
        return useAll(node.args, names);
    }
  }

  function followMethod(name: string, target: ASTNode, args: readonly ASTNode[], names: Names): Reference | undefined {
    const receiver = follow(target, names);
    note(receiver, name === 'hasValue');

    const count = variableCountOf(name, args.length);
    const held = name.startsWith('opt') ? receiver : below(receiver, EACH_ITEM);
    const inner = new Map(names);
    // Of two variables, the first is the index or the key.
    for (const [index, variable] of args.slice(0, count).entries()) {
      if (variable.op === 'id') inner.set(variable.args, index === count - 1 ? held : undefined);
    }
    useAll(args.slice(count), inner);

    if (GIVES_ITEM.has(name)) return held;
    return GIVES_RECEIVER.has(name) ? receiver : undefined;
  }

  useAll([parse(source).root], new Map(variables.map((variable) => [variable, { variable, path: [] }])));
  return { reads, literals: [...literals] };
}

function below(reference: Reference | undefined, segment: PatternSegment): Reference | undefined {
  return reference && { ...reference, path: [...reference.path, segment] };
}
