const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/**
 * Like `try` and `finally`, but it also cleans up if a signal ends the process. Such a signal takes effect only while
 * `work` awaits something, so it cannot split a run of synchronous calls.
 */
export async function withCleanup(work: () => Promise<void>, cleanUp: () => void): Promise<void> {
  function finish(): void {
    try {
      cleanUp();
    } finally {
      for (const signal of SIGNALS) process.off(signal, onSignal);
    }
  }
  function onSignal(signal: NodeJS.Signals): void {
    // A command that listens for the signal itself decides when to end.
    if (process.listenerCount(signal) > 1) return;
    finish();
    process.kill(process.pid, signal);
  }

  for (const signal of SIGNALS) process.prependListener(signal, onSignal);
  try {
    await work();
  } finally {
    finish();
  }
}
