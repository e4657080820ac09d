// What each rule does, in both directions. docs/architecture.md says how to add one.
import { stringifyJson } from '../json/text.js';
import { EACH_ITEM, formatPath, type PathPattern } from '../json/path.js';
import { isObject, type Json } from '../json/value.js';
import { mistake, readJson, readName, readPath, readSplitOptions, readTable, readTextOptions } from './arguments.js';
import { descend, record, requireText, reversed, type RuleTraits, type StepScope } from './scope.js';
import type { RuleName, Transform, TwoWay } from './step.js';
import {
  chain,
  drop,
  filling,
  keep,
  moving,
  NO_CHANGE,
  renaming,
  replacing,
  skippingNull,
  under,
} from './transforms.js';
import * as valueSteps from './value-steps.js';

/** Builds the steps that a rule holds. */
type BuildSteps = (steps: readonly unknown[], scope: StepScope) => TwoWay;

export interface RuleDefinition {
  /** `name?` is optional, and `...name` takes the rest. */
  readonly parameters: readonly string[];
  readonly traits: RuleTraits;
  /** The arguments come from a config, so they may be anything. */
  build(args: readonly unknown[], scope: StepScope, buildSteps: BuildSteps): TwoWay;
}

const NO_EFFECT: RuleTraits = { effect: 'none', changesData: false, keepsMeaning: true };
const DROP: RuleTraits = { effect: 'drop', changesData: true, keepsMeaning: false };

export const definitions: Readonly<Record<RuleName, RuleDefinition>> = {
  move: {
    parameters: ['from', 'to', '...steps'],
    traits: { effect: 'move', changesData: true, keepsMeaning: true },
    build([fromText, toText, ...steps], scope, buildSteps) {
      const from = readPath(fromText);
      const to = readPath(toText);
      const { common, source, target } = splitMovePaths(from, to);
      const inner = descend(scope, from, to, 'source', 'target');
      // The outline lists the move before its steps, so those are built afterwards.
      const moves = record(inner, 'moved', {
        forward: moving(source, target, (value, context) => onTheWay.forward(value, context)),
        backward: moving(target, source, (value, context) => onTheWay.backward(value, context)),
      });
      const onTheWay = buildSteps(steps, inner);
      return under(common, moves);
    },
  },
  at: {
    parameters: ['path', '...steps'],
    traits: NO_EFFECT,
    build: ([paths, ...steps], scope, buildSteps) =>
      forEachPath([paths].flat(), (path) => under(path, buildSteps(steps, descend(scope, path, path, 'either')))),
  },
  added: {
    parameters: ['path', '...paths'],
    traits: DROP,
    build: (paths, scope) => flip(dropping(paths, reversed(scope))),
  },
  removed: { parameters: ['path', '...paths'], traits: DROP, build: dropping },
  mapValues: tableRule('mapValues', (cell) => cell, replacing),
  renameKeys: tableRule('mapKeys', (cell) => readName(cell, 'key'), renaming),
  fill: {
    parameters: ['path', 'value'],
    traits: { effect: 'fill', changesData: true, keepsMeaning: false },
    build([text, given], scope) {
      const path = readPath(text);
      const value = readJson(given);
      const name = path.at(-1);
      if (typeof name !== 'string') mistake('fill sets one field, so its path must end in a name');
      const fills = { forward: filling(name, value), backward: keep };
      const summary = `${stringifyJson(value)} if missing`;
      return under(path.slice(0, -1), record(descend(scope, path, path, 'target'), summary, fills));
    },
  },
  oneWay: {
    parameters: ['...steps'],
    traits: NO_EFFECT,
    build(steps, scope, buildSteps) {
      const { forward } = buildSteps(steps, { ...scope, runs: { ...scope.runs, backward: false } });
      return { forward, backward: keep };
    },
  },
  reverse: {
    parameters: ['...steps'],
    traits: NO_EFFECT,
    build: (steps, scope, buildSteps) => flip(buildSteps(steps, reversed(scope))),
  },
  tolerate: {
    parameters: ['...paths'],
    traits: { ...NO_EFFECT, effect: 'tolerate' },
    build(paths, scope) {
      const tolerate = (where: StepScope): TwoWay => record(where, 'may break constraints', NO_CHANGE);
      return paths.length
        ? forEachPath(paths, (path) => tolerate(descend(scope, path, path, 'either')))
        : tolerate(scope);
    },
  },
  identify: {
    parameters: ['path', 'field', '...fields'],
    traits: NO_EFFECT,
    build([text, ...fields], scope) {
      const path = readPath(text);
      const keys = fields.map(readFieldOfItem);
      const list = descend(scope, path, path, 'either');
      for (const key of keys) descend(list, [EACH_ITEM, ...key], [EACH_ITEM, ...key], 'either');
      const others = scope.outline.rules.filter((rule) => rule.keys && !rule.changesData);
      if (others.some(({ from = [] }) => formatPath(from) === formatPath(list.source.path))) {
        mistake('another identify names the same list', 'put all its fields in one');
      }
      return record(list, `items known by ${keys.map(formatPath).join(', ')}`, NO_CHANGE, { keys });
    },
  },

  wrap: valueStep(['key'], (key) => valueSteps.wrapping(readName(key, 'key'))),
  list: valueStep([], () => valueSteps.listing),
  entries: valueStep(['key'], (key) => valueSteps.keying(readName(key, 'key'))),
  split: valueStep(['separator', 'options?'], (text, options) => {
    const separator = readName(text, 'separator');
    const { fields, blank } = readSplitOptions(options);
    return fields ? valueSteps.splittingInto(fields, separator, blank) : valueSteps.splitting(separator, blank);
  }),
  duration: valueStep(['unit'], (unit) =>
    unit === 's' || unit === 'ms' ? valueSteps.timing(unit) : mistake('the unit must be s or ms'),
  ),
  jsonText: valueStep(['options?'], (options) => valueSteps.embeddingJson(readTextOptions(options))),
  yamlText: valueStep(['options?'], (options) => valueSteps.embeddingYaml(readTextOptions(options))),
};

