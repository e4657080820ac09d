import type { IncomingHttpHeaders } from 'node:http';
import { CrdshiftError } from '../../errors.js';
import type { Format } from '../../wire/format.js';
import { json } from '../../wire/json.js';
import { protobuf } from '../../wire/protobuf.js';

const FORMATS = new Map([json, protobuf].map((format) => [format.mediaType, format]));

export interface Formats {
  readonly request: Format;
  readonly reply: Format;
}

/** The reply has the request's format, unless `Accept` prefers the other. */
export function negotiate(headers: IncomingHttpHeaders): Formats {
  const { 'content-type': contentType = '', 'content-encoding': encoding = 'identity', accept = '' } = headers;
  const request = formatOf(contentType);
  if (!request) throw wrongMediaType();
  if (encoding.toLowerCase() !== 'identity') {
    throw new CrdshiftError('wrong-media-type', 'the body must not have a Content-Encoding');
  }
  let [reply, best] = [request, 0];
  for (const range of accept.split(',')) {
    const format = range.includes('*') ? request : formatOf(range);
    const quality = Number(/;\s*q=([\d.]+)/i.exec(range)?.[1] ?? 1);
    // A wildcard yields to a name of the same quality.
    const rank = range.includes('*') ? quality - 0.0001 : quality;
    if (format && rank > best) [reply, best] = [format, rank];
  }
  return { request, reply };
}

function formatOf(header: string): Format | undefined {
  return FORMATS.get(header) ?? FORMATS.get(header.split(';', 1)[0]!.trim().toLowerCase());
}

export function wrongMediaType(): CrdshiftError {
  return new CrdshiftError('wrong-media-type', `the Content-Type must be ${[...FORMATS.keys()].join(' or ')}`);
}
