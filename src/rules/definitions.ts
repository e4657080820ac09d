// What each rule does, in both directions. docs/architecture.md says how to add one.
import { stringifyJson } from '../json/text.js';
import { EACH_ITEM, formatPath, isSelector, type PathPattern } from '../json/path.js';
import { isObject, type Json } from '../json/value.js';
import { mistake, readFieldPath, readJson, readMembers, readName, readPath } from './arguments.js';
import { readSplitOptions, readTable, readTextOptions } from './arguments.js';
import { buildCel, buildCompute, buildWhen } from './expression-rules.js';
import { buildLenient } from './lenient.js';
import { moving, splitMovePaths } from './run/moves.js';
import { descend, mentionOf, record, requireField, requireThat, reversed } from './scope.js';
import type { BuildSteps, StepScope } from './scope.js';
import type { Direction, RuleName, Transform, TwoWay } from './step.js';
import { describeTolerance, readTolerance } from './tolerance.js';
import { chain, currentField, discriminating, drop, filling, flip, keep, NO_CHANGE } from './run/transforms.js';
import { renaming, replacing, under } from './run/transforms.js';
import * as valueSteps from './run/value-steps.js';

interface Signature {
  /** `name?` is optional, and `...name` takes the rest. */
  readonly parameters: readonly string[];
}

/** The arguments come from a config, so they may be anything. */
interface FieldRule extends Signature {
  /** Its steps act on its own scope, and not on a field in it. */
  readonly runsStepsInPlace?: true;
  build(args: readonly unknown[], scope: StepScope, buildSteps: BuildSteps): TwoWay;
}

/** A rule that converts the value of its scope. It takes no path: `at` or `move` selects the value. */
interface ValueRule extends Signature {
  makeValueStep(...args: unknown[]): valueSteps.ValueStep;
}

export type RuleDefinition = FieldRule | ValueRule;

