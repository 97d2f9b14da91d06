import { mergedSettings, type TableSettings } from '../../../model/settings.ts';
import { fromMicros, type Instant } from '../../../model/time.ts';
import type { Cell } from '../../../model/types.ts';
import { allOf, commaThen, list, raw, type Sql, sql, text } from '../../../sql/fragment.ts';
import { allRows, oneRow } from '../../../sql/results.ts';
import type { Relation } from '../../typing/relation.ts';
import { columnsOf, type EventColumn, hasPlaceholderUnderNewKey, placeholderSettings } from './columns.ts';
import { type Documents, documentsOf, written } from './documents.ts';
import type { Events } from './events.ts';
import { type Rejects, rejectsOf } from './rejects.ts';
import { impliedSettings, relationOf } from './relation.ts';
import { chooseTable } from './tables.ts';
import type { Target } from './target.ts';

/** The changes to one table in a batch of events. */
export interface Changes {
  /** Ordinary rows, with columns for their time, sequence and deletion. */
  relation: Relation;
  count: number;
  /** The time of the newest change. */
  latest?: Instant;
  /** The settings that name those columns, the stream's table, and the columns with placeholders. */
  settings: TableSettings;
  /** Whether a placeholder may stand for a value that the row had under another key. */
  changesKeys: boolean;
  followsLog: boolean;
  /** Whether the log's events came with neither times nor positions going back, so that the two orders agree. */
  isInOrder: boolean;
  truncations: { time: Instant; sequence: Cell }[];
  rejects: Rejects;
  /** The other tables that the stream has events for. */
  others: string[];
}

const NO_KEY =
  "it is a delete that does not hold the key (with PostgreSQL, the table's REPLICA IDENTITY must cover it)";

/** Selects each row with its values converted to their types, as `v0`, `v1`, …, and with a `problem` if that failed. */
function decoded({ table, key }: Documents, columns: EventColumn[]): Sql {
  const values = columns.map(({ value }, at) => sql`${value} as ${raw(`v${at}`)}`);
  const unreadable = columns.flatMap(({ name, type = 'number', mayFail }, at) =>
    mayFail
      ? sql` when ${written(at)} is not null and ${raw(`v${at}`)} is null
          then ${text(`column ${name}: `)} || to_json(left(${written(at)}, 80)) || ${text(` cannot be read as ${type}`)}`
      : [],
  );
  const lacksKey = allOf(key.map((at) => sql`${written(at)} is null`));
  return sql`
    select place, is_deleted, micros, sequence ${commaThen(columns.map((_, at) => raw(`v${at}`)))},
      case when ${lacksKey} then case when is_deleted then ${text(NO_KEY)} else 'its row has no key' end
        ${list(unreadable, '')} end as problem
    from (select * ${commaThen(values)} from ${table})`;
}

/**
 * Finds the deletes that an insert reverses at the same log position. When an update changes the source's primary key,
 * the log has a delete and an insert. If the history is keyed by other columns, that is only an update.
 */
function cancelledDeletes(rows: Sql, deletes: Sql, key: number[]): Sql {
  const same = ['sequence', ...key.map((at) => `v${at}`)].map((name) => raw(`gone.${name} = kept.${name}`));
  return sql`select gone.place from ${deletes} as gone join ${rows} as kept on ${allOf(same)}
    where not kept.is_deleted`;
}

async function truncationsIn(events: Events, readable: Sql): Promise<Changes['truncations']> {
  const rows = await allRows(
    events.scratch,
    sql`select min(micros) as micros, cast(sequence as varchar) as position from ${events.table} where ${readable} and op = 'truncate'
        group by sequence, case when sequence is null then micros end order by sequence, 1`,
  );
  return rows.map(({ micros, position = null }) => ({ time: fromMicros(BigInt(String(micros))), sequence: position }));
}

async function cameInOrder({ scratch, table }: Events, readable: Sql): Promise<boolean> {
  const { steps_back } = await oneRow(
    scratch,
    sql`select count(*) as steps_back from (
          select micros < lag(micros) over () or sequence < lag(sequence) over () as goes_back
          from ${table} where ${readable} and sequence is not null)
        where goes_back`,
  );
  return steps_back === '0';
}

/** Picks one table's events and decodes them into rows. It drops `events.table`, to free its memory. */
export async function changesOf(events: Events, target: Target, source: string): Promise<Changes> {
  const { scratch } = events;
  const fromTable = target.settings.from_table;
  const { isOurs, chosen, others } = await chooseTable(events, { source, name: target.name, fromTable });
  const settings = { ...impliedSettings(events, target.settings), ...(chosen && { from_table: chosen }) };
  // If the rows have their own column for deletion, tombstones are skipped.
  const isWanted = settings.deleted ? sql`op is not null` : sql`op = 'put'`;
  const readable = sql`${isOurs} and ${isWanted} and problem is null`;
  const documents = await documentsOf(events, readable, target, source);
  const columns = await columnsOf(events, documents, target);
  // Decoded values are kept in a table only if decoding does some work. Otherwise the copy would cost more.
  const isCostly = columns.some(({ mayFail }) => mayFail);
  const rows = isCostly ? scratch.stage('decoded', decoded(documents, columns)) : sql`(${decoded(documents, columns)})`;
  const unreadable = scratch.stage('unreadable', sql`select place, problem from ${rows} where problem is not null`);
  const rejects = await rejectsOf(
    events,
    sql`select rowid as place, problem from ${events.table} where ${isOurs} and problem is not null
        union all select place, problem from ${unreadable}`,
  );
  const changesKeys = await hasPlaceholderUnderNewKey(scratch, documents, columns);
  const stagedRows = isCostly ? rows : documents.table;
  const truncations = await truncationsIn(events, readable);
  const isInOrder = events.followsLog && (await cameInOrder(events, readable));
  // The load that follows needs the memory.
  await scratch.execute(sql`drop table ${events.table}`);
  await scratch.execute(isCostly ? sql`drop table ${documents.table}` : sql`alter table ${stagedRows} drop document`);
  await scratch.execute(sql`delete from ${stagedRows} where place in (select place from ${unreadable})`);
  const deletes = scratch.stage('deletes', sql`select * from ${rows} where is_deleted`);
  await scratch.execute(
    sql`delete from ${stagedRows} where is_deleted and place in (${cancelledDeletes(rows, deletes, documents.key)})`,
  );
  const { total, latest } = await oneRow(scratch, sql`select count(*) as total, max(micros) as latest from ${rows}`);
  return {
    relation: relationOf({ events, rows, columns, source, target, implied: settings }),
    count: Number(total),
    latest: latest ? fromMicros(BigInt(latest)) : undefined,
    settings: mergedSettings({ columns: placeholderSettings(columns, target) }, settings),
    changesKeys,
    followsLog: events.followsLog,
    isInOrder,
    truncations,
    rejects,
    others,
  };
}
