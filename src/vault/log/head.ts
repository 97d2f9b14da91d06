import type { Definition } from '../../model/definition.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock } from '../../sql/expressions.ts';
import { labelled, type Sql, sql, step } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import { loadSpans, logOf, spanStands, timeAfter } from './log.ts';

/** An extract of the whole table that is the log's last entry, and later than all other statements. `latest_*` equals it. */
export interface CurrentExtract {
  rowsRead: number;
  presentKeys: number;
}

/** What the next load needs to know from the load log. */
export interface LogHead {
  lastLoadId: number;
  lastRowId: number;
  lastLogged?: Instant;
  /** The newest positions among the loads that stand. */
  newestExtract?: Instant;
  newestStatement?: Instant;
  /** The newest as-of of any load, even an undone one. */
  lastAsOf?: Instant;
  /** The fingerprint in the last log row, if that is a load's. */
  lastFingerprint?: string;
  currentExtract?: CurrentExtract;
  /** Roughly how many keys are present, by the counts of all loads. */
  keysLogged: number;
  /** The server's clock, or just after the last log row if that is later. */
  now: Instant;
}

function headOf(definition: Definition): Sql {
  const stands = sql`action = 'load' and ${spanStands()}`;
  const entries = step(
    'log_entries',
    sql`select *, load_time = max(load_time) over () as is_last from ${step('log_rows', logOf(definition))}`,
  );
  const ofLast = (value: Sql) => sql`max(case when is_last and action = 'load' then ${value} end)`;
  return sql`
    select ${clock} as clock_time, max(entries.load_id) as load_id, max(last_row_id) as row_id,
      max(entries.load_time) as logged, max(as_of) as as_of,
      max(case when ${stands} and delivery = 'extract' then as_of end) as newest_extract,
      max(case when ${stands} then last_time end) as newest_statement,
      max(case when ${stands} and not is_last then last_time end) as newest_before_last,
      sum(case when ${stands} then keys_new - keys_removed end) as keys_logged, ${ofLast(sql`fingerprint`)} as last_fingerprint,
      ${ofLast(sql`case when coverage = 'all' then as_of end`)} as last_whole_as_of, ${ofLast(sql`rows_read`)} as last_rows,
      ${ofLast(sql`keys_new + keys_changed + keys_unchanged`)} as last_keys
    from ${entries} as entries
    left join ${step('load_spans', loadSpans(definition))} as spans on spans.load_id = entries.load_id`;
}

export async function readLogHead(workspace: Workspace, definition: Definition | undefined): Promise<LogHead> {
  const row = await oneRow(
    workspace,
    labelled('read log head', definition ? headOf(definition) : sql`select ${clock} as clock_time`),
  );
  const time = (name: string) => (row[name] ? instantOf(row[name]) : undefined);
  const isCurrent = (time('last_whole_as_of') ?? '') > (time('newest_before_last') ?? '');
  return {
    lastLoadId: Number(row.load_id ?? 0),
    lastRowId: Number(row.row_id ?? 0),
    lastLogged: time('logged'),
    lastAsOf: time('as_of'),
    newestExtract: time('newest_extract'),
    newestStatement: time('newest_statement'),
    lastFingerprint: row.last_fingerprint ?? undefined,
    currentExtract: isCurrent ? { rowsRead: Number(row.last_rows), presentKeys: Number(row.last_keys) } : undefined,
    keysLogged: Number(row.keys_logged ?? 0),
    now: timeAfter(String(row.clock_time), time('logged')),
  };
}

/** The columns of a load's log row that the head depends on. */
export type LoggedLoad = Record<
  'load_id' | 'last_row_id' | 'rows_read' | `keys_${'new' | 'changed' | 'removed' | 'unchanged'}`,
  number
> & {
  load_time: Instant;
  delivery: string;
  coverage: string;
  as_of?: Instant;
  last_time?: Instant;
  fingerprint?: string;
};

/** What `readLogHead` will give once a load has added its `row` to the log. */
export function headAfterLoad(head: LogHead, row: LoggedLoad): Omit<LogHead, 'now'> {
  const newer = (a?: Instant, b?: Instant) => (b && b > (a ?? '') ? b : a);
  const isCurrent = row.coverage === 'all' && (row.as_of ?? '') > (head.newestStatement ?? '');
  const presentKeys = row.keys_new + row.keys_changed + row.keys_unchanged;
  return {
    lastLoadId: row.load_id,
    lastRowId: row.last_row_id,
    lastLogged: row.load_time,
    lastAsOf: newer(head.lastAsOf, row.as_of),
    newestExtract: newer(head.newestExtract, row.delivery === 'extract' ? row.as_of : undefined),
    newestStatement: newer(head.newestStatement, row.last_time),
    lastFingerprint: row.fingerprint,
    currentExtract: isCurrent ? { rowsRead: row.rows_read, presentKeys } : undefined,
    keysLogged: head.keysLogged + row.keys_new - row.keys_removed,
  };
}
