import type { X509Certificate } from 'node:crypto';
import { CrdshiftError } from '../../errors.js';
import { equal } from '../../json/value.js';
import { FOLDER_HELP, pairIn, readTlsFolder, type TlsFiles } from '../../pki/folder.js';
import {
  certificateOf,
  chainOf,
  expiryOfChain,
  readCertificates,
  whyChainOutOfDate,
  type KeyPair,
} from '../../pki/inspect.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { HttpsServer } from './server.js';

/** The folder is polled, because file events are lost when it is replaced, and on some file systems. */
const POLL_MILLISECONDS = 1000;

/** The certificate that the server presents, wherever it comes from. */
export class ServingCertificate {
  readonly #https: HttpsServer;
  readonly #log: Log;
  readonly #metrics: Metrics;
  #chain: readonly X509Certificate[] | undefined;

  constructor(https: HttpsServer, log: Log, metrics: Metrics) {
    this.#https = https;
    this.#log = log;
    this.#metrics = metrics;
  }

  /** Why callers would refuse the certificate now, if they would. */
  get fault(): string | undefined {
    const reason = this.#chain ? whyChainOutOfDate(this.#chain) : 'is not loaded yet';
    return reason && `the certificate ${reason}`;
  }

  /** Throws if TLS cannot use the pair, or if it is out of date and the current one is not. */
  use(pair: KeyPair, authorities: readonly X509Certificate[], where?: string): void {
    if (!certificateOf(pair)) {
      const message = 'tls.crt and tls.key are damaged, or do not belong together';
      throw new CrdshiftError('invalid-certificate', message, { where, help: FOLDER_HELP });
    }
    const chain = chainOf(readCertificates(pair.cert), authorities);
    const outOfDate = whyChainOutOfDate(chain);
    if (outOfDate && !this.fault) throw new CrdshiftError('invalid-certificate', `the new one ${outOfDate}`);
    this.#https.useKeyPair(pair);
    this.#chain = chain;

    const expires = new Date(expiryOfChain(chain));
    this.#metrics.certificateExpiry.set(expires.getTime() / 1000);
    if (outOfDate) this.#log.error({ code: 'invalid-certificate', expires }, `loaded a certificate that ${outOfDate}`);
    else this.#log.info({ expires }, 'loaded a certificate');
  }

  /** Uses the folder's pair, and each that replaces it. Throws if the first is unusable. Returns a function to stop. */
  async followFolder(dir: string): Promise<() => void> {
    let inUse: TlsFiles | undefined;
    let lastFault: string | undefined;
    const load = async (): Promise<void> => {
      const files = await readTlsFolder(dir);
      if (!equal(files, inUse)) this.use(pairIn(files, 'tls'), readCertificates(files['ca.crt'] ?? ''), dir);
      inUse = files;
      lastFault = undefined;
    };
    // A refused pair is tried again at each poll, since it may not be valid yet, but is reported only once.
    const report = ({ code, where, message }: CrdshiftError): void => {
      if (message === lastFault) return;
      lastFault = message;
      this.#metrics.reloadErrors.inc();
      this.#log.error({ code, where }, `keeping the old certificate: ${message}`);
    };
    await load();
    const timer = setInterval(() => void load().catch(report), POLL_MILLISECONDS);
    return () => clearInterval(timer);
  }
}
