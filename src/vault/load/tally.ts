/**
 * Compares an extract with the stored state, and counts both in the same scan. The rows that differ keep their columns.
 * The others have theirs blanked, so that grouping turns them into one row.
 *
 *   is_differing  c0    c1    extract_rows  known_keys
 *   true          7     b     1             1
 *   true          9     null  0             1             a key that the extract lacks
 *   false         null  null  998           998
 */
import type { Workspace } from '../../sql/engine.ts';
import { countIf } from '../../sql/expressions.ts';
import { list, named, raw, type Sql, sql, step } from '../../sql/fragment.ts';

/** Past this many columns, grouping by them all is too much for an engine that limits its plans. */
const MOST_COLUMNS = 100;

/** An extract's rows, joined to the stored state. */
export interface Joined {
  columns: Record<string, Sql>;
  from: Sql;
  isDiffering: Sql;
}

export interface Tally {
  /** A step with the rows that differ. */
  differing: Sql;
  /** Each of these is a subquery that counts over all the rows. */
  totals: { extractRows: Sql; storedKeys: Sql; untimedRows: Sql };
}

export function isWorthTallying({ dialect: { capabilities } }: Workspace, { columns }: Joined): boolean {
  return (
    capabilities.paysForScans === true && !(capabilities.limitsPlans && Object.keys(columns).length > MOST_COLUMNS)
  );
}

export function tally(workspace: Workspace, { columns, from, isDiffering }: Joined): Tally {
  const names = Object.keys(columns).map(raw);
  const compared = step(
    'compared',
    sql`select ${named(columns)}, coalesce(${isDiffering}, false) as is_differing from ${from}`,
  );
  const blanked = step(
    'blanked',
    sql`select is_differing, ${list(names.map((name) => sql`case when is_differing then ${name} end as ${name}`))},
      is_delivered as is_in_extract, is_known as is_stored, written_time is not null and source_time is null as is_untimed
    from ${compared}`,
  );
  const tallied = workspace.stage(
    'tallied',
    sql`select is_differing, ${list(names)}, ${countIf(sql`is_in_extract`)} as extract_rows,
      ${countIf(sql`is_stored`)} as known_keys, ${countIf(sql`is_untimed`)} as untimed_rows
    from ${blanked} group by is_differing, ${list(names)}`,
  );
  const total = (column: Sql) => sql`(select sum(${column}) from ${tallied})`;
  return {
    differing: step('differing', sql`select ${list(names)} from ${tallied} where is_differing`),
    totals: {
      extractRows: total(sql`extract_rows`),
      storedKeys: total(sql`known_keys`),
      untimedRows: total(sql`untimed_rows`),
    },
  };
}
