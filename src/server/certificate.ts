import { watch, type FSWatcher } from 'node:fs';
import { join } from 'node:path';
import { CrdshiftError } from '../errors.js';
import { readText } from '../manifests/text.js';
import { certificateOf, type KeyPair } from '../pki/inspect.js';

/** File events are lost when the folder itself is replaced, and on some file systems. */
const POLL = 2000;
/** Lets a writer finish the second file. */
const SETTLE = 100;

const HELP = 'the folder needs a PEM certificate in tls.crt and its key in tls.key; to try things out, pass --dev';

export async function readKeyPair(dir: string): Promise<KeyPair> {
  const read = (file: string): Promise<string> =>
    readText(join(dir, file)).catch(({ message, where }: CrdshiftError) => {
      throw new CrdshiftError('invalid-certificate', message, { where, help: HELP });
    });
  const pair = { cert: await read('tls.crt'), key: await read('tls.key') };
  if (certificateOf(pair)) return pair;
  throw new CrdshiftError('invalid-certificate', 'tls.crt and tls.key are damaged, or do not belong together', {
    where: dir,
    help: HELP,
  });
}

/** Calls `use` with each new pair in the folder, and `onError` once for each new fault. Returns how to stop. */
export function followKeyPair(
  dir: string,
  first: KeyPair,
  use: (pair: KeyPair) => void,
  onError: (error: CrdshiftError) => void,
): () => void {
  let current = first;
  let lastFault: string | undefined;
  let watcher: FSWatcher | undefined;
  let timer = setTimeout(look, POLL);
  let isStopped = false;

  function lookIn(delay: number): void {
    clearTimeout(timer);
    if (!isStopped) timer = setTimeout(look, delay);
  }

  function look(): void {
    void readKeyPair(dir)
      .then((pair) => {
        if (pair.cert !== current.cert || pair.key !== current.key) use(pair);
        [current, lastFault] = [pair, undefined];
      })
      .catch((error: CrdshiftError) => {
        if (error.message !== lastFault) onError(error);
        lastFault = error.message;
      })
      .finally(() => lookIn(POLL));
  }

  try {
    watcher = watch(dir, () => lookIn(SETTLE)).on('error', () => {});
  } catch {
    // The system is out of watches, and polling will do.
  }
  return () => {
    isStopped = true;
    clearTimeout(timer);
    watcher?.close();
  };
}
