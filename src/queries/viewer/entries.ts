/** The load log as the viewer reads it. Its times always carry their offset, so that each names one instant. */
import type { Definition } from '../../model/definition.ts';
import { type Instant, LAST_INSTANT } from '../../model/time.ts';
import { fromInstant, instant } from '../../sql/expressions.ts';
import { named, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { LOG, logOf, standingLoads } from '../../vault/log/log.ts';
import { filtered } from '../paging.ts';
import { ourColumn, type Report } from '../report.ts';

export const ENTRY_COUNTS = [
  'rows_read',
  'keys_new',
  'keys_changed',
  'keys_removed',
  'keys_unchanged',
  'late_rows',
  'corrections',
] as const;

/** The first or last source time that a load spoke of. An extract speaks of its as-of, whatever times its rows have. */
const covered = (time: Sql) =>
  sql`case when action = 'load' and delivery = 'changes' then ${time} when action = 'load' then as_of end`;

/** Report columns that show instants of the vault, by name, and the select list that gives their `values`. */
export function zonedColumns(zone: string, instants: Record<string, Sql>) {
  const shown = Object.entries(instants).map(([name, time]) => [
    `shown_${name}`,
    fromInstant(time, 'timestamptz', zone),
  ]);
  return {
    columns: Object.keys(instants).map((name) => ourColumn(name, 'timestamptz', `shown_${name}`)),
    values: named(Object.fromEntries(shown)),
  };
}

/** The log rows of some tables, oldest first. A load or an amendment that was taken back has its `undone_at`. */
export function entries(tables: Definition[], zone: string): Report {
  const undoneAt = sql`case when action in ('load', 'amend')
    then max(case when action = 'undo' then load_time end) over (partition by table_name, load_id) end`;
  const times = zonedColumns(zone, {
    load_time: sql`load_time`,
    undone_at: undoneAt,
    first_time: covered(sql`first_time`),
    last_time: covered(sql`last_time`),
  });
  const logged = step('logged', tables.length ? unionAll(tables.map(logOf)) : noRows(LOG.columns));
  return {
    rows: sql`
      select logged.*, ${times.values}, row_number() over (partition by table_name order by load_time desc, load_id desc) as recency
      from ${logged} as logged`,
    columns: [
      ...['table_name', 'action', 'delivery', 'coverage', 'source', 'user_name', 'note'].map((name) =>
        ourColumn(name, 'text'),
      ),
      ...['load_id', ...ENTRY_COUNTS].map((name) => ourColumn(name, 'integer')),
      ...times.columns,
    ],
    order: ['load_time', 'load_id'],
    zone,
  };
}

/** The last `count` of each table's `entries`. */
export function latest(report: Report, count: number): Report {
  return filtered(report, sql`recency <= ${count}`);
}

/**
 * One row about the loads that stood at `knownAt`: `newest` is the last time up to `until` at which one of them began to
 * speak, and `previous` is the last time before that of which one spoke.
 */
export function lastTwoTimes(definition: Definition, knownAt?: Instant, until = LAST_INSTANT): Sql {
  const spans = step(
    'covered_times',
    sql`select ${covered(sql`first_time`)} as first_covered, ${covered(sql`last_time`)} as last_covered
    from ${step('standing_loads', standingLoads(definition, knownAt))} as loads`,
  );
  const compared = step(
    'with_newest',
    sql`select last_covered, max(first_covered) over () as newest_start from ${spans} as spans where first_covered <= ${instant(until)}`,
  );
  return sql`
    select max(newest_start) as newest, max(case when last_covered < newest_start then last_covered end) as previous
    from ${compared} as spans`;
}
