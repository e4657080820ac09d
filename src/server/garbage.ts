import { Session } from 'node:inspector/promises';

/**
 * Frees what only start-up needed, in a pause of some 0.1 s. V8's own collections come when they will, and keep the
 * code of modules that are gone. This asks V8 within the process, and opens no port.
 */
export async function collectGarbage(): Promise<void> {
  // Node's permission model forbids the inspector.
  if ('permission' in process && process.permission) return;
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  session.disconnect();
}
