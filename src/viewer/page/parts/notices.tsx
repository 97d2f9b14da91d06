import type { ComponentChildren } from 'preact';
import { type Address, adjust, type Parameters, reload } from '../address.ts';
import { counted } from '../words.ts';

/** After this many seconds, a wait is no longer usual. */
const PATIENCE = 5;

export function Failure({ message }: { message?: string }) {
  if (!message) return null;
  return (
    <div class="failure" role="alert">
      <h2>This could not be shown</h2>
      <p>{message}</p>
      <button type="button" onClick={() => reload()}>
        Try again
      </button>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

export function NothingLoaded() {
  return (
    <Empty title="Nothing has been loaded yet">
      Run <code>rireki load TABLE FILE --key COLUMN</code>, then reload this page.
    </Empty>
  );
}

interface CaveatProps {
  /** The button's name, and the parameters that it changes. */
  name: string;
  parameters: Parameters;
  children: ComponentChildren;
}

/** Says how the content beneath it could be misread, and offers the remedy. */
export function Caveat({ name, parameters, children }: CaveatProps) {
  return (
    <p class="caveat">
      {children}{' '}
      <button type="button" onClick={() => adjust(parameters)}>
        {name}
      </button>
    </p>
  );
}

interface NoticeProps {
  isAlert?: boolean;
  action?: { name: string; run(): void };
  children: ComponentChildren;
}

/** A message that floats over the page, so that it is seen wherever the user has scrolled to. */
export function Notice({ isAlert, action, children }: NoticeProps) {
  return (
    <div class="notice" role={isAlert ? 'alert' : 'status'}>
      <p>{children}</p>
      {action && (
        <button type="button" onClick={action.run}>
          {action.name}
        </button>
      )}
    </div>
  );
}

/** A long query and a database that has stopped look alike from here, so the page says so and goes on waiting. */
export function Waiting({ seconds }: { seconds: number }) {
  if (!seconds) return null;
  if (seconds < PATIENCE) return <Notice>Reading the database…</Notice>;
  return (
    <Notice isAlert action={{ name: 'Ask again', run: () => reload() }}>
      The database has not answered yet <span aria-hidden="true">({seconds} s)</span>. The query may be a long one, or
      the database may be busy with a load, paused or out of reach.
    </Notice>
  );
}

export function NewerEntries({ count, address }: { count: number; address: Address }) {
  if (!count) return null;
  // A From that was only pinned moves on to the newest changes.
  const refresh = () => reload({ from: address.parameters.get('from') ?? undefined });
  return (
    <Notice action={{ name: 'Refresh', run: refresh }}>
      This page is out of date: the log has {counted(count, 'newer entry', 'newer entries')}.
    </Notice>
  );
}
