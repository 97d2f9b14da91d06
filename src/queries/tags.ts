import type { Instant } from '../model/time.ts';
import type { NamedType } from '../model/types.ts';
import { fromInstant, instant } from '../sql/expressions.ts';
import { type Sql, sql, step, table } from '../sql/fragment.ts';
import { LOG } from '../vault/log/log.ts';
import type { Clock } from './log.ts';
import { ourColumn, type Report } from './report.ts';

/** The table of tags. The first tag creates it. Its times are zone-less, in UTC. */
export const TAGS: { name: string; columns: NamedType[] } = {
  name: 'rireki_tags',
  columns: [
    { name: 'name', type: 'text' },
    { name: 'known_at', type: 'timestamp' },
    // A JSON object that gives, for each table, the `load_time` of the last log row that the tag includes.
    { name: 'last_load_times', type: 'text' },
    { name: 'tagged_at', type: 'timestamp' },
    { name: 'user_name', type: 'text' },
    { name: 'note', type: 'text' },
  ],
};

/** The `last_load_time` of each `table_name` in the log, up to `knownAt` if that is given. */
export function lastLoadTimes(knownAt?: Instant): Sql {
  return sql`
    select table_name, max(load_time) as last_load_time from ${table(LOG.name)}
    where ${knownAt ? sql`load_time <= ${instant(knownAt)}` : sql`true`} group by table_name`;
}

/** Rows of `rireki_tags` in the order of the moments that they name, with their times on the user's clock. */
export function tagList(tags: Sql, { timezone, timeType }: Clock): Report {
  const shown = (time: Sql) => fromInstant(time, timeType, timezone);
  return {
    rows: sql`
      select tags.*, ${shown(sql`known_at`)} as shown_known_at, ${shown(sql`tagged_at`)} as shown_tagged_at
      from ${step('tags', tags)} as tags`,
    columns: [
      ourColumn('name', 'text'),
      ourColumn('known_at', timeType, 'shown_known_at'),
      ourColumn('tagged_at', timeType, 'shown_tagged_at'),
      ourColumn('user_name', 'text'),
      ourColumn('note', 'text'),
    ],
    order: ['known_at', 'tagged_at'],
    zone: timezone,
  };
}
