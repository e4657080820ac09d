/** Kubernetes' functions for URLs, IP addresses and CIDR ranges. */
import { unescape } from 'node:querystring';
import { ipFamily, parseRequestUri, type UrlParts } from '../formats/addresses.js';
import { fail, Tagged, type Library, type Value } from './values.js';

/** An address is a range whose prefix is all of it. */
interface Range {
  readonly bits: bigint;
  readonly width: 32n | 128n;
  readonly prefix: bigint;
  readonly identity: string;
}

const range = (bits: bigint, width: 32n | 128n, prefix: bigint = width): Range => ({
  bits,
  width,
  prefix,
  identity: `${bits}/${prefix}/${width}`,
});

function parseIp(text: string): Range | undefined {
  const pack = (parts: string[], size: bigint, radix: string): bigint =>
    parts.reduce((bits, part) => (bits << size) | BigInt(radix + part), 0n);
  if (ipFamily(text) !== 6) return ipFamily(text) ? range(pack(text.split('.'), 8n, ''), 32n) : undefined;
  // A URL spells an IPv6 address in hexadecimal throughout.
  const [head = [], tail = []] = new URL(`x://[${text}]`).host
    .slice(1, -1)
    .split('::')
    .map((half) => half.split(':').filter(Boolean));
  const bits = pack([...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail], 16n, '0x');
  return bits >> 32n === 0xffffn ? undefined : range(bits, 128n); // IPv4 in IPv6 is refused.
}

function parseCidr(text: string): Range | undefined {
  const [, address = '', prefix = ''] = /^(.*)\/(0|[1-9]\d*)$/.exec(text) ?? [];
  const ip = parseIp(address);
  return ip && BigInt(prefix) <= ip.width ? range(ip.bits, ip.width, BigInt(prefix)) : undefined;
}

function printIp({ bits, width }: Range): string {
  const hex = bits.toString(16).padStart(Number(width) / 4, '0');
  if (width === 32n) return Buffer.from(hex, 'hex').join('.');
  return new URL(`x://[${hex.match(/..../g)!.join(':')}]`).host.slice(1, -1);
}

const ip = (text: string): Range => parseIp(text) ?? fail('not an IP address');
const cidr = (text: string): Range => parseCidr(text) ?? fail('not a CIDR range');
const masked = (bits: bigint, { width, prefix }: Range): bigint => (bits >> (width - prefix)) << (width - prefix);

function contains(outer: Range, inner: Range): boolean {
  return (
    outer.width === inner.width &&
    outer.prefix <= inner.prefix &&
    masked(outer.bits, outer) === masked(inner.bits, outer)
  );
}

const within =
  (...ranges: string[]) =>
  (address: Range): boolean =>
    ranges.some((text) => contains(cidr(text), address));
const isSpecial = within(
  '0.0.0.0/32',
  '::/127',
  '127.0.0.0/8',
  '169.254.0.0/16',
  'fe80::/10',
  '224.0.0.0/4',
  'ff00::/8',
  '255.255.255.255/32',
);

function url(text: string): Tagged {
  const parts = parseRequestUri(text) && parseRequestUri(text.replace(/#.*/s, ''));
  return new Tagged('url', { ...(parts ?? fail('not an absolute URL or path')), identity: text });
}

function queryOf({ query }: UrlParts): Value {
  const pairs = new URLSearchParams(
    query
      .split('&')
      .filter((pair) => !/;|%(?![\da-f]{2})/i.test(pair))
      .join('&'),
  );
  return new Map([...pairs.keys()].map((key) => [key, pairs.getAll(key)]));
}

function escapedPath({ path }: UrlParts): string {
  if (/^[\w\-.~!$&'()*+,;=:@[\]%/]*$/.test(path)) return path;
  return unescape(path).replace(/[^\w\-.~$&+,/:;=@]+/g, (text) =>
    Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}

export const network: Library = {
  'url(string)': url,
  'isURL(string)': (text: string) => parseRequestUri(text) !== undefined,
  'url.getScheme()': ({ scheme }: UrlParts) => scheme,
  'url.getHost()': ({ host }: UrlParts) => unescape(host),
  'url.getHostname()': ({ host }: UrlParts) => unescape(host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/, '$1')),
  'url.getPort()': ({ host }: UrlParts) => /:(\d*)$/.exec(host)?.[1] ?? '',
  'url.getEscapedPath()': escapedPath,
  'url.getQuery()': queryOf,

  'ip(string)': (text: string) => new Tagged('ip', ip(text)),
  'isIP(string)': (text: string) => parseIp(text) !== undefined,
  'ip.isCanonical(string)': (text: string) => printIp(ip(text)) === text,
  'string(ip)': printIp,
  'ip.family()': ({ width }: Range) => (width === 32n ? 4n : 6n),
  'ip.isUnspecified()': ({ bits }: Range) => bits === 0n,
  'ip.isLoopback()': within('127.0.0.0/8', '::1/128'),
  'ip.isLinkLocalUnicast()': within('169.254.0.0/16', 'fe80::/10'),
  'ip.isLinkLocalMulticast()': (address: Range) =>
    within('224.0.0.0/24')(address) || ((address.bits >> 112n) & 0xff0fn) === 0xff02n,
  'ip.isGlobalUnicast()': (address: Range) => !isSpecial(address),

  'cidr(string)': (text: string) => new Tagged('cidr', cidr(text)),
  'isCIDR(string)': (text: string) => parseCidr(text) !== undefined,
  'string(cidr)': (block: Range) => `${printIp(block)}/${block.prefix}`,
  'cidr.containsIP(ip)': contains,
  'cidr.containsIP(string)': (block: Range, text: string) => contains(block, ip(text)),
  'cidr.containsCIDR(cidr)': contains,
  'cidr.containsCIDR(string)': (block: Range, text: string) => contains(block, cidr(text)),
  'cidr.ip()': ({ bits, width }: Range) => new Tagged('ip', range(bits, width)),
  'cidr.masked()': (block: Range) => new Tagged('cidr', range(masked(block.bits, block), block.width, block.prefix)),
  'cidr.isMask()': (block: Range) => masked(block.bits, block) === block.bits,
  'cidr.prefixLength()': ({ prefix }: Range) => prefix,
};
