// Durations as Go's time package reads and prints them, in nanoseconds.
const MICROSECOND = 1000n;
export const MILLISECOND = 1000n * MICROSECOND;
export const SECOND = 1000n * MILLISECOND;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;

export const UNITS: Readonly<Record<string, bigint>> = {
  ns: 1n,
  us: MICROSECOND,
  '\u00b5s': MICROSECOND,
  '\u03bcs': MICROSECOND,
  ms: MILLISECOND,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
};
// One number and its unit. It takes 19 digits on each side of the point: more would overflow, or be below a nanosecond.
const TERM = /(?=\.?\d)0*(\d{0,19})(?:\.(\d{0,19})\d*)?(ns|[u\u00b5\u03bcm]s|[smh])/gy;

export function fitsDuration(nanoseconds: bigint): boolean {
  return BigInt.asIntN(64, nanoseconds) === nanoseconds;
}

export function parseDuration(text: string): bigint | undefined {
  const terms = text.replace(/^[-+]/, '');
  if (terms === '0') return 0n;
  let total = 0n;
  let length = 0;
  for (const [term, whole, fraction = '', unit = ''] of terms.matchAll(TERM)) {
    total += (BigInt(`0${whole}${fraction}`) * (UNITS[unit] ?? 0n)) / 10n ** BigInt(fraction.length);
    length += term.length;
  }
  if (text.startsWith('-')) total = -total;
  return length > 0 && length === terms.length && fitsDuration(total) ? total : undefined;
}

/** Prints a whole number of milliseconds. */
export function formatDuration(nanoseconds: bigint): string {
  if (nanoseconds < 0n) return `-${formatDuration(-nanoseconds)}`;
  if (nanoseconds > 0n && nanoseconds < SECOND) return `${nanoseconds / MILLISECOND}ms`;
  const hours = nanoseconds >= HOUR ? `${nanoseconds / HOUR}h` : '';
  const minutes = nanoseconds >= MINUTE ? `${(nanoseconds % HOUR) / MINUTE}m` : '';
  return `${hours}${minutes}${Number((nanoseconds % MINUTE) / MILLISECOND) / 1000}s`;
}