export function isRuleName(name: unknown): name is RuleName {
  return typeof name === 'string' && Object.hasOwn(definitions, name);
}

function flip({ forward, backward }: TwoWay): TwoWay {
  return { forward: backward, backward: forward };
}

function forEachPath(paths: readonly unknown[], build: (path: PathPattern) => TwoWay): TwoWay {
  if (!paths.length) mistake('the list of paths is empty');
  return chain(paths.map(readPath).map(build));
}

/** Cuts a move's paths into the start that they share, and the names that follow in each. */
function splitMovePaths(
  from: PathPattern,
  to: PathPattern,
): { common: PathPattern; source: string[]; target: string[] } {
  const shared = from.findIndex((segment, index) => segment !== to[index]);
  if (shared < 0 && from.length === to.length)
    mistake('from and to are the same', 'to change a value in place, use at');
  if (shared < 0 || shared === to.length) {
    const help = shared < 0 ? 'at(from, wrap(key))' : 'at(to, reverse(wrap(key)))';
    mistake('one path of a move cannot lie inside the other', `use ${help}`);
  }
  const names = (path: PathPattern): string[] => {
    const rest = path.slice(shared);
    if (rest.every((segment) => typeof segment === 'string')) return rest;
    return mistake(
      `${formatPath(path)} has [] or * after the two paths part`,
      'move the whole list or map and give the move steps for its contents, or use a pair on the common parent',
    );
  };
  return { common: from.slice(0, shared), source: names(from), target: names(to) };
}

function readFieldOfItem(text: unknown): readonly string[] {
  const path = readPath(text);
  if (path.every((segment) => typeof segment === 'string')) return path;
  return mistake(`${formatPath(path)} has [] or *`, 'name a field of each item, as in host or ref.name');
}

function dropping(paths: readonly unknown[], scope: StepScope): TwoWay {
  const summary = scope.isReversed ? 'added' : 'removed';
  const drops = { forward: drop, backward: keep };
  return forEachPath(paths, (path) => under(path, record(descend(scope, path, path, 'source'), summary, drops)));
}

function tableRule<T extends Json>(
  effect: 'mapValues' | 'mapKeys',
  readCell: (cell: Json) => T,
  apply: (table: readonly (readonly [T, T])[]) => Transform,
): RuleDefinition {
  return {
    parameters: ['path?', 'table'],
    traits: { effect, changesData: true, keepsMeaning: true },
    build(args, scope) {
      const path = args.length > 1 ? readPath(args[0]) : [];
      const table = readTable(args.at(-1), scope.runs.backward).map(([a, b]) => [readCell(a), readCell(b)] as const);
      const inverse = table.map(([from, to]) => [to, from] as const);
      const rows = scope.isReversed ? inverse : table;
      const noun = effect === 'mapKeys' ? 'keys' : 'values';
      const summary = `${noun} ${rows.map((row) => row.map(stringifyJson).join(' -> ')).join(', ')}`;
      const inner = path.length ? descend(scope, path, path, 'either') : requireField(scope);
      // An object's keys are always text, even where they look like booleans or numbers.
      const looksTyped = table.every(([key]) => /^(true|false|-?[\d.]+)$/.test(key as string));
      if (isObject(args.at(-1)) && looksTyped) requireText(inner);
      const transforms = { forward: apply(table), backward: apply(inverse) };
      return under(path, record(inner, summary, transforms, { table: rows }));
    },
  };
}

/** A rule that converts the value of its scope. It takes no path: `at` or `move` selects the value. */
function valueStep(parameters: readonly string[], make: (...args: unknown[]) => valueSteps.ValueStep): RuleDefinition {
  return {
    parameters,
    traits: { effect: 'reshape', changesData: true, keepsMeaning: false },
    build(args, scope) {
      const reshape = make(...args);
      const forms = scope.isReversed ? reshape.forms.toReversed() : reshape.forms;
      return record(requireField(scope), `from ${forms.join(' to ')}`, skippingNull(reshape), { keys: reshape.keys });
    },
  };
}

function requireField(scope: StepScope): StepScope {
  return scope.source.path.length
    ? scope
    : mistake(`${scope.name} needs a field to act on`, 'put it inside at or move');
}
