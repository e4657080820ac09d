/** Kubernetes' functions for quantities, semantic versions and named formats. */
import { FORMATS } from '../formats/formats.js';
import { asPrefix, isDns1035Label, isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from '../names.js';
import { Unsupported } from './cost.js';
import { fail, NONE, optional, sign, Tagged, type Library } from './values.js';

interface Quantity {
  /** In billionths. */
  readonly identity: bigint;
  /** Whether Go holds it as a plain int64, which depends on its spelling: `1` is, `1000m` is not. */
  readonly whole: boolean;
}

const UNIT = 1_000_000_000n;
const MAX_INT64 = 2n ** 63n - 1n;

export function parseQuantity(text: string): Quantity | undefined {
  const match = /^([-+]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d+))?$/.exec(text);
  if (!match || !text) return undefined;
  const [, minus, integer = '', fraction = '', binary, decimal = ' ', exponent] = match;
  const power = Number(exponent ?? ('num kMGTPE'.indexOf(decimal) - 3) * 3) - fraction.length;
  if (Math.abs(power) > 1000) throw new Unsupported('the quantity is too large or too small');
  const shift = binary ? 10 * ('KMGTPE'.indexOf(binary) + 1) : 0;
  const scaled = (BigInt(integer + fraction) << BigInt(shift)) * UNIT * 10n ** BigInt(Math.max(power, 0));
  const divisor = 10n ** BigInt(Math.max(-power, 0));
  let billionths = (scaled + divisor - 1n) / divisor;
  if (binary && billionths > MAX_INT64 * UNIT) billionths = MAX_INT64 * UNIT;
  const digits = Math.max(integer.replace(/^0+/, '').length, 1) + fraction.length;
  const whole = power >= 0 && digits <= (binary ? 14 - shift * 0.3 : 18);
  return { identity: minus === '-' ? -billionths : billionths, whole };
}

const isInteger = ({ identity, whole }: Quantity): boolean =>
  whole && BigInt.asIntN(64, identity / UNIT) === identity / UNIT;

function sum(factor: bigint): (a: Quantity, b: Quantity | bigint) => Tagged {
  return (a, b) => {
    const other = typeof b === 'bigint' ? { identity: b * UNIT, whole: true } : b;
    return new Tagged('quantity', { identity: a.identity + factor * other.identity, whole: a.whole && other.whole });
  };
}

interface Semver {
  readonly numbers: readonly bigint[];
  readonly prerelease: readonly (bigint | string)[];
  readonly identity: string;
}

function parseSemver(given: string, normalize = false): Semver | undefined {
  let text = given;
  if (normalize) {
    const [major = '', minor = '0', patch = '0', ...rest] = given.replace(/^v/, '').split('.');
    text = [...[major, minor, patch].map((part) => part.replace(/^0+(?=\d)/, '')), ...rest].join('.');
  }
  const [, core, pre, build] = /^(\d+\.\d+\.\d+)(?:-([-a-z\d.]+))?(?:\+([-a-z\d.]+))?$/i.exec(text) ?? [];
  const [numbers = [], prerelease = [], tags = []] = [core, pre, build].map((part) => part?.split('.'));
  if (!core || tags.includes('') || [...numbers, ...prerelease].some((part) => /^(0\d+)?$/.test(part)))
    return undefined;
  return {
    numbers: numbers.map(BigInt),
    prerelease: prerelease.map((part) => (/^\d+$/.test(part) ? BigInt(part) : part)),
    identity: `${core}-${pre ?? ''}`,
  };
}

function compareSemvers(a: Semver, b: Semver): number {
  // A release comes after its prereleases, and a number before a word.
  const [x = [], y = []] = [a, b].map(({ numbers, prerelease }) => [
    ...numbers,
    prerelease.length ? 0n : 1n,
    ...prerelease,
  ]);
  const orders = x.slice(0, y.length).map((part, index) => sign(typeof part, typeof y[index]) || sign(part, y[index]));
  return orders.find(Boolean) ?? sign(x.length, y.length);
}

const semver = (text: string, normalize?: boolean): Tagged =>
  new Tagged('semver', parseSemver(text, normalize) ?? fail('not a semantic version'));
const isSemver = (text: string, normalize?: boolean): boolean => parseSemver(text, normalize) !== undefined;

function ordering<T>(type: string, compare: (a: T, b: T) => number): Library {
  return {
    [`${type}.compareTo(${type})`]: (a: T, b: T) => BigInt(compare(a, b)),
    [`${type}.isLessThan(${type})`]: (a: T, b: T) => compare(a, b) < 0,
    [`${type}.isGreaterThan(${type})`]: (a: T, b: T) => compare(a, b) > 0,
  };
}

const NAMED_FORMATS = new Map<string, (text: string) => boolean>([
  ['dns1123Label', isDnsLabel],
  ['dns1123Subdomain', isDnsSubdomain],
  ['dns1035Label', isDns1035Label],
  ['dns1123LabelPrefix', (text) => isDnsLabel(asPrefix(text))],
  ['dns1123SubdomainPrefix', (text) => isDnsSubdomain(asPrefix(text))],
  ['dns1035LabelPrefix', (text) => isDns1035Label(asPrefix(text))],
  ['qualifiedName', isQualifiedName],
  ['labelValue', isLabelValue],
  ...['uri', 'uuid', 'byte', 'date', 'datetime'].map((name) => [name, FORMATS[name]!] as const),
]);

export const kubernetes: Library = {
  'quantity(string)': (text: string) => new Tagged('quantity', parseQuantity(text) ?? fail('not a quantity')),
  'isQuantity(string)': (text: string) => parseQuantity(text) !== undefined,
  'sign(quantity)': ({ identity }: Quantity) => BigInt(sign(identity, 0n)),
  'quantity.isInteger()': isInteger,
  'quantity.asInteger()': (amount: Quantity) =>
    isInteger(amount) ? amount.identity / UNIT : fail('the quantity is not an integer'),
  'quantity.asApproximateFloat()': ({ identity }: Quantity) => Number(`${identity}e-9`),
  'quantity.add(quantity)': sum(1n),
  'quantity.add(int)': sum(1n),
  'quantity.sub(quantity)': sum(-1n),
  'quantity.sub(int)': sum(-1n),
  ...ordering('quantity', (a: Quantity, b: Quantity) => sign(a.identity, b.identity)),

  'semver(string)': semver,
  'semver(string,bool)': semver,
  'isSemver(string)': isSemver,
  'isSemver(string,bool)': isSemver,
  'semver.major()': ({ numbers }: Semver) => numbers[0]!,
  'semver.minor()': ({ numbers }: Semver) => numbers[1]!,
  'semver.patch()': ({ numbers }: Semver) => numbers[2]!,
  ...ordering('semver', compareSemvers),

  ...Object.fromEntries(
    [...NAMED_FORMATS.keys()].map((name) => [`format.${name}()`, () => new Tagged('format', name)]),
  ),
  'format.named(string)': (name: string) => (NAMED_FORMATS.has(name) ? optional(new Tagged('format', name)) : NONE),
  'format.validate(string)': (name: string, text: string) =>
    NAMED_FORMATS.get(name)!(text) ? NONE : optional([`must be a valid ${name}`]),
};
