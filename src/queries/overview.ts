import { type Definition, keyOf } from '../model/definition.ts';
import { countIf } from '../sql/expressions.ts';
import { list, type Sql, sql, text, unionAll } from '../sql/fragment.ts';
import { noRows } from '../sql/patch.ts';
import { LOG, logOf, standingLoads } from '../vault/log/log.ts';
import { isOpen, versions } from '../vault/rules/from-vault.ts';
import { historyTime } from '../vault/rules/versions.ts';
import { slots } from '../vault/schema/satellites.ts';
import { ourColumn, type Report } from './report.ts';
import { shownText } from './shown-text.ts';

const COUNTS = ['keys_ever', 'keys_now', 'versions', 'loads'];
const COLUMNS = [
  { name: 'table_name', type: 'text' } as const,
  ...COUNTS.map((name) => ({ name, type: 'integer' }) as const),
  ...['last_load_time', 'last_source', 'timezone'].map((name) => ({ name, type: 'text' }) as const),
];

function sizeOf(definition: Definition): Sql {
  const key = list(slots(keyOf(definition)));
  const { timeType, timezone } = definition;
  const shownTime = shownText(historyTime(definition, sql`last_time`), { type: timeType }, timezone);
  return sql`
    select ${text(definition.name)} as table_name, keys_ever, keys_now, versions, loads,
      ${shownTime} as last_load_time, last_source, ${text(timezone)} as timezone
    from (
      select count(*) as versions, ${countIf(isOpen(definition, sql`valid_to`))} as keys_now
      from (${versions(definition)}) as stored_versions
    ) as version_counts
    cross join (
      select count(*) as keys_ever from (select distinct ${key} from (${versions(definition)}) as stored_versions) as each_key
    ) as key_counts
    cross join (
      select count(*) as loads, max(load_time) as last_time, max(case when recency = 1 then source end) as last_source
      from (
        select load_time, source, row_number() over (order by load_time desc) as recency
        from (${standingLoads(definition)}) as standing
      ) as ranked
    ) as load_counts`;
}

/** Each table's size and last standing load. Tables differ in zone and time type, so the time is text. */
export function overview(tables: Definition[]): Report {
  return {
    rows: tables.length ? unionAll(tables.map(sizeOf)) : noRows(COLUMNS),
    columns: COLUMNS.map(({ name, type }) => ourColumn(name, type)),
    order: ['table_name'],
    zone: 'UTC',
  };
}

/** The counts of each table's last `count` log entries, oldest first. */
export function recentLoads(tables: Definition[], count: number): Report {
  const counts = ['load_id', 'keys_new', 'keys_changed', 'keys_removed', 'late_rows', 'corrections'];
  return {
    rows: sql`
      select * from (
        select entries.*, row_number() over (partition by table_name order by load_time desc) as recency
        from (${tables.length ? unionAll(tables.map(logOf)) : noRows(LOG.columns)}) as entries
      ) as ranked where recency <= ${count}`,
    columns: [
      ourColumn('table_name', 'text'),
      ourColumn('action', 'text'),
      ...counts.map((name) => ourColumn(name, 'integer')),
    ],
    order: ['load_time'],
    zone: 'UTC',
  };
}

/** A table's log in brief, with the first and last source time that each load spoke of. */
export function milestones(definition: Definition): Report {
  const { timeType } = definition;
  const covered = (time: Sql) =>
    historyTime(definition, sql`case when delivery = 'changes' then ${time} else as_of end`);
  return {
    rows: sql`
      select entries.*, ${historyTime(definition, sql`load_time`)} as shown_load_time,
        ${covered(sql`first_time`)} as shown_first, ${covered(sql`last_time`)} as shown_last
      from (${logOf(definition)}) as entries where action in ('load', 'undo')`,
    columns: [
      ourColumn('load_id', 'integer'),
      ourColumn('action', 'text'),
      ourColumn('load_time', timeType, 'shown_load_time'),
      ourColumn('first_time', timeType, 'shown_first'),
      ourColumn('last_time', timeType, 'shown_last'),
      ourColumn('source', 'text'),
      ourColumn('late_rows', 'integer'),
      ourColumn('corrections', 'integer'),
    ],
    order: ['load_time'],
    zone: definition.timezone,
  };
}
