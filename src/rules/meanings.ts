import { stringifyJson } from '../values/json.js';
import { EACH_ITEM, formatPath, type Path } from '../values/path.js';
import { isObject, type Json } from '../values/value.js';
import { mistake, readJson, readPath, readSplitOptions, readTable, readText, readTextOptions } from './arguments.js';
import * as reshapes from './reshapes.js';
import { bothWays, claimText, descend, record, reversed, type Site } from './site.js';
import type { Transform, TwoWay } from './step.js';
import { drop, filling, inSequence, keep, moving, renaming, replacing, under } from './transforms.js';

/** Builds the steps that a rule holds. */
export type BuildSteps = (steps: readonly unknown[], site: Site) => TwoWay;

export interface Meaning {
  /** `name?` is optional, and `...name` takes the rest. */
  readonly parameters: readonly string[];
  /** A value step gives its scope another shape. */
  readonly reshapes?: true;
  build(args: readonly unknown[], site: Site, buildSteps: BuildSteps): TwoWay;
}

/** What each rule does, in both directions. */
export const meanings: Readonly<Record<string, Meaning>> = {
  move: {
    parameters: ['from', 'to', '...steps'],
    build([fromText, toText, ...steps], site, buildSteps) {
      const [from, to] = [readPath(fromText), readPath(toText)];
      const [common, source, target] = fork(from, to);
      const inner = descend(site, from, to, 'source', 'target');
      // The move is listed before its steps, which are only built further down.
      const moves = record(inner, 'moved', {
        forward: moving(source, target, (value, context) => onTheWay.forward(value, context)),
        backward: moving(target, source, (value, context) => onTheWay.backward(value, context)),
      });
      const onTheWay = buildSteps(steps, inner);
      return below(common, moves);
    },
  },
  at: {
    parameters: ['path', '...steps'],
    build: ([paths, ...steps], site, buildSteps) =>
      forEach([paths].flat(), (path) => below(path, buildSteps(steps, descend(site, path, path, 'either')))),
  },
  added: {
    parameters: ['path', '...paths'],
    build: (paths, site) => flip(dropping(paths, reversed(site))),
  },
  removed: { parameters: ['path', '...paths'], build: dropping },
  mapValues: tableRule('values', (cell) => cell, replacing),
  renameKeys: tableRule('keys', (cell) => readText(cell, 'key'), renaming),
  fill: {
    parameters: ['path', 'value'],
    build([text, given], site) {
      const [path, value] = [readPath(text), readJson(given)];
      const name = path.at(-1);
      if (typeof name !== 'string') mistake('fill sets one field, so its path must end in a name');
      const fills = { forward: filling(name, value), backward: keep };
      const effect = `${stringifyJson(value)} if missing`;
      return below(path.slice(0, -1), record(descend(site, path, path, 'target'), effect, fills));
    },
  },
  oneWay: {
    parameters: ['...steps'],
    build(steps, site, buildSteps) {
      const { forward } = buildSteps(steps, { ...site, runs: { ...site.runs, backward: false } });
      return { forward, backward: keep };
    },
  },
  reverse: {
    parameters: ['...steps'],
    build: (steps, site, buildSteps) => flip(buildSteps(steps, reversed(site))),
  },
  tolerate: {
    parameters: ['...paths'],
    build(paths, site) {
      const excuse = (where: Site): TwoWay => record(where, 'may break constraints', NOTHING);
      return paths.length ? forEach(paths, (path) => excuse(descend(site, path, path, 'either'))) : excuse(site);
    },
  },
  identify: {
    parameters: ['path', 'field', '...fields'],
    build([text, ...fields], site) {
      const path = readPath(text);
      const keys = fields.map(readFieldOfItem);
      const list = descend(site, path, path, 'either');
      for (const key of keys) descend(list, [EACH_ITEM, ...key], [EACH_ITEM, ...key], 'either');
      const isRepeated = site.findings.rules.some(
        ({ rule, from = [] }) => rule === 'identify' && formatPath(from) === formatPath(list.source.path),
      );
      if (isRepeated) mistake('another identify names the same list', 'put all its fields in one');
      return record(list, `items known by ${keys.map(formatPath).join(', ')}`, NOTHING, 'either', { keys });
    },
  },

  wrap: valueStep(['key'], (key) => reshapes.wrapping(readText(key, 'key'))),
  list: valueStep([], () => reshapes.listing),
  entries: valueStep(['key'], (key) => reshapes.keying(readText(key, 'key'))),
  split: valueStep(['separator', 'options?'], (text, options) => {
    const [separator, { fields, blank }] = [readText(text, 'separator'), readSplitOptions(options)];
    return fields ? reshapes.splittingInto(fields, separator, blank) : reshapes.splitting(separator, blank);
  }),
  duration: valueStep(['unit'], (unit) =>
    unit === 's' || unit === 'ms' ? reshapes.timing(unit) : mistake('the unit must be s or ms'),
  ),
  jsonText: valueStep(['options?'], (options) => reshapes.embeddingJson(readTextOptions(options))),
  yamlText: valueStep(['options?'], (options) => reshapes.embeddingYaml(readTextOptions(options))),
};

