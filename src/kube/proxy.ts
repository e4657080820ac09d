import { BlockList, isIP } from 'node:net';
import { CrdshiftError } from '../errors.js';

const LOOPBACK = ['127.0.0.0/8', '::1'];

/** The proxy through which kubectl would reach a server: the cluster's own, or else that of the environment. */
export function proxyFor(server: string, own: string | undefined): string | undefined {
  const url = new URL(server);
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const address = own || (isExempt(url) ? '' : variable(name));
  if (!address) return undefined;
  // kubectl lets a SOCKS proxy resolve the host name. Node's agent does that only for socks5h.
  const proxy = (address.includes('://') ? address : `http://${address}`).replace(/^socks5:/, 'socks5h:');
  if (/^(https?|socks5h):/.test(proxy) && URL.canParse(proxy)) return proxy;
  // Not quoted, since it may hold a password.
  throw new CrdshiftError('invalid-kubeconfig', `${own ? "the cluster's proxy-url" : name} is not a proxy's address`, {
    help: 'write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT',
  });
}

function variable(name: string): string {
  return process.env[name] || process.env[name.toLowerCase()] || '';
}

/** NO_PROXY, as Go reads it. */
function isExempt({ hostname, port, protocol }: URL): boolean {
  const host = hostname.replace(/^\[|\]$/g, '');
  if (host === 'localhost') return true;
  return [...LOOPBACK, ...variable('NO_PROXY').toLowerCase().split(',')].some((text) => {
    const rule = text.trim();
    const [, pattern = rule, onlyPort] = /^\[(.*)\]:(\d+)$/.exec(rule) ?? /^([^:]*):(\d+)$/.exec(rule) ?? [];
    if (onlyPort && onlyPort !== (port || (protocol === 'https:' ? '443' : '80'))) return false;
    return rule === '*' || (isIP(host) ? isInRange(host, pattern) : isInDomain(host, pattern));
  });
}

function isInRange(host: string, range: string): boolean {
  const [base = '', length] = range.split('/');
  const family = isIP(host) === 4 ? 'ipv4' : 'ipv6';
  const longest = family === 'ipv4' ? 32 : 128;
  const prefix = length === undefined ? longest : Number.parseInt(length);
  if (isIP(base) !== isIP(host) || !(prefix >= 0 && prefix <= longest)) return false;
  const list = new BlockList();
  list.addSubnet(base, prefix, family);
  return list.check(host, family);
}

/** `example.com` is that name and all below it. `.example.com` and `*.example.com` are only those below it. */
function isInDomain(host: string, domain: string): boolean {
  return domain !== '' && (host === domain || host.endsWith(domain.replace(/^(\*?\.)?/, '.')));
}
