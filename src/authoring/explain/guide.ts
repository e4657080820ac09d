// The upgrade guide that a CRD's users need, in Markdown.
import { formatPath, type PathPattern } from '../../json/path.js';
import { stringifyJson } from '../../json/text.js';
import { equal, type Json, type JsonObject } from '../../json/value.js';
import { stepOf } from '../../rules/compile.js';
import { oneLine } from '../../schema/cel/rules.js';
import type { JSONSchemaProps } from '../../schema/crd.js';
import { shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import { stringifyYaml } from '../../yaml/text.js';
import { valueAt } from '../../json/field.js';
import { makeExample } from '../example.js';
import type { InstrumentedConversion, Route } from '../instrumented.js';
import { ManifestConverter } from '../upgrade/converter.js';
import { FieldMap } from '../upgrade/fields/field-map.js';
import { withField } from '../upgrade/fields/paths.js';
import { fieldRowsOf, type FieldRow } from './field-rows.js';
import { followBack, followFields, type FollowedField } from './follow.js';
import { code, codeBlock, prose, table } from './markdown.js';

const CONSTRAINTS = ['enum', 'pattern', 'format', 'minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties', 'x-kubernetes-list-type'] as const; // prettier-ignore

export async function printGuide(instrumented: InstrumentedConversion, route: Route): Promise<string> {
  const { from, to } = route;
  const { crd } = instrumented.compiled;
  const hops = instrumented.compiled.routeOf(from.name, to.name)!;
  const rows = fieldRowsOf(instrumented, route, hops);
  const fields = followFields(to.shape, from.shape, (path) => followBack(path, hops));
  const schema = crd.spec.versions.find(({ name }) => name === to.name)?.schema?.openAPIV3Schema;
  const section = (title: string, intro: string, headings: string[], cells: string[][]): string[] =>
    cells.length ? [`## ${title}`, intro, table(headings, cells)] : [];

  const blocks = [
    `# ${prose(crd.spec.names.kind)}: from ${from.name} to ${to.name}`,
    `Change ${code('apiVersion')} from ${code(from.apiVersion)} to ${code(to.apiVersion)}.${rows.length ? '' : ' No field is renamed, added or removed.'}`,
    ...section(
      'Fields',
      'All other fields keep their place.',
      [from.name, to.name, 'Change'],
      rows.map((row) => cellsOf(row, schema)),
    ),
    ...section(
      'Defaults',
      'Where a manifest leaves one of these out, write the old default to keep its meaning.',
      [`Field in ${to.name}`, from.name, to.name],
      changedDefaults(instrumented, route, fields),
    ),
    ...section(
      'Validation',
      `${to.name} judges these fields differently.`,
      [`Field in ${to.name}`, from.name, to.name],
      changedConstraints(route, fields),
    ),
    ...(await exampleOf(instrumented, route, rows)),
  ];
  return blocks.join('\n\n');
}

function cellsOf({ from, to, changes }: FieldRow, schema: JSONSchemaProps | undefined): string[] {
  const cell = (path: PathPattern | undefined): string => (path ? spellPath(path) : '');
  const sentences = [verbOf(from, to), ...changes, from ? '' : summaryAt(schema, to!)];
  return [cell(from), cell(to), sentences.filter(Boolean).join(' ')];
}

function spellPath(path: PathPattern): string {
  return path.length ? code(formatPath(path)) : 'The object';
}

function verbOf(from: PathPattern | undefined, to: PathPattern | undefined): string {
  if (!from) return 'New.';
  if (!to) return 'Removed.';
  if (formatPath(from) === formatPath(to)) return '';
  return formatPath(from.slice(0, -1)) === formatPath(to.slice(0, -1)) ? 'Renamed.' : 'Moved.';
}

/** The first sentence of a field's description. */
function summaryAt(root: JSONSchemaProps | undefined, path: PathPattern): string {
  let schema = root;
  for (const segment of path) {
    const values = typeof schema?.additionalProperties === 'object' ? schema.additionalProperties : undefined;
    schema = typeof segment === 'string' ? schema?.properties?.[segment] : (schema?.items ?? values);
  }
  return prose(schema?.description?.trim().split(/(?<=\.)\s+(?=[A-Z])|\n\n/)[0] ?? '');
}

function changedDefaults(
  instrumented: InstrumentedConversion,
  { from, to }: Route,
  fields: readonly FollowedField[],
): string[][] {
  const map = new FieldMap(instrumented, from, to);
  const cell = (value: Json | undefined): string => (value === undefined ? 'none' : code(stringifyJson(value)));
  return fields.flatMap(({ path, shape, otherPath, other }) => {
    const old = other?.default;
    // The old default as the new version spells it.
    const converted = old === undefined ? undefined : map.convert(withField(from.blank, otherPath.map(stepOf), old));
    const meant = valueAt(converted, path.map(stepOf)) ?? old;
    return equal(meant, shape.default) ? [] : [[code(formatPath(path)), cell(meant), cell(shape.default)]];
  });
}

/** Users do not write the status. */
function changedConstraints({ from, to }: Route, fields: readonly FollowedField[]): string[][] {
  const old = new Set(fields.filter(({ other }) => other).map(({ path }) => formatPath(path)));
  return fields.flatMap(({ path, shape, otherPath, other }) => {
    if (path[0] === 'status') return [];
    const now = constraintsOf(shape, isRequired(to.shape, path));
    const before = other ? constraintsOf(other, isRequired(from.shape, otherPath)) : [];
    // Of a new field, only a demand for it concerns a manifest that is upgraded.
    const concerns = (each: string): boolean =>
      !!other || (each === 'required' && old.has(formatPath(path.slice(0, -1))));
    const gained = now.filter((each) => !before.includes(each) && concerns(each));
    const lost = before.filter((each) => !now.includes(each));
    return gained.length + lost.length
      ? [[code(formatPath(path)), lost.map(code).join(', '), gained.map(code).join(', ')]]
      : [];
  });
}

function isRequired(root: Shape, path: PathPattern): boolean {
  const required = shapeAt(root, path.slice(0, -1))?.keywords.required ?? [];
  return required.some((name) => name === path.at(-1)) && shapeAt(root, path)?.default === undefined;
}

function constraintsOf({ type, keywords }: Shape, isDemanded: boolean): string[] {
  return [
    `type: ${type}`,
    ...(isDemanded ? ['required'] : []),
    ...CONSTRAINTS.flatMap((key) => (keywords[key] === undefined ? [] : `${key}: ${stringifyJson(keywords[key])}`)),
    ...(keywords['x-kubernetes-validations'] ?? []).map(({ rule, message }) => `rule: ${oneLine(message ?? rule)}`),
  ];
}

async function exampleOf(
  { compiled }: InstrumentedConversion,
  { from, to }: Route,
  rows: readonly FieldRow[],
): Promise<string[]> {
  const converter = new ManifestConverter([compiled], { to: to.name });
  // One that plain `convert` takes, so that nothing in it is lost.
  const convert = (object: JsonObject): JsonObject | undefined => {
    const verdict = converter.convert(object);
    return verdict.problems.length ? undefined : verdict.object;
  };
  // Users do not write the status.
  const kept = rows.flatMap((row) => (row.from && row.to && row.from[0] !== 'status' ? [row.from] : []));
  const before = await makeExample(compiled, from, kept, (object) => convert(object) !== undefined);
  const after = before && convert(before);
  if (!after || equal(before, { ...after, apiVersion: from.apiVersion })) return [];
  return [
    '## Example',
    'Before:',
    codeBlock('yaml', stringifyYaml(before)),
    'After:',
    codeBlock('yaml', stringifyYaml(after)),
  ];
}
