import { parseDuration, SECOND, UNITS } from '../../text/duration.js';
import { ipFamily, isCidr, isEmail, isMac, parseRequestUri, sloppyIpFamily } from './addresses.js';
import { re2 } from '../patterns.js';

type Format = (text: string) => boolean;

const matching =
  (pattern: RegExp): Format =>
  (text) =>
    pattern.test(text);

const uuid = (version = '[\\da-f]', variant = '[\\da-f]'): Format =>
  matching(new RegExp(`^[\\da-f]{8}-?[\\da-f]{4}-?${version}[\\da-f]{3}-?${variant}[\\da-f]{3}-?[\\da-f]{12}$`, 'i'));

const CHANNEL = String.raw`\s*(?:[1-9]?\d|1\d\d|2[0-4]\d|25[0-5])\s*`;

/** The formats that the apiserver enforces, by their names without dashes. It ignores all others, `int32` included. */
export const FORMATS: Readonly<Record<string, Format>> = {
  bsonobjectid: matching(/^[\da-f]{24}$/i),
  byte: (text) => text.length % 4 === 0 && /^[a-z\d+/]+={0,2}$/i.test(text),
  cidr: isCidr,
  creditcard: isCreditCard,
  date: isDate,
  datetime: isDateTime,
  duration: (text) => parseLooseDuration(text) !== undefined,
  email: isEmail,
  hexcolor: matching(/^#?(?:[\da-f]{3}){1,2}$/i),
  hostname: isHostname,
  ipv4: (text) => text.includes('.') && sloppyIpFamily(text) > 0,
  ipv6: (text) => ipFamily(text) === 6,
  isbn: (text) => isIsbn10(text) || isIsbn13(text),
  isbn10: isIsbn10,
  isbn13: isIsbn13,
  mac: isMac,
  password: () => true,
  rgbcolor: (text) => re2(String.raw`^rgb\(${CHANNEL},${CHANNEL},${CHANNEL}\)$`).test(text),
  ssn: matching(/^\d{3}[- ]\d\d[- ]\d{4}$/),
  uri: (text) => parseRequestUri(text) !== undefined,
  uuid: uuid(),
  uuid3: uuid('3'),
  uuid4: uuid('4', '[89ab]'),
  uuid5: uuid('5', '[89ab]'),
};

/** A schema's `format` as a key of `FORMATS`, if it is enforced. */
export function enforcedFormat(format: string | undefined): string | undefined {
  const name = format?.replaceAll('-', '');
  return name && Object.hasOwn(FORMATS, name) ? name : undefined;
}

function isDate(text: string): boolean {
  const time = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : NaN;
  return !Number.isNaN(time) && new Date(time).getUTCDate() === Number(text.slice(8));
}

/** Looser than RFC 3339: any character may stand for the decimal point, and whatever follows a second T is ignored. */
function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t');
  return isDate(date) && /^(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:[^\n]\d+)?(?:z|[+-]\d\d:\d\d)$/u.test(time);
}

const NANOSECONDS: Readonly<Record<string, bigint>> = { ...UNITS, d: 86_400n * SECOND, w: 604_800n * SECOND };

const UNIT_WORDS = Object.entries({
  ns: /^(ns$|nano)/i,
  us: /^([uµ]s$|micro)/i,
  ms: /^(ms$|milli)/i,
  s: /^(s$|sec)/i,
  m: /^(m$|min)/i,
  h: /^(hr?$|hour)/i,
  d: /^(d$|day)/i,
  w: /^(wk?$|week)/i,
});

/** `format: duration` takes Go's durations, and any text with a count and a unit in it, such as "about 3 days". */
export function parseLooseDuration(text: string): bigint | undefined {
  let total = parseDuration(text);
  if (total !== undefined) return total;
  for (const [, count, word] of text.matchAll(/(?<!\d)(\d+)[\t\n\f\r ]*([a-zA-Zµ]+)/g)) {
    if (BigInt(count!) >= 2n ** 63n) return undefined;
    const [unit] = UNIT_WORDS.find(([, spelling]) => spelling.test(word!)) ?? [];
    if (unit) total = BigInt.asIntN(64, (total ?? 0n) + BigInt(count!) * NANOSECONDS[unit]!);
  }
  return total;
}

/** A name without dots may have one dash, as its second character. */
function isHostname(text: string): boolean {
  const labels = text.split('.');
  if (Buffer.byteLength(text) > 255 || labels.some((label) => Buffer.byteLength(label) > 63)) return false;
  if (labels.length === 1) return /^[\d\p{S}\p{L}]-?[\d\p{S}\p{L}]*$/u.test(text);
  return /^\p{L}{2,}$/u.test(labels.pop()!) && labels.every(matching(/^(?!-)[-\d\p{S}\p{L}]+(?<!-)$/u));
}

function checksum(digits: string, weigh: (digit: number, index: number) => number): number {
  return digits.split('').reduce((sum, digit, index) => sum + weigh(digit === 'X' ? 10 : Number(digit), index), 0);
}

function isIsbn10(text: string): boolean {
  const digits = text.replace(/[-\t\n\f\r ]/g, '');
  return /^\d{9}[\dX]$/.test(digits) && checksum(digits, (digit, index) => digit * (index + 1)) % 11 === 0;
}

function isIsbn13(text: string): boolean {
  const digits = text.replace(/[-\t\n\f\r ]/g, '');
  return /^\d{13}$/.test(digits) && checksum(digits, (digit, index) => digit * (index % 2 ? 3 : 1)) % 10 === 0;
}

const CARD =
  /^(?:4\d{12}(?:\d{3})?|5[1-5]\d{14}|6(?:011|5\d\d)\d{12}|3[47]\d{13}|3(?:0[0-5]|[68]\d)\d{11}|(?:2131|1800|35\d{3})\d{11})$/;

function isCreditCard(text: string): boolean {
  const digits = text.replace(/\D/g, '');
  const luhn = (digit: number, index: number): number =>
    (digits.length - index) % 2 ? digit : digit * 2 - (digit > 4 ? 9 : 0);
  return CARD.test(digits) && checksum(digits, luhn) % 10 === 0;
}
