import type { JSONSchemaProps } from '../../schema/crd.js';

const LEAST = ['minimum', 'minLength', 'minItems'] as const;
const MOST = ['maximum', 'maxLength', 'maxItems'] as const;

/** The keywords by which `strict` refuses values that `loose` allows. Two patterns cannot be compared. */
export function tighterBounds(loose: JSONSchemaProps, strict: JSONSchemaProps): string[] {
  // An enum's values are few enough to be compared one by one.
  if (loose.enum) return [];
  const lowest = (key: string): number => (key === 'minimum' ? -Infinity : 0);
  const bounds = [
    ...LEAST.filter((key) => (strict[key] ?? lowest(key)) > (loose[key] ?? lowest(key))),
    ...MOST.filter((key) => (strict[key] ?? Infinity) < (loose[key] ?? Infinity)),
  ];
  return [
    ...bounds.map((key) => `${key} ${strict[key]}`),
    ...(strict.enum ? ['an enum'] : []),
    ...(strict.pattern && !loose.pattern ? ['a pattern'] : []),
  ];
}
