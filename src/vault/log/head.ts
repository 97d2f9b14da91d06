import type { Definition } from '../../model/definition.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock, countIf } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { Horizon } from '../load/route.ts';
import { logOf, timeAfter } from './log.ts';

/** What the log says that the next load must know. */
export interface LogHead extends Horizon {
  lastLoadId: number;
  lastRowId: number;
  lastLogged?: Instant;
  /** The newest as-of of any load, even an undone one. */
  lastAsOf?: Instant;
  /** The server's clock, past the last log row. */
  now: Instant;
}

function headOf(definition: Definition): Sql {
  return sql`
    select ${clock} as clock_time, max(load_id) as load_id, max(row_id) as row_id, max(logged) as logged, max(as_of) as as_of,
      max(case when stands then extract_time end) as newest_extract, max(case when stands then last_time end) as newest_statement
    from (
      select load_id, max(last_row_id) as row_id, max(load_time) as logged, max(last_time) as last_time, max(as_of) as as_of,
        max(case when delivery = 'extract' then as_of end) as extract_time, ${countIf(sql`action = 'undo'`)} = 0 as stands
      from (${logOf(definition)}) as entries group by load_id
    ) as loads`;
}

export async function readLogHead(workspace: Workspace, definition: Definition | undefined): Promise<LogHead> {
  const row = await oneRow(workspace, definition ? headOf(definition) : sql`select ${clock} as clock_time`);
  const time = (name: string) => (row[name] ? instantOf(row[name]) : undefined);
  return {
    lastLoadId: Number(row.load_id ?? 0),
    lastRowId: Number(row.row_id ?? 0),
    lastLogged: time('logged'),
    lastAsOf: time('as_of'),
    newestExtract: time('newest_extract'),
    newestStatement: time('newest_statement'),
    now: timeAfter(String(row.clock_time), time('logged')),
  };
}
