import { CrdshiftError } from '../../errors.js';
import { readLines } from '../../files/lines.js';
import { valueAt } from '../../json/field.js';
import { isList, isObject, type Json } from '../../json/value.js';
import { printable } from '../../text/wording.js';
import { resourceKey } from './metrics.js';

/** One client of one version, as audit logs show it. */
export interface AuditedClient {
  readonly user: string;
  /** The first word of its User-Agent. */
  readonly program: string;
  readonly verbs: readonly string[];
  /** When it was last seen. */
  readonly last: string;
}

/** By `resourceKey`, and then by user and program. */
export type AuditedClients = Map<string, Map<string, AuditedClient>>;

const JSON_START = /(?:\[\s*)?\{\s*"/;

/** Reads logs of audit events in JSON, with one or more on each line. */
export async function readAuditLogs(files: readonly string[], warn: (text: string) => void): Promise<AuditedClients> {
  const clients: AuditedClients = new Map();
  for (const file of files) {
    let read = 0;
    let skipped = 0;
    for await (const line of readLines(file)) {
      const events = eventsIn(line);
      for (const event of events) addEvent(clients, event);
      read += events.length;
      if (events.length === 0 && line.trim()) skipped++;
    }
    if (read === 0) {
      throw new CrdshiftError('unreadable-file', 'the file has no audit events', {
        where: file,
        help: "give the apiserver's audit log in JSON, with one event on each line; `jq -c` makes such lines; a gzip file's name must end in .gz",
      });
    }
    if (skipped > 0) warn(`${file}: skipped ${skipped} of its lines, which are not audit events`);
  }
  return clients;
}

/** Log collectors put a time or a node's name before an event, or wrap it in a record of their own. */
function eventsIn(text: string): readonly Json[] {
  const start = text.search(JSON_START);
  if (start < 0 || !text.includes('auditID')) return [];
  try {
    return eventsWithin(JSON.parse(text.slice(start)) as Json);
  } catch {
    return [];
  }
}

function eventsWithin(value: Json | undefined): readonly Json[] {
  if (typeof value === 'string') return eventsIn(value);
  if (isList(value)) return value.flatMap(eventsWithin);
  if (!isObject(value)) return [];
  // The apiserver's own log has an auditID in some records too.
  return 'auditID' in value && 'user' in value ? [value] : Object.values(value).flatMap(eventsWithin);
}

function addEvent(clients: AuditedClients, event: Json): void {
  const text = (...path: string[]): string => {
    const value = valueAt(event, path);
    return typeof value === 'string' ? printable(value) : '';
  };
  const [program = ''] = text('userAgent').split(' ', 1);
  if (program === 'crdshift' || !text('objectRef', 'apiGroup')) return;

  const key = resourceKey(
    text('objectRef', 'apiGroup'),
    text('objectRef', 'apiVersion'),
    text('objectRef', 'resource'),
  );
  const user = text('impersonatedUser', 'username') || text('user', 'username');
  const known = clients.get(key) ?? new Map<string, AuditedClient>();
  const id = JSON.stringify([user, program]);
  const { verbs = [], last = '' } = known.get(id) ?? {};
  const time = text('stageTimestamp');
  const client = {
    user,
    program,
    verbs: [...new Set([...verbs, text('verb')])].sort(),
    last: time > last ? time : last,
  };
  clients.set(key, known.set(id, client));
}