export function meaningOf(rule: unknown): Meaning | undefined {
  return typeof rule === 'string' && Object.hasOwn(meanings, rule) ? meanings[rule] : undefined;
}

export const NOTHING: TwoWay = { forward: keep, backward: keep };

/** In order going forward, in reverse going backward. */
export function chain(steps: readonly TwoWay[]): TwoWay {
  return bothWays((way) => inSequence((way === 'forward' ? steps : steps.toReversed()).map((step) => step[way])));
}

/** `null` is carried over as it is. */
export function sparingNull(transforms: TwoWay): TwoWay {
  return bothWays((way) => {
    const transform = transforms[way];
    return transform === keep ? keep : (value, context) => (value === null ? null : transform(value, context));
  });
}

function flip({ forward, backward }: TwoWay): TwoWay {
  return { forward: backward, backward: forward };
}

function below(path: Path, transforms: TwoWay): TwoWay {
  return bothWays((way) => under(path, transforms[way]));
}

function forEach(paths: readonly unknown[], build: (path: Path) => TwoWay): TwoWay {
  if (!paths.length) mistake('the list of paths is empty');
  return chain(paths.map(readPath).map(build));
}

/** Cuts a move's paths into what they share, and the names that follow in each. */
function fork(from: Path, to: Path): [Path, string[], string[]] {
  const shared = from.findIndex((segment, index) => segment !== to[index]);
  if (shared < 0 && from.length === to.length)
    mistake('from and to are the same', 'to change a value in place, use at');
  if (shared < 0 || shared === to.length) {
    const help = shared < 0 ? 'at(from, wrap(key))' : 'at(to, reverse(wrap(key)))';
    mistake('one path of a move cannot lie inside the other', `use ${help}`);
  }
  const names = (path: Path): string[] => {
    const rest = path.slice(shared);
    if (rest.every((segment) => typeof segment === 'string')) return rest;
    return mistake(
      `${formatPath(path)} has [] or * after the two paths part`,
      'move the whole list or map and give the move steps for its contents, or use a pair on the common parent',
    );
  };
  return [from.slice(0, shared), names(from), names(to)];
}

function readFieldOfItem(text: unknown): readonly string[] {
  const path = readPath(text);
  if (path.every((segment) => typeof segment === 'string')) return path;
  return mistake(`${formatPath(path)} has [] or *`, 'name a field of each item, as in host or ref.name');
}

function dropping(paths: readonly unknown[], site: Site): TwoWay {
  const [effect, drops] = [site.reversed ? 'added' : 'removed', { forward: drop, backward: keep }];
  return forEach(paths, (path) => below(path, record(descend(site, path, path, 'source'), effect, drops, 'source')));
}

function tableRule<T extends Json>(
  noun: string,
  readCell: (cell: Json) => T,
  apply: (table: readonly (readonly [T, T])[]) => Transform,
): Meaning {
  return {
    parameters: ['path?', 'table'],
    build(args, site) {
      const path = args.length > 1 ? readPath(args[0]) : [];
      const table = readTable(args.at(-1), site.runs.backward).map(([a, b]) => [readCell(a), readCell(b)] as const);
      const inverse = table.map(([from, to]) => [to, from] as const);
      const rows = site.reversed ? inverse : table;
      const effect = `${noun} ${rows.map((row) => row.map(stringifyJson).join(' -> ')).join(', ')}`;
      const inner = path.length ? descend(site, path, path, 'either') : needField(site);
      if (isObject(args.at(-1)) && table.every(([key]) => /^(true|false|-?[\d.]+)$/.test(key as string)))
        claimText(inner);
      const transforms = { forward: apply(table), backward: apply(inverse) };
      return below(path, record(inner, effect, transforms, 'either', { table: rows }));
    },
  };
}

function valueStep(parameters: readonly string[], make: (...args: unknown[]) => reshapes.Reshape): Meaning {
  return {
    parameters,
    reshapes: true,
    build(args, site) {
      const reshape = make(...args);
      const forms = site.reversed ? reshape.forms.toReversed() : reshape.forms;
      return record(needField(site), `from ${forms.join(' to ')}`, sparingNull(reshape), 'either', {
        keys: reshape.keys,
      });
    },
  };
}

function needField(site: Site): Site {
  return site.source.path.length ? site : mistake(`${site.rule} needs a field to act on`, 'put it inside at or move');
}