export const definitions: Readonly<Record<RuleName, RuleDefinition>> = {
  move: {
    parameters: ['from', 'to', '...steps'],
    build([fromText, toText, ...steps], scope, buildSteps) {
      const from = readPath(fromText);
      const to = readPath(toText);
      const { common, source, target } = splitMovePaths(from, to);
      const inner = descend(scope, from, to, 'source', 'target');
      const effect = [...inner.source.path, ...inner.target.path].some(isSelector) ? 'moveItem' : 'move';
      // The outline lists the move before its steps, so those are built afterwards.
      const stepsGoing = (direction: Direction): Transform | undefined =>
        steps.length ? (value, context) => onTheWay[direction](value, context) : undefined;
      const moves = record(inner, { effect }, 'moved', {
        forward: moving(source, target, stepsGoing('forward')),
        backward: moving(target, source, stepsGoing('backward')),
      });
      const onTheWay = buildSteps(steps, inner);
      return under(common, moves);
    },
  },
  at: {
    parameters: ['path', '...steps'],
    build: ([paths, ...steps], scope, buildSteps) =>
      forEachPath([paths].flat(), (path) => under(path, buildSteps(steps, descend(scope, path, path, 'either')))),
  },
  added: {
    parameters: ['path', '...paths'],
    build: (paths, scope) => flip(dropping(paths, reversed(scope))),
  },
  removed: { parameters: ['path', '...paths'], build: (paths, scope) => dropping(paths, scope) },
  obsolete: {
    parameters: ['path', '...paths'],
    // After a value step its paths are those of no version, so it could only excuse the whole value.
    build: (paths, scope) => dropping(paths, scope, !scope.source.isReshaped),
  },
  mapValues: tableRule('mapValues', (cell) => cell, replacing),
  renameKeys: tableRule('mapKeys', (cell) => readName(cell, 'key'), renaming),
  fill: {
    parameters: ['path', 'value'],
    build([text, given], scope) {
      const { path, parent, name } = readFieldPath(text, 'fill');
      const value = readJson(given);
      const fills = { forward: filling(name, value), backward: keep };
      const summary = `${stringifyJson(value)} if missing`;
      return under(parent, record(descend(scope, path, path, 'target'), { effect: 'fill', value }, summary, fills));
    },
  },
  union: {
    parameters: ['field', 'members'],
    build([text, table], scope) {
      const { parent, name: field } = readFieldPath(text, 'union');
      const members = readMembers(table, field);
      const names = members.map(([name]) => name);
      const holder = descend(scope, parent, parent, 'either');
      requireThat(descend(holder, [field], [field], 'target'), 'target', { allows: names });
      for (const [, member] of members) descend(holder, [member], [member], 'either');
      const mentions = [mentionOf(holder, [field], names), ...members.map(([, member]) => mentionOf(holder, [member]))];
      const summary = `${field} names one of ${members.map(([name, member]) => `${member} (${name})`).join(', ')}`;
      return under(parent, record(holder, { effect: 'union', mentions }, summary, discriminating(field, members)));
    },
  },
  cel: { parameters: ['expressions'], build: buildCel },
  compute: { parameters: ['path', 'expression'], build: buildCompute },
  when: { parameters: ['condition', '...steps'], runsStepsInPlace: true, build: buildWhen },
  lenient: { parameters: ['...steps'], runsStepsInPlace: true, build: buildLenient },
  oneWay: {
    parameters: ['...steps'],
    runsStepsInPlace: true,
    build(steps, scope, buildSteps) {
      const { forward } = buildSteps(steps, { ...scope, runs: { ...scope.runs, backward: false } });
      return { forward, backward: keep };
    },
  },
  reverse: {
    parameters: ['...steps'],
    runsStepsInPlace: true,
    build: (steps, scope, buildSteps) => flip(buildSteps(steps, reversed(scope))),
  },
  tolerate: {
    parameters: ['...paths', 'options?'],
    build(args, scope) {
      const only = isObject(args.at(-1)) ? readTolerance(args.at(-1)) : undefined;
      const paths = only ? args.slice(0, -1) : args;
      const tolerate = (where: StepScope): TwoWay => {
        if (only?.rule) requireThat(where, 'either', { hasCelRule: only.rule });
        return record(where, { effect: 'tolerate', only }, describeTolerance(only), NO_CHANGE);
      };
      return paths.length
        ? forEachPath(paths, (path) => tolerate(descend(scope, path, path, 'either')))
        : tolerate(scope);
    },
  },
  identify: {
    parameters: ['path', 'field', '...fields'],
    build([text, ...fields], scope) {
      const path = readPath(text);
      const keys = fields.map(readFieldOfItem);
      const list = descend(scope, path, path, 'either');
      for (const key of keys) descend(list, [EACH_ITEM, ...key], [EACH_ITEM, ...key], 'either');
      const others = scope.outline.rules.filter(({ effect }) => effect === 'identify');
      if (others.some(({ from = [] }) => formatPath(from) === formatPath(list.source.path))) {
        mistake('another identify names the same list', 'put all its fields in one');
      }
      return record(list, { effect: 'identify', keys }, `items known by ${keys.map(formatPath).join(', ')}`, NO_CHANGE);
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

function forEachPath(paths: readonly unknown[], build: (path: PathPattern) => TwoWay): TwoWay {
  if (!paths.length) mistake('the list of paths is empty');
  return chain(paths.map(readPath).map(build));
}

function readFieldOfItem(text: unknown): readonly string[] {
  const path = readPath(text);
  if (path.every((segment) => typeof segment === 'string')) return path;
  return mistake(`${formatPath(path)} has [] or *`, 'name a field of each item, as in host or ref.name');
}

function dropping(paths: readonly unknown[], scope: StepScope, isObsolete = false): TwoWay {
  const change = scope.isReversed ? 'added' : 'removed';
  const summary = isObsolete ? `${change}, as obsolete` : change;
  const dropObsolete: Transform = (value, context) => {
    context.onObsolete?.(currentField(context), value);
    return undefined;
  };
  const drops = { forward: isObsolete ? dropObsolete : drop, backward: keep };
  return forEachPath(paths, (path) =>
    under(path, record(descend(scope, path, path, 'source'), { effect: 'drop', isObsolete }, summary, drops)),
  );
}

function tableRule<T extends Json>(
  effect: 'mapValues' | 'mapKeys',
  readCell: (cell: Json) => T,
  apply: (table: readonly (readonly [T, T])[]) => Transform,
): RuleDefinition {
  return {
    parameters: ['path?', 'table'],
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
      if (isObject(args.at(-1)) && looksTyped) requireThat(inner, 'source', { holdsText: true });
      const transforms = { forward: apply(table), backward: apply(inverse) };
      return under(path, record(inner, { effect, table: rows }, summary, transforms));
    },
  };
}

function valueStep(parameters: readonly string[], makeValueStep: ValueRule['makeValueStep']): RuleDefinition {
  return { parameters, makeValueStep };
}
