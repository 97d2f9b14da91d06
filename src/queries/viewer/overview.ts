import { type Definition, keyOf } from '../../model/definition.ts';
import { countIf } from '../../sql/expressions.ts';
import { list, type Sql, sql, text, unionAll } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { standingLoads } from '../../vault/log/log.ts';
import { isOpen, versions } from '../../vault/rules/from-vault.ts';
import { historyTime } from '../../vault/rules/versions.ts';
import { slots } from '../../vault/schema/satellites.ts';
import { ourColumn, type Report } from '../report.ts';
import { shownText } from '../shown-text.ts';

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
