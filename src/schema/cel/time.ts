/** Durations and timestamps, both in nanoseconds. */
import { parseDuration, SECOND } from '../../text/duration.js';
import { FORMATS } from '../formats/formats.js';
import { fail, int, Tagged, type Library } from './values.js';

const YEAR_1 = -62_135_596_800n * SECOND;
const YEAR_10000 = 253_402_300_800n * SECOND;

export const durationOf = (nanoseconds: bigint): Tagged => new Tagged('duration', int(nanoseconds));

function timestamp(nanoseconds: bigint): Tagged {
  return new Tagged(
    'timestamp',
    nanoseconds >= YEAR_1 && nanoseconds < YEAR_10000 ? nanoseconds : fail('timestamp overflow'),
  );
}

export function parseTimestamp(text: string): Tagged | undefined {
  const [, day = '', time, fraction = '', zone] =
    /^(.{10})T((?:[01]\d|2[0-3]):\d\d:\d\d)(?:[.,](\d+))?(Z|[-+]\d\d:\d\d)$/.exec(text) ?? [];
  const milliseconds = Date.parse(`${day}T${time}${zone}`);
  if (!FORMATS.date!(day) || Number.isNaN(milliseconds)) return undefined;
  return new Tagged('timestamp', BigInt(milliseconds) * 1_000_000n + BigInt(fraction.padEnd(9, '0').slice(0, 9)));
}

const fractionOf = (time: bigint): bigint => ((time % SECOND) + SECOND) % SECOND;
const secondsOf = (time: bigint): bigint => (time - fractionOf(time)) / SECOND;

export function printTimestamp(time: bigint): string {
  const fraction = `.${String(fractionOf(time)).padStart(9, '0')}`.replace(/\.?0*$/, '');
  return new Date(Number(secondsOf(time)) * 1000).toISOString().replace('.000', fraction);
}

/** A date whose UTC fields show the time in the zone, which is a name or an offset. */
function clockIn(time: bigint, zone: string): Date {
  const utc = Number(secondsOf(time)) * 1000 + Number(fractionOf(time) / 1_000_000n);
  let offset = zone;
  try {
    if (!zone.includes(':'))
      offset = new Date(utc).toLocaleString('en', { timeZone: zone, timeZoneName: 'longOffset' }).split('GMT')[1]!;
  } catch {
    fail('unknown time zone');
  }
  const [hours = 0, minutes = 0] = offset.split(':').map((part) => Math.abs(Number(part)));
  if (Number.isNaN(hours + minutes)) fail('unknown time zone');
  return new Date(utc + (offset.startsWith('-') ? -1 : 1) * (hours * 60 + minutes) * 60_000);
}

const CLOCK_FIELDS: Readonly<Record<string, (date: Date) => number>> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => Math.round((date.getTime() - new Date(date).setUTCMonth(0, 1)) / 86_400_000),
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

export const time: Library = {
  'duration(string)': (text: string) => durationOf(parseDuration(text) ?? fail('not a duration')),
  'duration(duration)': durationOf,
  'timestamp(string)': (text: string) => timestamp((parseTimestamp(text) ?? fail('not a timestamp')).value as bigint),
  'timestamp(int)': (seconds: bigint) => timestamp(seconds * SECOND),
  'timestamp(timestamp)': timestamp,
  'int(timestamp)': secondsOf,
  'int(duration)': int,
  'string(timestamp)': printTimestamp,
  'string(duration)': (span: bigint) => `${Number(span) / 1e9}s`,
  '+(duration,duration)': (a: bigint, b: bigint) => durationOf(a + b),
  '-(duration,duration)': (a: bigint, b: bigint) => durationOf(a - b),
  '+(timestamp,duration)': (a: bigint, b: bigint) => timestamp(a + b),
  '+(duration,timestamp)': (a: bigint, b: bigint) => timestamp(a + b),
  '-(timestamp,duration)': (a: bigint, b: bigint) => timestamp(a - b),
  '-(timestamp,timestamp)': (a: bigint, b: bigint) => durationOf(a - b),
  'duration.getHours()': (span: bigint) => span / (3600n * SECOND),
  'duration.getMinutes()': (span: bigint) => span / (60n * SECOND),
  'duration.getSeconds()': (span: bigint) => span / SECOND,
  'duration.getMilliseconds()': (span: bigint) => span / 1_000_000n,
  ...Object.fromEntries(
    Object.entries(CLOCK_FIELDS).flatMap(([name, field]) => {
      const read = (at: bigint, zone = '00:00'): bigint => BigInt(field(clockIn(at, zone)));
      return [`timestamp.${name}()`, `timestamp.${name}(string)`].map((signature) => [signature, read]);
    }),
  ),
};
