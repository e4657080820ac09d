import type { Log } from './telemetry/log.js';
import { Throttle } from './telemetry/throttle.js';

/** A step such as `items.map(async …)` leaves rejected promises behind, and Node would end the process for each. */
export function surviveStrayPromises(log: Log): void {
  const throttle = new Throttle(log);
  process.on('unhandledRejection', (reason) => {
    if (!throttle.admits('error', 'stray')) return;
    // Only the stack's frames are logged, because the message may quote a field's value.
    const stack = reason instanceof Error ? reason.stack?.match(/(?<=^ {4})at .*/gm)?.slice(0, 5) : undefined;
    log.error(
      { code: 'step-failed', stack },
      'a promise that nothing waits for was rejected; steps must be synchronous',
    );
  });
}
