/**
 * These expressions work out an event's position in its database's log, from the `source` block that each connector
 * writes. They must not change once released, because new events are compared with the positions that a history has
 * stored.
 */
import { list, raw, type Sql, sql } from '../../../sql/fragment.ts';

/** The members of `source` that the expressions below read. */
export const POSITION_MEMBERS = ['lsn', 'sequence', 'file', 'pos', 'row', 'commit_lsn', 'scn', 'ord'];

const source = (member: string) => raw(`event.source."${member}"`);
/** Reads a member of `source` that few connectors have. It parses the body again, which only their events pay for. */
const rareSource = (member: string) => raw(`(body ->> '/source/${member}')`);

/**
 * PostgreSQL's `source.sequence` is the text `["last commit", "own lsn"]`. The last commit comes first because a row
 * can be logged before another transaction deletes its key, and still commit after it. A row of an incremental
 * snapshot has no `lsn`, and stands where the connector had got to in the log.
 */
function postgres(): Sql {
  const inPair = (at: number) => sql`try_cast(split_part(${source('sequence')}, '"', ${at}) as bigint)`;
  const position = (lastCommit: Sql, own: Sql) =>
    sql`cast(greatest(${lastCommit}, ${own}) as hugeint) * 10000000000000000000`;
  const [lsn, lastCommit] = [sql`try_cast(${source('lsn')} as bigint)`, inPair(2)];
  // Where the pair starts with null, its first number is the event's own lsn, which changes nothing below.
  const reached = sql`case when starts_with(${source('sequence')}, '["') then ${inPair(4)} else ${inPair(2)} end`;
  return sql`case when ${source('lsn')} is not null then ${position(lastCommit, lsn)} + ${lsn}
    else ${position(lastCommit, reached)} + coalesce(${reached}, 0) end`;
}

/**
 * This is the position for MySQL and MariaDB. There is room for 10^14 bytes in a binlog file, and for 10^10 rows in one
 * of its events.
 */
const BINLOG = sql`try(cast(regexp_extract(${source('file')}, '\\d+$') as hugeint) * 1000000000000000000000000
  + cast(${source('pos')} as hugeint) * 10000000000 + cast(coalesce(${source('row')}, '0') as hugeint))`;

/**
 * MongoDB's cluster time is a second, and `ord` counts the operations within it. A snapshot's row has no cluster time,
 * and comes before the changes of the second in which it was read, so that it cannot overrule them.
 */
const MONGODB = sql`try(case when event.source.ts_ms > 0
  then cast(event.source.ts_ms // 1000 as hugeint) * 10000000000 + greatest(cast(${source('ord')} as bigint), 0)
  else cast(event.ts_ms // 1000 as hugeint) * 10000000000 end)`;

/** The position of an event whose connector gives one that fits a number. */
export const NUMBER_POSITION = sql`case
  when ${source('lsn')} is not null or starts_with(${source('sequence')}, '[') then ${postgres()}
  when ${source('file')} <> '' then ${BINLOG}
  when ${source('ord')} is not null then ${MONGODB} end`;

/** Whether an event must have a `NUMBER_POSITION`. */
export const CLAIMS_NUMBER_POSITION = sql`(${source('lsn')} is not null or ${source('file')} <> '')`;

/**
 * Pads a whole number, so that its text sorts as the number does. Anything else, such as Informix's -1 for none,
 * becomes zero.
 */
const padded = (number: Sql, width = 20) => sql`lpad(coalesce(regexp_extract(${number}, '^\\d+$'), ''), ${width}, '0')`;
const joined = (parts: Sql[]) => sql`lower(concat_ws('/', ${list(parts.map((part) => sql`coalesce(${part}, '')`))}))`;

/** SQL Server and Db2 write their positions as hexadecimal of a fixed width. Only SQL Server has the serial number. */
const SQL_SERVER = joined([source('commit_lsn'), rareSource('change_lsn'), padded(rareSource('event_serial_no'), 10)]);

/** Informix uses the same names for decimal numbers. The letter sorts them after the unpadded ones of release 0.1. */
const INFORMIX = joined([sql`'n'`, padded(source('commit_lsn')), padded(rareSource('change_lsn'))]);

/**
 * Oracle's position is the commit's system change number (SCN), which a snapshot lacks, and then the change's own.
 * Changes may share an SCN. LogMiner orders those by their redo record (`rs_id`, `ssn`), and XStream by `lcr_position`.
 */
const ORACLE = joined([
  sql`greatest(${padded(rareSource('commit_scn'))}, ${padded(source('scn'))})`,
  padded(source('scn')),
  sql`trim(coalesce(${rareSource('rs_id')}, ${rareSource('lcr_position')}))`,
  padded(rareSource('ssn'), 10),
]);

/** The position of an event whose connector gives one that is too long for a number. It sorts as text. */
export const TEXT_POSITION = sql`case
  when ${source('commit_lsn')} is not null
    then case when ${rareSource('connector')} like 'informix%' then ${INFORMIX} else ${SQL_SERVER} end
  when ${source('scn')} is not null then ${ORACLE} end`;
