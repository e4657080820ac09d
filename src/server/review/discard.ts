import { MessageChannel } from 'node:worker_threads';

export const WORTH_DISCARDING = 128 << 10;

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees a large buffer now, by transferring it to nowhere. The collector would wait, and meanwhile the next large
 * review would need as much again. The buffer must own its memory, and is empty afterwards.
 */
export function discard({ buffer, length }: Buffer): void {
  if (length >= WORTH_DISCARDING) nowhere.postMessage(undefined, [buffer as ArrayBuffer]);
}
