/** URLs and addresses as Go's standard library parses them. */
import { isIP } from 'node:net';
import { re2 } from '../patterns.js';

/** 4, 6, or 0 for no address. Go takes no zones. */
export function ipFamily(text: string): number {
  return text.includes('%') ? 0 : isIP(text);
}

/** The same with leading zeros allowed, as Kubernetes allows them in `ipv4` and `cidr`. */
export function sloppyIpFamily(text: string): number {
  return ipFamily(text.replace(/(?<=^|[.:])0+(?=[\da-f])/gi, ''));
}

export function isCidr(text: string): boolean {
  const [, address = '', bits] = /^([^/]*)\/(\d+)$/.exec(text) ?? [];
  const family = sloppyIpFamily(address);
  return family > 0 && Number(bits) <= (family === 4 ? 32 : 128);
}

export function isMac(text: string): boolean {
  const groups = /^[\da-f]{2}([:-])[\da-f]{2}(\1[\da-f]{2})+$|^[\da-f]{4}(\.[\da-f]{4})+$/i;
  return text.length < 60 && groups.test(text) && [12, 16, 40].includes(text.replace(/[-:.]/g, '').length);
}

export interface UrlParts {
  readonly scheme: string;
  readonly host: string;
  readonly path: string;
  readonly query: string;
}

const BAD_ESCAPE = /%(?![\da-f]{2})/i;
const USER = /^[\w\-.:~!$&'()*+,;=%@]*$/;
const HOST = /^(?:[\w\-.~!$&'()*+,;=:[\]<>"\x80-\uffff]|%25|%[89a-f][\da-f])*$/i;

/** `url.ParseRequestURI`: an absolute URL or an absolute path. */
export function parseRequestUri(text: string): UrlParts | undefined {
  if (/[^ -~\x80-\uffff]/.test(text)) return undefined;
  const [, scheme = '', rest = '', query = ''] = /^(?:([a-z][a-z\d+.-]*):)?([^?]*)\??(.*)$/is.exec(text)!;
  const parts = { scheme: scheme.toLowerCase(), host: '', path: '', query };
  if (text === '*') return { ...parts, path: text };
  if (!rest.startsWith('/')) return scheme ? parts : undefined;

  const [, user = '', host = '', path = rest] = (scheme && /^\/\/(?:([^/]*)@)?([^/]*)(.*)$/s.exec(rest)) || [];
  const valid = USER.test(user) && !BAD_ESCAPE.test(user) && isHost(host) && !BAD_ESCAPE.test(path);
  return valid ? { ...parts, host, path } : undefined;
}

function isHost(host: string): boolean {
  if (!host.includes('[')) return HOST.test(host) && (!host.includes(':') || /:\d*$/.test(host));
  // Go does not look at what comes before the last bracket.
  const literal = host.slice(host.lastIndexOf('['));
  return HOST.test(literal) && ipFamily(/^\[([^%]*)(?:%25.+)?\](?::\d*)?$/.exec(literal)?.[1] ?? '') === 6;
}

const ATOM = String.raw`[^\x00- \x7f()<>\[\]:;@\\,".]+`;
const DOTTED = String.raw`${ATOM}(?:\.${ATOM})*`;
const QUOTABLE = String.raw`(?:[^\x00-\x08\n-\x1f\x7f"\\]|\\[^\x00-\x08\n-\x1f\x7f])`;
const ADDRESS = String.raw`[ \t]*(?:${DOTTED}|"${QUOTABLE}+")@[ \t]*(?:${DOTTED}|\[([\da-fA-F:.]+)\])`;
const COMMENTS = String.raw`(?:[ \t]|\((?:[^()\\]|\\.|\([^()]*\))*\))*`;
const PHRASE = String.raw`[ \t]*(?:(?:${ATOM}|\.|"${QUOTABLE}*")${COMMENTS})+`;
const MAILBOX = String.raw`(?:${ADDRESS}|(?:${PHRASE}|[ \t]*)<${ADDRESS}>)`;

/** `mail.ParseAddress`: one RFC 5322 mailbox, with or without a name, or a group of one. */
export function isEmail(text: string): boolean {
  const match = re2(String.raw`(?:${MAILBOX}|${PHRASE}:${MAILBOX}${COMMENTS};)${COMMENTS}`).matcher(text);
  return match.matches() && [1, 2, 3, 4].every((group) => ipFamily(match.group(group) ?? '::') > 0);
}
