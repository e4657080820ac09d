// Finds what an object of one version can break in the parents that the moves give it in the other.
import { startsWith } from '../../json/field.js';
import { formatPath } from '../../json/path.js';
import type { JSONSchemaProps } from '../../schema/crd.js';
import { draftTighter } from './constraints.js';
import type { DraftStep } from './draft-step.js';
import { pathKeyOf, prefixesOf } from './fields.js';

type Path = readonly string[];

/** If the source has a value at `from`, the target gets one at `to`. */
export interface Link {
  readonly from: Path;
  readonly to: Path;
  /** It joins two objects whose fields have links of their own. */
  readonly isParent?: boolean;
  /** The steps give nothing for some values. */
  readonly canVanish?: boolean;
}

/** A TODO for each required field that a converted object may lack, and each constraint of a parent that it may break. */
export function draftParentGaps(
  source: JSONSchemaProps,
  target: JSONSchemaProps,
  links: readonly Link[],
  version: string,
  direction: 'forward' | 'backward',
): DraftStep[] {
  const fill = direction === 'forward' ? 'fill' : 'fill inside reverse, before any move';
  const linksUnder = new Map<string, Link[]>();
  const parents = new Map<string, Path>();
  // A move deletes the parents that it empties.
  const emptied = new Set<string>();
  for (const link of links) {
    for (const path of prefixesOf(link.to)) {
      if (!linksUnder.has(pathKeyOf(path))) linksUnder.set(pathKeyOf(path), []);
      linksUnder.get(pathKeyOf(path))!.push(link);
      if (link.isParent || path.length < link.to.length) parents.set(pathKeyOf(path), path);
    }
    for (const path of prefixesOf(link.from)) if (!startsWith(link.to, path)) emptied.add(pathKeyOf(path));
  }
  const anchorOf = anchorsIn(source);

  return [...parents].flatMap(([key, path]) => {
    const strict = schemaAt(target, path)!;
    const causes = [...new Map(linksUnder.get(key)!.map(({ from }) => [pathKeyOf(anchorOf(from)), from])).values()];
    const isAlwaysGiven = (name: string): boolean => {
      const givers = linksUnder.get(pathKeyOf([...path, name])) ?? [];
      const sure = givers.filter(
        ({ from, isParent, canVanish }) => !canVanish && !(isParent && emptied.has(pathKeyOf(from))),
      );
      const anchors = new Set(sure.map(({ from }) => pathKeyOf(anchorOf(from))));
      return causes.every((cause) => prefixesOf(cause).some((prefix) => anchors.has(pathKeyOf(prefix))));
    };
    const lacking = (strict.required ?? []).filter(
      (name) => strict.properties?.[name]?.default === undefined && !isAlwaysGiven(name),
    );
    const field = formatPath(path);
    return [
      ...lacking.map((name) => ({
        field: formatPath([...path, name]),
        note: `only ${version} requires it. Use ${fill}, or tolerate`,
      })),
      ...draftTighter(guaranteesOf(schemaAt(source, path), strict), strict, version).map((gap) => ({ ...gap, field })),
    ];
  });
}

/** The constraints that a parent is sure to keep. One that only moves make has at least one field. */
function guaranteesOf(before: JSONSchemaProps | undefined, after: JSONSchemaProps): JSONSchemaProps {
  if (!before) return { minProperties: 1 };
  const keepsFields = Object.keys(before.properties ?? {}).every((name) => after.properties?.[name]);
  return keepsFields ? before : { ...before, minProperties: 0 };
}

function schemaAt(root: JSONSchemaProps, path: Path): JSONSchemaProps | undefined {
  return path.reduce<JSONSchemaProps | undefined>((schema, name) => schema?.properties?.[name], root);
}

/** A field's anchor is the nearest optional one of itself and its parents. The field is there whenever that is. */
function anchorsIn(root: JSONSchemaProps): (path: Path) => Path {
  const isOptional = (path: Path): boolean =>
    schemaAt(root, path)?.default === undefined && !schemaAt(root, path.slice(0, -1))?.required?.includes(path.at(-1)!);
  return (path) => prefixesOf(path).findLast((prefix) => prefix.length > 0 && isOptional(prefix)) ?? [];
}
