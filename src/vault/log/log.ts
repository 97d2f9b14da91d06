import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { SNAPSHOT_PREFIX } from '../../model/resync.ts';
import { type Instant, instantOf, later } from '../../model/time.ts';
import type { ColumnType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock, instant, isAmongFew, literal, nullOf } from '../../sql/expressions.ts';
import { identifier, list, nothing, Sql, sql, step, table, text, unionAll } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { insertion, type Write } from '../../sql/writes.ts';

/** Its times are zone-less, in UTC. */
const COLUMNS = {
  table_name: 'text',
  generation: 'integer',
  /** `load`, `amend`, `undo`, `erase`, `rebuild` or `drop`. */
  action: 'text',
  /** For an undo, the load that it took back. */
  load_id: 'integer',
  load_time: 'timestamp',
  delivery: 'text',
  source: 'text',
  fingerprint: 'text',
  as_of: 'timestamp',
  /** Set only for an extract that has a place in a change log, such as a truncate. */
  as_of_sequence: 'text',
  /** The instants of its first and last statement. */
  first_time: 'timestamp',
  last_time: 'timestamp',
  rows_read: 'integer',
  keys_new: 'integer',
  keys_changed: 'integer',
  keys_removed: 'integer',
  keys_unchanged: 'integer',
  late_rows: 'integer',
  corrections: 'integer',
  /** JSON: how many rows changed each column. */
  changed_columns: 'text',
  /** JSON: how many rows went into each satellite and the tracking table; for an erasure, how many left, as negative. */
  rows_written: 'text',
  last_row_id: 'integer',
  /** A stream's position, or a `since` source's high-water mark. */
  source_position: 'text',
  seconds: 'float',
  bytes_billed: 'integer',
  user_name: 'text',
  note: 'text',
  /** What a load covered: `all` of the table, a `part` of it, or only its own `rows`. It is null for loads of format 1. */
  coverage: 'text',
} as const satisfies Record<string, ColumnType>;

export const LOG: TableSpec = {
  name: 'rireki_loads',
  columns: Object.entries(COLUMNS).map(([name, type]) => ({ name, type })),
  indexes: [[identifier('table_name'), identifier('load_time')]],
  clusterBy: ['table_name'],
};

export type LogRow = { action: string; load_time: Instant } & {
  [Name in keyof typeof COLUMNS]?: string | number | Sql | null;
};

type Logged = Pick<Definition, 'name' | 'generation' | 'olderFormat'>;

/** Who did something, and why. */
export type Signature = Pick<LogRow, 'user_name' | 'note'>;

function logValues({ name, generation }: Logged, row: LogRow): Sql {
  const cells: Record<string, LogRow['note']> = { ...row, table_name: name, generation };
  const values = LOG.columns.map(({ name, type }) => {
    const cell = cells[name];
    return cell instanceof Sql ? cell : literal(cell?.toString() ?? null, type);
  });
  return list(values);
}

/** Adds a row to the log. With a `from` clause it adds one for each row of that, and the values may refer to it. */
export function logging(definition: Logged, row: LogRow, from: Sql = nothing): Write {
  return insertion(LOG, sql`select ${logValues(definition, row)} ${from}`);
}

/** Adds a row for each of several tables, in one statement. */
export function loggingFor(rows: [Logged, LogRow][]): Write {
  return insertion(LOG, unionAll(rows.map(([definition, row]) => sql`select ${logValues(definition, row)}`)));
}

/** The whole log, to follow `from`, with today's columns whichever storage format it is in. */
export function logRows(format?: number): Sql {
  if (format !== 1) return table(LOG.name);
  // The columns are named because a migration may have added its own by now.
  const columns = LOG.columns.map(({ name, type }) =>
    name === 'coverage' ? sql`${nullOf(type)} as coverage` : identifier(name),
  );
  return sql`(select ${list(columns)} from ${table(LOG.name)}) as load_log`;
}

/** A table's log rows since it was last dropped. */
export function logOf({ name, generation, olderFormat }: Logged): Sql {
  return sql`select * from ${logRows(olderFormat)} where table_name = ${text(name)} and generation = ${generation}`;
}

/** A step with the loads, amendments and undos among some log rows. The first two have an `undone_at` if they were undone. */
export function withUndoTimes(entries: Sql): Sql {
  const undoTime = sql`max(case when action = 'undo' then load_time end) over (partition by table_name, generation, load_id)`;
  return step(
    'with_undo_times',
    sql`select *, case when action <> 'undo' then ${undoTime} end as undone_at
    from ${entries} as entries where action in ('load', 'amend', 'undo')`,
  );
}

/**
 * Each load's or amendment's `load_id` and `load_time`, and `undone_at` if it has been undone. An undo that repaired
 * later loads wrote rows of its own, so it is listed too. It has the number of the load that it undid, and stands for good.
 */
