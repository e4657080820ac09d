import { conform } from '../schema/conform.js';
import type { Shape } from '../schema/shape.js';
import { formatField } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';

/** A body as a hop finds it. */
export interface Inspection {
  /** The body, with an empty object or list where apply left `null` in place of one. */
  readonly source: JsonObject;
  /** Its fields that the schema lacks. */
  readonly unknownFields: readonly string[];
  /** The canonical text of its values that have the wrong type. */
  readonly mistyped: ReadonlySet<string>;
}

/** The apiserver converts objects before it has validated them, and its schema may be newer than ours. */
export function inspect(body: JsonObject, shape: Shape): Inspection {
  const unknownFields: string[] = [];
  const mistyped = new Set<string>();
  const source = conform(body, shape, {
    nullIsEmpty: true,
    keepUnknown(path) {
      unknownFields.push(formatField(path));
      return true;
    },
    keepMistyped(value) {
      mistyped.add(canonicalJson(value));
      return true;
    },
  });
  return { source: source as JsonObject, unknownFields, mistyped };
}
