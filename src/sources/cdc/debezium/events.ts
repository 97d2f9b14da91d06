/** Turns Debezium's change events into `Events`, the form that all streams share. */
import type { ColumnType } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { list, raw, type Sql, sql, step, text } from '../../../sql/fragment.ts';
import { oneRow } from '../../../sql/results.ts';
import type { Events } from '../events/events.ts';
import { objectOrNull, quotedCopy, valueAt } from '../events/json.ts';
import { quotedBody, shapesIn, unwrapped } from './envelope.ts';
import { CLAIMS_NUMBER_POSITION, NUMBER_POSITION, POSITION_MEMBERS, TEXT_POSITION } from './positions.ts';

const TABLE_MEMBERS = ['keyspace', 'db', 'schema', 'table', 'collection'];

/** The parts of an event that one parse reads, in the form that DuckDB's `json_transform` takes. */
const STRUCTURE = JSON.stringify({
  op: 'varchar',
  before: 'json',
  after: 'json',
  ts_ms: 'bigint',
  source: {
    ts_ms: 'bigint',
    ts_us: 'bigint',
    ...Object.fromEntries([...TABLE_MEMBERS, ...POSITION_MEMBERS].map((name) => [name, 'varchar'])),
  },
});

const IS_MONGODB = sql`event.source.collection is not null`;

/**
 * Gives the qualified name of an event's table, such as `shop.public.orders`. Vitess names a keyspace and leaves `db`
 * empty. MongoDB has collections in place of tables.
 */
const SOURCE_TABLE = sql`case when coalesce(event.source.table, event.source.collection) is not null then concat_ws('.',
  coalesce(event.source.keyspace, event.source.db), event.source.schema, coalesce(event.source.table, event.source.collection)) end`;

/** MongoDB's message key is `{"id": "<the _id as JSON>"}`. A delete has nothing else to say which document went. */
const MESSAGE_KEY = sql`case when ${IS_MONGODB} and json_exists(message_key, '/id')
  then ${objectOrNull(sql`('{"_id":' || (message_key ->> '/id') || '}')`)} else message_key end`;

/**
 * Selects an event's row, and the copy of it that keeps long numbers (see events/json.ts). A row is an object, except
 * that MongoDB's connector writes it as a string of JSON.
 */
function rowColumns(member: 'before' | 'after'): Sql {
  const parsed = raw(`cast(event.${member} as varchar)`);
  const inString = objectOrNull(valueAt(parsed, '$'));
  const choose = (ofObject: Sql, ofString: Sql) =>
    sql`case when starts_with(${parsed}, '{') then ${ofObject} when starts_with(${parsed}, '"{') then ${ofString} end`;
  return sql`${choose(parsed, inString)} as ${raw(member)},
    ${choose(valueAt(sql`quoted_body`, `/${member}`), quotedCopy(inString))} as ${raw(`quoted_${member}`)}`;
}

const inMicros = (time: Sql, unit: number) => sql`case when ${time} <> 0 then try(${time} * ${unit}) end`;

/**
 * An event's time is that of its commit. A snapshot from MySQL or MongoDB has no commit time, so there the connector's
 * own time is used.
 */
const MICROS = sql`coalesce(${list([
  inMicros(sql`event.source.ts_us`, 1),
  inMicros(sql`event.source.ts_ms`, 1000),
  inMicros(sql`event.ts_ms`, 1000),
])})`;
const END_OF_YEAR_9999 = raw('253402300799999999');

/**
 * Recognises the messages that change no row and have no `op`: tombstones, heartbeats, transaction boundaries and
 * schema changes.
 */
const IS_NOT_A_CHANGE = sql`json_type(body) = 'NULL' or json_type(body) = 'OBJECT' and (
  event.ts_ms is not null and list_has_all(['ts_ms', 'ts_us', 'ts_ns'], json_keys(body))
  or (body ->> '/status') in ('BEGIN', 'END')
  or json_exists(body, '/ddl') or json_exists(body, '/tableChanges'))`;

const PROBLEM = sql`case
  when message is null then 'it is not JSON'
  when event.op is null then case when not coalesce(${IS_NOT_A_CHANGE}, false) then 'it is not a Debezium change event: it has no op' end
  when event.op = 'm' then null
  when op is null then 'its op is ' || to_json(left(event.op, 20)) || ', not c, r, u, d or t'
  when micros is null or micros not between 0 and ${END_OF_YEAR_9999} then 'it has no time in source.ts_ms or ts_ms'
  when sequence is null and ${CLAIMS_NUMBER_POSITION} then 'its log position is not a number'
  when op = 'put' and after is null then 'it has no row in after'
  end`;

function eventRows(messages: Sql): Sql {
  const parsed = step(
    'parsed',
    sql`select *, json_transform(body, ${text(STRUCTURE)}) as event from ${unwrapped(messages, 'change')}`,
  );
  const rows = [sql`cast(event.before as varchar)`, sql`cast(event.after as varchar)`];
  const withCopy = step('with_quoted_copy', sql`select *, ${quotedBody(rows)} as quoted_body from ${parsed}`);
  const interpreted = step(
    'interpreted',
    sql`select *, ${MICROS} as micros, ${NUMBER_POSITION} as sequence, ${rowColumns('before')}, ${rowColumns('after')},
          case when event.op in ('c', 'r', 'u') then 'put' when event.op = 'd' then 'delete'
            when event.op = 't' then 'truncate' end as op
        from ${withCopy}`,
  );
  return sql`
    select op, event.op = 'c' as is_create, micros, sequence, after, before, quoted_after, quoted_before, shape,
      ${MESSAGE_KEY} as message_key, case when sequence is null then ${TEXT_POSITION} end as text_sequence,
      ${SOURCE_TABLE} as source_table, ${IS_MONGODB} as is_document, ${PROBLEM} as problem
    from ${interpreted}`;
}

/** `messages` is a query with the columns `message` (valid JSON, or null) and `message_key`. */
export async function debeziumEvents(scratch: Scratch, messages: Sql, originals: Events['originals']): Promise<Events> {
  const table = scratch.stage('events', eventRows(messages));
  const found = await oneRow(
    scratch,
    sql`select count(sequence) as numbers, count(text_sequence) as texts, bool_or(is_document) as has_documents,
          count(quoted_after) + count(quoted_before) as quoted_rows from ${table}`,
  );
  let sequenceType: ColumnType = found.numbers === '0' ? 'unknown' : 'decimal(38,0)';
  if (found.texts !== '0') {
    sequenceType = 'text';
    await scratch.execute(
      sql`alter table ${table} alter sequence type varchar using coalesce(text_sequence, cast(sequence as varchar))`,
    );
  }
  return {
    scratch,
    table,
    sequenceType,
    shapes: await shapesIn(scratch, { messages, events: table, payload: 'change' }),
    followsLog: true,
    hasLooseRows: found.has_documents === 'true',
    hasQuotedRows: found.quoted_rows !== '0',
    originals,
  };
}
