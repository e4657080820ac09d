import type { X509Certificate } from 'node:crypto';
import { watch, type FSWatcher } from 'node:fs';
import { join } from 'node:path';
import { CrdshiftError } from '../../errors.js';
import { readText } from '../../files/text.js';
import { certificateOf, expiryOf, readCertificates, whyOutOfDate, type KeyPair } from '../../pki/inspect.js';
import type { HttpsServer } from './server.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';

/** File events are lost when the folder itself is replaced, and on some file systems. */
const POLL = 2000;
/** Lets a writer finish the second file. */
const SETTLE = 100;

const HELP = 'the folder needs a PEM certificate in tls.crt and its key in tls.key; to try things out, pass --dev';

/** The certificate that the server presents, wherever it comes from. */
export class ServingCertificate {
  readonly #https: HttpsServer;
  readonly #log: Log;
  readonly #metrics: Metrics;
  #current: X509Certificate | undefined;

  constructor(https: HttpsServer, log: Log, metrics: Metrics) {
    this.#https = https;
    this.#log = log;
    this.#metrics = metrics;
  }

  /** Why no caller would accept it now. */
  get fault(): string | undefined {
    const reason = this.#current ? whyOutOfDate(this.#current) : 'is not loaded yet';
    return reason && `the certificate ${reason}`;
  }

  /** Throws if TLS cannot use it, or if it is out of date and the current one is not. It may be offered again. */
  use(pair: KeyPair): void {
    const certificate = readCertificates(pair.cert)[0]!;
    const outOfDate = whyOutOfDate(certificate);
    if (outOfDate && !this.fault) throw new CrdshiftError('invalid-certificate', `the new one ${outOfDate}`);
    this.#https.useKeyPair(pair);
    this.#current = certificate;

    const expires = new Date(expiryOf(certificate));
    this.#metrics.certificateExpiry.set(expires.getTime() / 1000);
    if (outOfDate) this.#log.error({ code: 'invalid-certificate', expires }, `loaded a certificate that ${outOfDate}`);
    else this.#log.info({ expires }, 'loaded a certificate');
  }

  /** Uses the pair in the folder, and each one that replaces it. Throws if the first is unusable. Returns how to stop. */
  async followFolder(dir: string): Promise<() => void> {
    const first = await readKeyPair(dir);
    this.use(first);
    const onError = ({ code, where, message }: CrdshiftError): void => {
      this.#metrics.reloadErrors.inc();
      this.#log.error({ code, where }, `keeping the old certificate: ${message}`);
    };
    return followKeyPair(dir, first, (pair) => this.use(pair), onError);
  }
}

async function readKeyPair(dir: string): Promise<KeyPair> {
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

/** Offers `use` each new pair in the folder until it takes it, and tells `onError` each new fault. Returns how to stop. */
function followKeyPair(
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
