import { CrdshiftError } from '../../errors.js';
import { readLines } from '../../files/lines.js';
import { valueAt } from '../../json/field.js';
import { get, isList, type Json } from '../../json/value.js';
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

/** Reads logs of audit events in JSON, one event or EventList on each line. */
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
        help: "give the apiserver's audit log in JSON, with one event on each line; `jq -c` makes such lines",
      });
    }
    if (skipped > 0) warn(`${file}: skipped ${skipped} of its lines, which are not audit events`);
  }
  return clients;
}

function eventsIn(line: string): readonly Json[] {
  try {
    const value = JSON.parse(line) as Json;
    const items = get(value, 'items');
    return (isList(items) ? items : [value]).filter((event) => get(event, 'auditID') !== undefined);
  } catch {
    return [];
  }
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
