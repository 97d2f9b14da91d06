import { RirekiError } from '../../../model/errors.ts';
import { formatTime, instantOf } from '../../../model/time.ts';
import { counted, grouped } from '../../../model/words.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { countIf, micros } from '../../../sql/expressions.ts';
import { list, sql } from '../../../sql/fragment.ts';
import { allRows, type Cells, oneRow } from '../../../sql/results.ts';
import { shown } from '../../load/duplicates.ts';
import { slots } from '../../schema/satellites.ts';
import type { Intervals } from './intervals.ts';

const FAULTS_SHOWN = 20;

export interface IntervalCounts {
  undated: number;
  empty: number;
  faulty: number;
  faultyKeys: number;
  overlapping: number;
  /** The shortest time from an end to the next start, in microseconds. */
  leastGap?: number;
}

/** Counts the faults of rows that have been `examined`. */
export async function countIntervals(workspace: Workspace, { rows }: Intervals): Promise<IntervalCounts> {
  const gap = sql`case when holds then ${micros(sql`next_from`)} - ${micros(sql`valid_to`)} end`;
  const row = await oneRow(
    workspace,
    sql`select ${countIf(sql`valid_from is null`)} as undated, ${countIf(sql`not holds and not is_backward`)} as lasting_no_time,
          ${countIf(sql`is_faulty`)} as faulty, count(distinct case when is_faulty then hash_key end) as faulty_keys,
          ${countIf(sql`ends_late`)} as overlapping, min(${gap}) as least_gap
        from ${rows} as intervals`,
  );
  return {
    undated: Number(row.undated),
    empty: Number(row.lasting_no_time),
    faulty: Number(row.faulty),
    faultyKeys: Number(row.faulty_keys),
    overlapping: Number(row.overlapping),
    leastGap: row.least_gap ? Number(row.least_gap) : undefined,
  };
}

function faultInWords({ key }: Intervals, row: Cells, zone: string): string {
  const time = (cell?: string | null) => (cell ? formatTime(instantOf(cell), zone) : 'open');
  const own = `${time(row.valid_from)} to ${time(row.valid_to)}`;
  const fault =
    row.is_backward === 'true' ? 'runs backward' : `overlaps ${time(row.next_from)} to ${time(row.next_to)}`;
  return `  ${key.map(({ name, slot }) => `${name} ${shown(row[slot])}`).join(', ')}: ${own} ${fault}`;
}

export async function faultyIntervals(
  workspace: Workspace,
  intervals: Intervals,
  { faulty, faultyKeys }: IntervalCounts,
  zone: string,
): Promise<RirekiError> {
  const key = list(slots(intervals.key));
  const rows = await allRows(
    workspace,
    sql`select ${key}, valid_from, valid_to, next_from, next_to, is_backward from ${intervals.rows} as intervals
        where is_faulty order by ${key}, valid_from limit ${FAULTS_SHOWN}`,
  );
  const lines = [
    `${counted(faultyKeys, 'key has', 'keys have')} intervals that overlap or run backward`,
    ...rows.map((row) => faultInWords(intervals, row, zone)),
    ...(faulty > rows.length ? [`  and ${grouped(faulty - rows.length)} more`] : []),
    'Nothing was imported. Is the key complete? If so, --repair leaves out backward rows, and lets the row that started last hold where several overlap.',
  ];
  return new RirekiError('conflict', lines.join('\n'));
}
