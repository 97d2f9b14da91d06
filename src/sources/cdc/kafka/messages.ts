import { isUtf8 } from 'node:buffer';
import { RirekiError } from '../../../model/errors.ts';
import type { Cell } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { type Sql, sql, text } from '../../../sql/fragment.ts';
import { oneRow } from '../../../sql/results.ts';
import { quotedBody, shapesIn, unwrapped } from '../debezium/envelope.ts';
import { debeziumEvents } from '../debezium/events.ts';
import type { Events } from '../events/events.ts';
import { exactValue, objectOrNull, quotedCopy, valueAt } from '../events/json.ts';
import type { Message } from './client.ts';

export type Format = 'debezium' | 'rows';

/** A plain row's sequence is its offset times this, plus its partition, so that no two messages tie. */
const MAX_PARTITIONS = 100_000;

function textOf(bytes: Buffer | string | null | undefined): Cell {
  if (!Buffer.isBuffer(bytes)) return bytes ?? null;
  return isUtf8(bytes) ? bytes.toString().replace(/^\uFEFF/, '') : null;
}

function cellsOf({ value, key, timestamp = -1, offset, partition }: Message): Cell[] {
  const content = value?.length ? textOf(value) : 'null';
  return [content, textOf(key), timestamp > 0 ? String(timestamp) : null, String(offset), String(partition)];
}

/** Reads a message's key as a JSON object. A single value, such as `7`, is taken for the value of a one-column key. */
function keyObject(written: Sql, key: string[]): Sql {
  const [column] = key;
  const bare = (value: Sql) => (column && key.length === 1 ? sql`json_object(${text(column)}, ${value})` : sql`null`);
  const parsed = sql`cast(json_extract(${written}, '/payload') as varchar)`;
  const payload = sql`case when starts_with(${parsed}, '"') then ${parsed}
    else ${exactValue(parsed, valueAt(quotedCopy(written), '/payload'))} end`;
  const content = sql`case when json_exists(${written}, '/schema') and json_exists(${written}, '/payload')
    then cast(${payload} as json) else cast(${written} as json) end`;
  return sql`cast(case
    when ${written} is null or starts_with(${written}, 'Struct{') or contains(${written}, chr(0)) then null
    when not (regexp_matches(${written}, '^[{"]') and json_valid(${written})) then ${bare(written)}
    when json_type(${content}) = 'OBJECT' then ${content}
    else ${bare(content)} end as varchar)`;
}

/** Reads each message as a plain row. A message with no value, a tombstone, deletes its key. */
async function rowEvents(scratch: Scratch, messages: Sql, originals: Events['originals']): Promise<Events> {
  const none = sql`cast(null as varchar)`;
  const table = scratch.stage(
    'events',
    sql`select case when body = 'null' then 'delete' else 'put' end as op, false as is_create, micros, sequence,
          ${objectOrNull(sql`ltrim(body, ${text(' \t\r\n')})`)} as after,
          ${quotedBody([sql`body`])} as quoted_after,
          ${none} as before, ${none} as quoted_before, message_key, shape, ${none} as source_table,
          case when message is null then 'it is not JSON'
            when body <> 'null' and after is null then 'it is not a JSON object' end as problem
        from ${unwrapped(messages, 'row')}`,
  );
  const shapes = await shapesIn(scratch, { messages, events: table, payload: 'row' });
  const kind = { followsLog: false, hasLooseRows: true, hasQuotedRows: true };
  return { scratch, table, shapes, sequenceType: 'integer', ...kind, originals };
}

async function formatOf(events: Events, source: string): Promise<Format> {
  const { has_changes, has_others } = await oneRow(
    events.scratch,
    sql`select bool_or(op is not null and coalesce(source_table, after, before) is not null) as has_changes,
          bool_or(problem is not null) as has_others from ${events.table}`,
  );
  if (has_changes === 'true') return 'debezium';
  if (has_others === 'true') return 'rows';
  throw new RirekiError(
    'config',
    `${source}: its first messages hold no rows, so their format cannot be detected. Set input to debezium or json.`,
  );
}

interface Decoding {
  source: string;
  key: string[];
  /** If it is not given, it is detected from the messages. */
  format?: Format;
}

export async function eventsOf(
  scratch: Scratch,
  received: Message[],
  { source, key, format }: Decoding,
): Promise<{ events: Events; format: Format }> {
  const appended = await scratch.append(5, [received.map(cellsOf)]);
  const messages = sql`
    select case when json_valid(c0) then c0 end as message, ${keyObject(sql`c1`, key)} as message_key,
      cast(c2 as bigint) * 1000 as micros, cast(c3 as bigint) * ${MAX_PARTITIONS} + cast(c4 as bigint) as sequence
    from ${appended}`;
  const originals: Events['originals'] = async (places) =>
    places
      .flatMap((place) => received[place] ?? [])
      .map(({ topic, partition, offset, value }) => ({
        position: `${topic}[${partition}] offset ${offset}`,
        content: value ?? 'null',
      }));
  if (format !== 'rows') {
    const events = await debeziumEvents(scratch, sql`select message, message_key from (${messages})`, originals);
    if ((format ?? (await formatOf(events, source))) === 'debezium') return { events, format: 'debezium' };
  }
  return { events: await rowEvents(scratch, messages, originals), format: 'rows' };
}