export function loadSpans(definition: Logged): Sql {
  return sql`select load_id, load_time, undone_at from ${withUndoTimes(step('entries', logOf(definition)))} as entries
    where action <> 'undo' or rows_written is not null`;
}

/**
 * Whether a load stands: it has been committed and has not been undone, either now or at a `moment`. The row must have
 * the columns of `loadSpans`, under the alias `spans` unless another is given.
 */
export function spanStands(moment?: Sql, spans: Sql = sql`spans`): Sql {
  if (!moment) return sql`${spans}.undone_at is null`;
  return sql`(${spans}.load_time <= ${moment} and (${spans}.undone_at is null or ${spans}.undone_at > ${moment}))`;
}

function isOfLoads(definition: Logged, where: Sql): Sql {
  return isAmongFew(
    sql`load_time`,
    sql`select load_time from ${step('load_spans', loadSpans(definition))} as spans where ${where}`,
  );
}

/** Whether the load that wrote a row was committed, even if it has been undone since. */
export function isLogged(definition: Logged): Sql {
  return isOfLoads(definition, sql`true`);
}

/** Whether the load that wrote a row stands, or stood at a moment. The rows of a failed commit belong to no load. */
export function isStanding(definition: Logged, knownAt?: Instant): Sql {
  return isOfLoads(definition, spanStands(knownAt && instant(knownAt)));
}

/** Whether a row's load was made or undone after a moment. */
export function isChangedSince(definition: Logged, moment: Instant): Sql {
  return isOfLoads(definition, sql`coalesce(undone_at, load_time) > ${instant(moment)}`);
}

/** The log rows of the loads that stand, or stood at a moment. */
export function standingLoads(definition: Logged, knownAt?: Instant): Sql {
  return sql`select * from ${step('entries', logOf(definition))} as entries where action = 'load' and ${isStanding(definition, knownAt)}`;
}

/** The same with the amendments. */
export function standingEntries(definition: Logged): Sql {
  return sql`select * from ${step('entries', logOf(definition))} where action in ('load', 'amend') and ${isStanding(definition)}`;
}

export async function timeOfLoad(workspace: Workspace, definition: Logged, loadId: number): Promise<Instant> {
  const wanted = Number.isSafeInteger(loadId) ? loadId : -1;
  const { found, last } = await oneRow(
    workspace,
    sql`select max(case when load_id = ${wanted} then load_time end) as found, max(load_id) as last
        from (${logOf(definition)}) as entries where action in ('load', 'amend')`,
  );
  if (found) return instantOf(found);
  const remedy = last ? `Its loads are numbered 1 to ${last}; \`rireki log ${definition.name}\` lists them.` : '';
  throw new RirekiError('not_found', `${definition.name} has no load ${loadId}. ${remedy}`.trim());
}

/**
 * Returns the stream position or high-water mark from which a table's source is read on. An undo sets it back to before
 * the undone load, however old that is, so that the load's rows are read again. A position therefore counts only if it
 * was stored after every undo of that load or an earlier one from the source.
 *
 *   load  position  loaded  undone  counts
 *   1     100       9:00            yes, and it is the answer until load 4
 *   2     200       9:10    9:30    no
 *   3     300       9:20            no
 *   4     300       9:40            yes
 */
export async function lastPosition(workspace: Workspace, definition: Logged): Promise<string | undefined> {
  const loads = step(
    'loads',
    sql`select load_id, load_time as loaded_at, undone_at, source as source_name,
      case when source_position not like ${text(`${SNAPSHOT_PREFIX}%`)} then source_position end as stored_position
    from ${withUndoTimes(step('entries', logOf(definition)))} as entries where action = 'load'`,
  );
  // A batch that has a truncate makes several loads, and only the last of them stores a position.
  const ofSource = step(
    'with_last_undo',
    sql`select *, max(undone_at) over (order by load_id) as last_undo from ${loads} as loads
    where source_name in (select source_name from ${loads} as positioned where stored_position is not null)`,
  );
  const [row] = await allRows(
    workspace,
    sql`select stored_position from ${ofSource} as loads
    where stored_position is not null and coalesce(last_undo < loaded_at, true) order by load_id desc limit 1`,
  );
  return row?.stored_position ?? undefined;
}

/** The clock, or just after the last log row if the clock has gone back. */
export function timeAfter(clockCell: string, last: Instant | undefined): Instant {
  const time = instantOf(clockCell);
  return last && last >= time ? later(last, 1n) : time;
}

/** The time for some tables' next log row. Take it during a turn. */
export async function nextLogTime(workspace: Workspace, ...definitions: Logged[]): Promise<Instant> {
  const entries = unionAll(definitions.map(logOf));
  const last = definitions.length ? sql`, max(load_time) as last from (${entries}) as entries` : nothing;
  const row = await oneRow(workspace, sql`select ${clock} as clock_time ${last}`);
  return timeAfter(String(row.clock_time), row.last ? instantOf(row.last) : undefined);
}
