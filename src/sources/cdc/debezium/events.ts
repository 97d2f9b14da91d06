import type { ColumnType } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { list, raw, type Sql, sql, text } from '../../../sql/fragment.ts';
import { oneRow } from '../../../sql/results.ts';
import type { Events } from '../events/events.ts';
import { hasLargeFraction, MANY_DECIMALS, objectOrNull, withDigitsKept } from '../events/json.ts';
import { shapesIn, unwrapped } from './envelope.ts';

/** What is read of an event, in one parse. */
const STRUCTURE = {
  op: 'varchar',
  before: 'json',
  after: 'json',
  ts_ms: 'bigint',
  source: {
    ts_ms: 'bigint',
    ts_us: 'bigint',
    ...Object.fromEntries(
      ['db', 'schema', 'table', 'lsn', 'sequence', 'file', 'pos', 'row', 'commit_lsn'].map((name) => [name, 'varchar']),
    ),
  },
};

const PARTS = sql`event.op as written_op, event.ts_ms as event_ms, event.source.ts_ms as commit_ms,
  event.source.ts_us as commit_us, event.source.db as source_db, event.source.schema as source_schema,
  event.source.table as table_name, event.source.lsn as lsn, event.source.sequence as lsn_pair,
  event.source.file as binlog, event.source.pos as binlog_position, event.source.row as binlog_row,
  event.source.commit_lsn as commit_lsn`;

/** An object; some connectors write it as a string of JSON. */
function rowIn(member: 'before' | 'after'): Sql {
  const row = raw(`cast(event.${member} as varchar)`);
  const exact = sql`(${withDigitsKept(sql`body`)} ->> ${text(`/${member}`)})`;
  return sql`case when starts_with(${row}, '{') then case when ${hasLargeFraction(row)} then ${exact} else ${row} end
    when starts_with(${row}, '"{') then ${objectOrNull(exact)} end`;
}

function inMicros(time: Sql, unit: number): Sql {
  return sql`case when ${time} <> 0 then try(${time} * ${unit}) end`;
}

/** A snapshot from MySQL has no commit time. */
const MICROS = sql`coalesce(${list([inMicros(sql`commit_us`, 1), inMicros(sql`commit_ms`, 1000), inMicros(sql`event_ms`, 1000)])})`;

/**
 * A row can be logged before another transaction deletes its key, and still commit after it. The last commit before
 * an event, which `source.sequence` starts with, puts such a pair in order.
 */
const POSTGRES_SEQUENCE = sql`cast(greatest(lsn_number, last_commit) as hugeint)
  * 10000000000000000000 + lsn_number`;

/** Room for 10^14 bytes in a binlog file, and 10^10 rows in one of its events. */
const BINLOG_SEQUENCE = sql`try(cast(regexp_extract(binlog, '\\d+$') as hugeint) * 1000000000000000000000000
  + cast(binlog_position as hugeint) * 10000000000 + cast(coalesce(binlog_row, '0') as hugeint))`;

/** Two positions of 80 bits fit no number type. Hexadecimal of a fixed width compares as they do. */
const SQL_SERVER_SEQUENCE = sql`lower(commit_lsn || '/' || coalesce(body ->> '/source/change_lsn', '') || '/'
  || lpad(coalesce(body ->> '/source/event_serial_no', '0'), 10, '0'))`;

/** Tombstones, heartbeats, the bounds of transactions, and changes of schema. */
const SAYS_NOTHING = sql`json_type(body) = 'NULL' or json_type(body) = 'OBJECT' and (
  event_ms is not null and list_has_all(['ts_ms', 'ts_us', 'ts_ns'], json_keys(body))
  or (body ->> '/status') in ('BEGIN', 'END')
  or json_exists(body, '/ddl') or json_exists(body, '/tableChanges'))`;

const PROBLEM = sql`case
  when message is null then 'it is not JSON'
  when written_op is null then case when not coalesce(${SAYS_NOTHING}, false) then 'it is not a Debezium change event: it has no op' end
  when written_op = 'm' then null
  when op is null then 'its op is ' || to_json(left(written_op, 20)) || ', not c, r, u, d or t'
  when micros is null or micros not between 0 and 253402300799999999 then 'it has no time in source.ts_ms or ts_ms'
  when sequence is null and (lsn is not null or binlog <> '') then 'its log position is not a number'
  when op = 'put' and after is null then 'it has no row in after'
  end`;

function parsed(messages: Sql): Sql {
  return sql`
    select op, written_op = 'c' as is_create, micros, sequence, after, before, message_key, shape,
      case when sequence is null and commit_lsn is not null then ${SQL_SERVER_SEQUENCE} end as text_sequence,
      case when table_name is not null then concat_ws('.', source_db, source_schema, table_name) end as source_table,
      ${PROBLEM} as problem
    from (
      select *, ${MICROS} as micros,
        case when written_op in ('c', 'r', 'u') then 'put' when written_op = 'd' then 'delete'
          when written_op = 't' then 'truncate' end as op,
        case when lsn is not null then ${POSTGRES_SEQUENCE}
          when binlog <> '' then ${BINLOG_SEQUENCE} end as sequence
      from (
        select message, message_key, body, shape, ${PARTS}, try_cast(lsn as bigint) as lsn_number,
          case when starts_with(lsn_pair, '["') then try_cast(split_part(lsn_pair, '"', 2) as bigint) end as last_commit,
          ${rowIn('before')} as before, ${rowIn('after')} as after
        from (
          select *, json_transform(${withDigitsKept(sql`body`, MANY_DECIMALS)}, ${text(JSON.stringify(STRUCTURE))}) as event
          from (${unwrapped(messages, { isEnvelope: true })}))))`;
}

/** Log positions stay numbers, unless some are text. */
async function settleSequence(scratch: Scratch, events: Sql): Promise<ColumnType> {
  const { numbers, texts } = await oneRow(
    scratch,
    sql`select count(sequence) as numbers, count(text_sequence) as texts from ${events}`,
  );
  if (texts === '0') return numbers === '0' ? 'unknown' : 'decimal(38,0)';
  await scratch.execute(
    sql`alter table ${events} alter sequence type varchar using coalesce(text_sequence, cast(sequence as varchar))`,
  );
  return 'text';
}

/** `messages` is a query with the columns `message` (valid JSON, or null) and `message_key`. */
export async function debeziumEvents(scratch: Scratch, messages: Sql, originals: Events['originals']): Promise<Events> {
  const table = scratch.stage('events', parsed(messages));
  return {
    scratch,
    table,
    sequenceType: await settleSequence(scratch, table),
    shapes: await shapesIn(scratch, { messages, events: table, isEnvelope: true }),
    followsLog: true,
    originals,
  };
}
