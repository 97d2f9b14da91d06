/**
 * Lets an `AbortSignal` cancel one call. The call gets a session of its own on the same database, so that interrupting
 * it stops its running statement and leaves the store's other calls alone.
 */
import { RirekiError } from '../model/errors.ts';
import type { Source } from './options.ts';
import type { Session } from './session.ts';

function refuseIfAborted(signal: AbortSignal): void {
  if (signal.aborted) throw new RirekiError('cancelled', 'Cancelled.', { cause: signal.reason });
}

function sessionFor(parent: Session, signal: AbortSignal): { session: Session; close(): Promise<void> } {
  refuseIfAborted(signal);
  const session = parent.fork();
  // If the database cannot be told to stop, the statement runs to its end.
  const interrupt = () => void session.interrupt().catch(() => undefined);
  signal.addEventListener('abort', interrupt, { once: true });
  return {
    session,
    close() {
      signal.removeEventListener('abort', interrupt);
      return session.close();
    },
  };
}

export async function cancellable<T>(
  parent: Session,
  signal: AbortSignal | undefined,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  if (!signal) return work(parent);
  const { session, close } = sessionFor(parent, signal);
  return work(session).finally(close);
}

/** The same for work that yields its results one by one. */
export async function* cancellableSequence<T>(
  parent: Session,
  signal: AbortSignal | undefined,
  work: (session: Session) => AsyncIterable<T>,
): AsyncIterable<T> {
  if (!signal) return yield* work(parent);
  const { session, close } = sessionFor(parent, signal);
  try {
    yield* work(session);
  } finally {
    await close();
  }
}

/** Passes items on until the signal is aborted. It then throws at once, even if the next item never comes. */
export async function* untilAborted<T>(items: AsyncIterable<T>, signal: AbortSignal): AsyncIterable<T> {
  const iterator = items[Symbol.asyncIterator]();
  let stopWaiting = (): void => undefined;
  const onAbort = () => stopWaiting();
  signal.addEventListener('abort', onAbort);
  try {
    for (;;) {
      refuseIfAborted(signal);
      const next = await new Promise<IteratorResult<T> | undefined>((resolve, reject) => {
        stopWaiting = () => resolve(undefined);
        iterator.next().then(resolve, reject);
      });
      if (next?.done) return;
      if (next) yield next.value;
    }
  } finally {
    signal.removeEventListener('abort', onAbort);
    // A source that is stuck would never answer, so this is not waited for.
    Promise.resolve(iterator.return?.()).catch(() => undefined);
  }
}

/** A source whose rows, if they arrive over time, stop with the signal. */
export function cancellableSource(source: Source, signal: AbortSignal | undefined): Source {
  return signal && typeof source === 'object' && Symbol.asyncIterator in source ? untilAborted(source, signal) : source;
}
