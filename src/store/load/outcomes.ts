/** What a load reports: its summary, its row in the load log, or its refusal. */
import { userInfo } from 'node:os';
import type { Definition } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import type { LoadCounts, LoadSummary } from '../../model/results/summary.ts';
import { formatTime, type Instant } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { Input } from '../../sources/delivery.ts';
import type { LoadPlan } from '../../vault/load/plan.ts';
import { rowIdsNeeded, rowsWritten } from '../../vault/load/write.ts';
import type { LogRow, Signature } from '../../vault/log/log.ts';
import type { Session } from '../session.ts';
import type { Attempt, InputOptions } from './one.ts';
import type { AlreadyLoaded, DeliveryTiming } from './timing.ts';

/** The operating system's user. In a container, that user may have no name. */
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

/** The summary of a load that has been planned and not written. */
export function summaryOf({ name, input, seconds }: Attempt, { stored, delivered, counts }: LoadPlan): LoadSummary {
  return {
    table: name,
    source: input.name,
    status: 'dry-run',
    loadId: null,
    loadTime: null,
    delivery: delivered.kind,
    asOf: shownTime(stored.definition, delivered.asOf),
    ...counts,
    seconds: seconds(),
  };
}

/** The part of a load's log row that describes its delivery. */
export function logRowOf({ input, options, logHead, seconds }: Attempt, plan: LoadPlan) {
  const { delivered, counts } = plan;
  return {
    delivery: delivered.kind,
    coverage: delivered.kind !== 'extract' ? 'rows' : plan.covered ? 'part' : 'all',
    source: input.name,
    as_of: delivered.asOf,
    as_of_sequence: delivered.asOfSequence,
    first_time: plan.firstTime,
    last_time: plan.lastTime,
    rows_read: counts.rows,
    keys_new: counts.new,
    keys_changed: counts.changed,
    keys_removed: counts.removed,
    keys_unchanged: counts.unchanged,
    late_rows: counts.late,
    corrections: counts.corrections,
    changed_columns: JSON.stringify(counts.columns),
    rows_written: JSON.stringify(rowsWritten(plan.stored.definition, plan)),
    last_row_id: logHead.lastRowId + rowIdsNeeded(plan),
    source_position: (options.position ?? input.position)?.(),
    seconds: seconds(),
    ...signed(options),
  } satisfies Partial<LogRow>;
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

/** A delivery that was skipped, and why. */
export type Skip = AlreadyLoaded & { source: string };

/** One line about a table's skipped deliveries, however many they are. */
export function skipNotice(table: string, skips: Skip[]): string {
  const corrected = skips.filter(({ correctedBy }) => correctedBy);
  const { source, load, correctedBy } = required(corrected.at(-1) ?? skips[0], 'a skipped delivery');
  const isOne = skips.length === 1;
  const what = isOne
    ? `${source}: already loaded, as load ${load.loadId}; skipped.`
    : `${table}: ${counted(skips.length, 'delivery', 'deliveries')} already loaded; skipped.`;
  if (!correctedBy) return `${what} --reload takes ${isOne ? 'it' : 'them'} again.`;
  const others = corrected.length > 1 ? ` The same goes for ${counted(corrected.length - 1, 'more', 'more')}.` : '';
  const [rows, content] = isOne ? ['that time', 'this content'] : [`the time of ${source}`, 'that content'];
  return `${what} Load ${correctedBy.loadId} (${correctedBy.source}) has since corrected rows of ${rows}, and its values stay. To go back to ${content}, load it with --reload.${others}`;
}

/** Reports a skipped delivery, to `onSkip` or else as a notice, and returns its summary. */
export function skipped(
  session: Session,
  definition: Definition,
  input: Input,
  timing: DeliveryTiming,
  earlier: AlreadyLoaded,
  { onSkip }: InputOptions,
): LoadSummary {
  const skip = { ...earlier, source: input.name };
  if (onSkip) onSkip(skip);
  else session.notice(skipNotice(definition.name, [skip]));
  return skippedSummary(definition, input, timing);
}

export function skippedSummary(definition: Definition, input: Input, timing: DeliveryTiming): LoadSummary {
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

/** Whether an error concerns only one delivery. Any other error would fail every delivery in the same way. */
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
