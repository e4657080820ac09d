import fc from 'fast-check';
import { enforcedFormat } from '../../schema/formats/formats.js';
import { suitsNewFormat } from '../../schema/formats/newest.js';
import { fits, type Shape } from '../../schema/shape.js';
import { findNewViolations } from '../../schema/validate.js';
import { narrowInteger, type Json } from '../../json/value.js';
import type { SeededRandom } from './random.js';

const ORDINARY = ['a', 'web', 'Blue', 'two words', ' padded ', 'a,b', 'a:b', 'a=b', 'example.com/v1', '*', '7', '007', 'true', '50%', '100Mi', '90s', '1h30m', '1500ms', '0 3 * * *', '{"a":1}', 'a: 1\nb: 2\n', 'https://example.com/a?b=c']; // prettier-ignore
const AWKWARD = ['', '', '', 'żółć', '日本語', 'a😀'];
const UUIDS = ['3', '4', '5'].map((version) => `123e4567-e89b-${version}2d3-a456-426614174000`);

/** Text in each format that the apiserver enforces. What does not suit a field is filtered out. */
const FORMATTED = ['2030-01-02T03:04:05Z', '1999-12-31T23:59:59.123456789+05:30', '2030-01-02', 'YQ==', '/+8A', '10.0.0.0/8', '10.0.0.1', '2001:db8::1', 'a@example.com', 'example.com', '00:00:5e:00:53:01', '#ff8800', 'rgb(1,2,3)', '507f1f77bcf86cd799439011', '4111111111111111', '0306406152', '9780306406157', '000-12-3456', ...UUIDS]; // prettier-ignore

/** Values that a scalar field allows: its limits, what tends to break converters, and random ones. */
export function scalarsOf(shape: Shape, random: SeededRandom): Json[] {
  const { type, keywords } = shape;
  const candidates = keywords.enum ?? [
    ...(type === 'boolean' ? [true, false] : []),
    ...(type === 'string' || type === 'int-or-string' ? texts(shape, random) : []),
    ...(type === 'integer' || type === 'number' || type === 'int-or-string' ? numbers(shape, random) : []),
    ...[keywords.default ?? []].flat(),
  ];
  return candidates.filter((value) => allows(shape, value) && suitsNewFormat(value, shape));
}

export function allows(shape: Shape, value: Json): boolean {
  return fits(value, shape) && findNewViolations(value, shape, undefined, undefined).length === 0;
}

/** What to show in place of a value that is not at fault. */
export function plainest(value: Json, shape: Shape | undefined): Json {
  if (typeof value === 'number' || typeof value === 'bigint') return 1;
  if (typeof value !== 'string') return value;
  return (shape && [...ORDINARY, ...FORMATTED].find((text) => allows(shape, text))) ?? 'a';
}

/** The quoted words in source code. A value that code mentions is one that it treats specially. */
export function literalsIn(code: string): string[] {
  return [...code.matchAll(/(['"])([^'"\\\n]{1,60})\1/g)].map((match) => match[2]!);
}

function texts({ keywords }: Shape, random: SeededRandom): string[] {
  const { pattern, format, minLength = 0, maxLength } = keywords;
  const rules = keywords['x-kubernetes-validations'] ?? [];
  const mentioned = rules.flatMap(({ rule }) => literalsIn(rule));
  const patterns = [pattern ?? [], mentioned.filter((word) => word.startsWith('^'))].flat();
  const all = [
    ...ORDINARY,
    ...AWKWARD,
    ...mentioned,
    ...(enforcedFormat(format) || rules.length ? FORMATTED : []),
    ...random.sample(fc.string(), 3),
    ...patterns.flatMap((each) => matching(each, random)),
    ...(maxLength !== undefined && maxLength <= 1024 ? ['x'.repeat(maxLength)] : []),
  ];
  return minLength > 1 ? [...all, ...all.map((text) => text.padEnd(minLength, text.at(-1)))] : all;
}

/** Making an arbitrary for a pattern can take a second, and a CRD uses the same few patterns many times. */
const arbitraries = new Map<string, fc.Arbitrary<string>[]>();

function matching(pattern: string, random: SeededRandom): string[] {
  if (!arbitraries.has(pattern)) arbitraries.set(pattern, arbitrariesFor(pattern));
  return arbitraries.get(pattern)!.flatMap((arbitrary) => random.sample(arbitrary, 12));
}

function arbitrariesFor(pattern: string): fc.Arbitrary<string>[] {
  try {
    const expression = new RegExp(
      pattern
        .replace(/\(\?[ims]+\)/g, '')
        .replaceAll('(?P<', '(?<')
        .replace(/\\z$/, '$'),
    );
    return (['xsmall', 'small'] as const).map((size) => fc.stringMatching(expression, { size }));
  } catch {
    return []; // Go's syntax is not all JavaScript's. A field that gets no value is reported as untested.
  }
}

function numbers({ type, keywords }: Shape, random: SeededRandom): Json[] {
  const { format, minimum, maximum, multipleOf = 1 } = keywords;
  const isNarrow = format === 'int32' || type === 'int-or-string';
  const limits = isNarrow ? [2n ** 31n - 1n, -(2n ** 31n)] : [2n ** 63n - 1n, -(2n ** 63n), 2n ** 53n + 1n];
  const bounds = [minimum ?? [], maximum ?? []].flat();
  const small = [0, 0, 1, 2, 3, -1, 60, 1500, ...random.sample(fc.nat(100_000), 3)];
  return [
    ...small.map((count) => count * Number(multipleOf)),
    ...bounds.flatMap((bound): Json[] => (typeof bound === 'bigint' ? [bound] : [bound, bound + 1, bound - 1])),
    ...(type === 'number'
      ? [0.5, -1.25, 0.1, (Number(minimum ?? 0) + Number(maximum ?? 0)) / 2]
      : limits.map(narrowInteger)),
  ];
}
