import { ANY, METADATA, type Shape } from '../schema/shape.js';

export interface Version {
  readonly name: string;
  readonly apiVersion: string;
  /** The shape of a body: see body.ts. */
  readonly shape: Shape;
  /** Only an edge names it: the CRD has not gained it yet, or has retired it. */
  readonly isWaypoint: boolean;
}

/** A version of the CRD or, if the CRD has none of that name, a waypoint. */
export function versionOf(group: string, name: string, shapes: ReadonlyMap<string, Shape>): Version {
  const root = shapes.get(name) ?? loosen([...shapes.values()]);
  const own = [...root.fields].filter(([key]) => key !== 'apiVersion' && key !== 'kind');
  const fields = new Map([...own, ['metadata', METADATA]]);
  return {
    name,
    apiVersion: `${group}/${name}`,
    shape: { ...root, type: 'object', embedded: false, fields },
    isWaypoint: !shapes.has(name),
  };
}

/**
 * A shape that allows anything, and tells list items apart wherever these do. Without that, a waypoint would save a
 * whole list in one entry, and server-side apply could no longer delete from its items.
 */
function loosen(shapes: readonly Shape[]): Shape {
  const below = (childOf: (shape: Shape) => Shape | undefined): Shape | undefined => {
    const children = new Set(shapes.flatMap((shape) => childOf(shape) ?? []));
    return children.size ? loosen([...children]) : undefined;
  };
  const keys = new Set(shapes.flatMap((shape) => [...shape.fields.keys()]));
  const listType = shapes.find((shape) => shape.type === 'array' && !shape.atomic);
  return {
    ...ANY,
    fields: new Map([...keys].map((key) => [key, below((shape) => shape.fields.get(key))!])),
    values: below((shape) => shape.values),
    items: below((shape) => shape.items),
    listKeys: listType?.listKeys,
    keywords: listType && !listType.listKeys ? { 'x-kubernetes-list-type': 'set' } : {},
  };
}
