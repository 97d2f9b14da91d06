import type { TimeType } from '../model/settings.ts';
import type { Instant } from '../model/time.ts';
import { fromInstant } from '../sql/expressions.ts';
import { type Sql, sql, step } from '../sql/fragment.ts';
import { happenedBy } from './history.ts';
import { ourColumn, type Report } from './report.ts';

const COUNTS = ['rows_read', 'keys_new', 'keys_changed', 'keys_removed', 'keys_unchanged', 'late_rows', 'corrections'];

/** How times are shown. */
export interface Clock {
  timezone: string;
  timeType: TimeType;
}

/** Some rows of `rireki_loads`, oldest first, with their times on the user's clock. */
export function log(entries: Sql, { timezone, timeType }: Clock, knownAt?: Instant): Report {
  const shown = (time: Sql) => fromInstant(time, timeType, timezone);
  return {
    rows: sql`
      select entries.*, ${shown(sql`load_time`)} as shown_load_time, ${shown(sql`as_of`)} as shown_as_of
      from ${step('log_entries', entries)} as entries where ${happenedBy(sql`load_time`, knownAt)}`,
    columns: [
      ourColumn('table_name', 'text'),
      ourColumn('load_id', 'integer'),
      ourColumn('action', 'text'),
      ourColumn('load_time', timeType, 'shown_load_time'),
      ourColumn('delivery', 'text'),
      ourColumn('source', 'text'),
      ourColumn('as_of', timeType, 'shown_as_of'),
      ...COUNTS.map((name) => ourColumn(name, 'integer')),
      ourColumn('changed_columns', 'json'),
      ourColumn('seconds', 'float'),
      ourColumn('bytes_billed', 'integer'),
      ourColumn('user_name', 'text'),
      ourColumn('note', 'text'),
    ],
    order: ['load_time', 'table_name', 'load_id'],
    zone: timezone,
  };
}
