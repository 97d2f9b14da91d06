import { userInfo } from 'node:os';
import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import type { LoadCounts, LoadSummary } from '../../model/summary.ts';
import { formatTime, type Instant } from '../../model/time.ts';
import type { Input } from '../../sources/delivery.ts';
import type { EarlierLoad } from '../../vault/log/head.ts';
import type { Signature } from '../../vault/log/log.ts';
import type { Session } from '../session.ts';
import type { DeliveryTiming } from './timing.ts';

/** A container's user may have no name. */
function userName(): string | null {
  try {
    return userInfo().username;
  } catch {
    return null;
  }
}

export function signed({ note }: { note?: string }): Signature {
  return { user_name: userName(), note };
}

export function shownTime(
  { timezone, timeType }: Pick<Definition, 'timezone' | 'timeType'>,
  time: Instant | undefined,
): string | null {
  return time ? formatTime(time, timezone, { offset: timeType === 'timestamptz' }) : null;
}

const NOTHING: LoadCounts = {
  rows: 0,
  new: 0,
  changed: 0,
  removed: 0,
  unchanged: 0,
  late: 0,
  corrections: 0,
  columns: {},
};

export function skipped(
  session: Session,
  definition: Definition,
  input: Input,
  timing: DeliveryTiming,
  earlier: EarlierLoad,
): LoadSummary {
  session.notice(`${input.name}: already loaded, as load ${earlier.loadId}; skipped. --reload takes it again.`);
  return {
    table: definition.name,
    source: input.name,
    status: 'skipped',
    loadId: null,
    loadTime: null,
    delivery: timing.kind,
    asOf: shownTime(definition, timing.asOf),
    ...NOTHING,
    seconds: 0,
  };
}

/** Whether an error is one delivery's own. The others would fail every delivery in the same way. */
export function isRefusal(error: unknown): error is RirekiError {
  return (
    error instanceof RirekiError &&
    !['usage', 'config', 'connection', 'busy', 'format', 'cancelled'].includes(error.code)
  );
}

/** Makes an error say which delivery it is about. */
export function about(input: Input, error: unknown): unknown {
  if (!isRefusal(error) || error.message.includes(input.name)) return error;
  return new RirekiError(error.code, `${input.name}: ${error.message}`, { cause: error });
}
