import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError } from '../errors.js';
import { parseJson } from '../json/text.js';
import type { KubeClient, Page } from './client.js';
import { ApiError, hasStatus, type ApiStatus } from './status.js';

export interface WatchOptions<T> {
  /** Gets the object as it is now, or `undefined` if there is none. The same state may come twice. */
  readonly onChange: (object: T | undefined) => void;
  /** Gets each error. The watch continues. */
  readonly onError: (error: unknown) => void;
  readonly signal: AbortSignal;
}

type WatchEvent<T> = { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: T } | { type: 'ERROR'; object: ApiStatus };

/** A connection can die silently, so each watch is restarted after this long. */
const WATCH_SECONDS = 60;
const LONGEST_PAUSE = 3000;
/** A watch is cut whenever its apiserver restarts, so only more cuts in a row than this are reported. */
const ROUTINE_CUTS = 2;

/** Follows one object of a collection until the signal aborts. After any break it reads the object afresh. */
export async function watchObject<T>(
  client: KubeClient,
  collection: string,
  name: string,
  { onChange, onError, signal }: WatchOptions<T>,
): Promise<void> {
  // RBAC that is narrowed to names allows a list or watch only with this selector.
  const fieldSelector = `metadata.name=${name}`;
  let failures = 0;
  let cuts = 0;
  while (!signal.aborted) {
    try {
      const { items, metadata } = await client.get<Page<T>>(collection, {
        query: { fieldSelector },
        timeout: 15_000,
        signal,
      });
      onChange(items[0]);
      const response = await client.stream(collection, {
        query: { fieldSelector, watch: true, resourceVersion: metadata.resourceVersion, timeoutSeconds: WATCH_SECONDS },
        timeout: (WATCH_SECONDS + 5) * 1000,
        signal,
      });
      failures = 0;
      try {
        for await (const line of createInterface({ input: response })) {
          const event = parseJson(line) as unknown as WatchEvent<T>;
          if (event.type === 'ERROR') throw new ApiError(event.object, `watch of ${collection}/${name}`);
          onChange(event.type === 'DELETED' ? undefined : event.object);
        }
      } finally {
        response.destroy();
      }
      cuts = 0;
    } catch (error) {
      failures++;
      cuts = (error as NodeJS.ErrnoException).code === 'ECONNRESET' ? cuts + 1 : 0;
      if (signal.aborted) return;
      if (cuts > ROUTINE_CUTS) onError(cutOff(`${collection}/${name}`));
      else if (cuts === 0 && !hasStatus(error, 410)) onError(error);
    }
    const pause = Math.min(200 * 2 ** failures, LONGEST_PAUSE) * (0.5 + Math.random() / 2);
    await sleep(pause, undefined, { signal }).catch(() => {});
  }
}

function cutOff(path: string): CrdshiftError {
  const help = 'let any proxy before the apiserver keep a quiet response open for a minute';
  return new CrdshiftError('cluster-unreachable', `the watch of ${path} keeps being cut`, { help });
}
