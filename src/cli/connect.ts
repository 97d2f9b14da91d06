import { existsSync } from 'node:fs';
import type { Session } from '../store/session.ts';
import type { Store } from '../store/store.ts';
import { DEFAULT_CONFIG, type GlobalFlags } from './flags/global.ts';
import { showProgress } from './output/progress.ts';
import { notify, setStatus } from './output/streams.ts';
import { showStatement } from './output/trace.ts';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
const PATIENCE_MILLISECONDS = 1000;

export interface Connected {
  store: Store;
  session: Session;
  /** Aborted by Ctrl-C or SIGTERM. */
  stop: AbortSignal;
}

interface ConnectOptions {
  readOnly?: boolean;
  ignoresConfig?: boolean;
  /** Set it if the work watches `stop` and ends by itself. A signal then does not cancel its running statement. */
  stopsItself?: boolean;
  onNotice?(message: string): void;
}

/** Calls `onStop` at the first signal. The second finds no handler, and ends the process. */
function watchSignals(flags: GlobalFlags, onStop: () => void): () => void {
  const unwatch = () => {
    for (const signal of SIGNALS) process.off(signal, stop);
  };
  function stop(): void {
    unwatch();
    onStop();
    setTimeout(() => notify(flags, 'Stopping. Press Ctrl-C again to quit at once.'), PATIENCE_MILLISECONDS).unref();
  }
  for (const signal of SIGNALS) process.on(signal, stop);
  return unwatch;
}

/** Opens the store that the flags name, runs `work`, and closes the store. */
export async function withStore<T>(
  flags: GlobalFlags,
  { readOnly, ignoresConfig, stopsItself, onNotice }: ConnectOptions,
  work: (connected: Connected) => Promise<T>,
): Promise<T> {
  const { openSession, storeOf } = await import('./library.ts');
  const config = flags.config ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
  const session = await openSession(flags.db, {
    config: ignoresConfig ? undefined : config,
    readOnly,
    wait: flags.wait,
    memoryLimit: flags.memoryLimit,
    trustsSettings: true,
    onNotice: onNotice ?? ((message) => notify(flags, message)),
    onProgress: flags.quiet ? undefined : showProgress,
    onSql: flags.trace ? showStatement : undefined,
  });
  const stopping = new AbortController();
  const unwatch = watchSignals(flags, () => {
    stopping.abort();
    // If the cancellation cannot be sent, the work runs to its own end.
    if (!stopsItself) session.interrupt().catch(() => undefined);
  });
  try {
    return await work({ store: storeOf(session), session, stop: stopping.signal });
  } finally {
    setStatus(undefined);
    await session.close().finally(unwatch);
  }
}
