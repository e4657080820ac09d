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
  let best = { format: request, quality: 0 };
  for (const range of accept.split(',')) {
    const isWildcard = range.includes('*');
    const format = isWildcard ? request : formatOf(range);
    // A named type wins over a wildcard of the same quality.
    const quality = Number(/;\s*q=([\d.]+)/i.exec(range)?.[1] ?? 1) - (isWildcard ? 0.0001 : 0);
    if (format && quality > best.quality) best = { format, quality };
  }
  return { request, reply: best.format };
}

function formatOf(header: string): Format | undefined {
  const [mediaType = ''] = header.split(';', 1);
  return FORMATS.get(mediaType.trim().toLowerCase());
}

export function wrongMediaType(): CrdshiftError {
  return new CrdshiftError('wrong-media-type', `the Content-Type must be ${[...FORMATS.keys()].join(' or ')}`);
}
