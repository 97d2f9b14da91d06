/** Kafka Connect's JSON converter may wrap each message in an envelope: `{"schema": …, "payload": …}`. */
import type { Scratch } from '../../../sql/engine.ts';
import { type Sql, sql, step } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import type { EventSchema } from '../events/events.ts';
import { mayHaveLostDigits, withNumbersQuoted } from '../events/json.ts';
import { type Payload, shapeOf } from './schema.ts';

/**
 * Splits a message into its schema and its payload without parsing it, if it is spelled exactly as the converter writes
 * it. That is faster, because the schema is most of a message. A cut at a nested "payload" leaves a second part with
 * too many closing braces, which is not valid JSON, so only a cut at the top level is used.
 */
function cutInTwo(messages: Sql): Sql {
  // A case evaluates its conditions in order, which `and` does not promise.
  const split = step(
    'split',
    sql`select *, case when starts_with(message, '{"schema":{') and suffix(message, '}}') then
          case when json_keys(message) = ['schema', 'payload'] then string_split(message, '},"payload":') end end as halves
        from (${messages})`,
  );
  return step(
    'cut',
    sql`select * exclude (halves), hash(halves[1]) as cut_shape,
          case when len(halves) = 2 and json_valid(left(halves[2], -1)) then left(halves[2], -1) end as cut_payload
        from ${split}`,
  );
}

/**
 * `messages` has a column `message`, which is valid JSON or null. The result adds:
 * - `body`: the payload, or the whole message if it has no envelope
 * - `written`: text that holds the body with all its digits, at the JSON path `body_path`
 * - `shape`: a hash of the schema, or null
 */
export function unwrapped(messages: Sql, payload: Payload): Sql {
  const parsed = step(
    'envelopes',
    sql`select *, case when cut_payload is null and contains(message, '"payload"')
          then cast(json_extract(message, ['/schema', '/payload']) as varchar[]) end as parts
        from ${cutInTwo(messages)}`,
  );
  // A plain row may have a column of its own named payload, so there an envelope must also have a schema.
  const isParsed =
    payload === 'change' ? sql`parts[2] is not null` : sql`parts[2] is not null and parts[1] is not null`;
  return step(
    'unwrapped',
    sql`select * exclude (parts, cut_shape, cut_payload), coalesce(cut_payload, message) as written,
          case when ${isParsed} then parts[2] else coalesce(cut_payload, message) end as body,
          case when ${isParsed} then '/payload' else '$' end as body_path,
          case when cut_payload is not null then cut_shape when ${isParsed} and parts[1] <> 'null' then hash(parts[1]) end as shape
        from ${parsed}`,
  );
}

/**
 * Gives the quoted copy (see events/json.ts) of a body from `unwrapped`, or null if parsing lost no digit of its
 * `rows`.
 */
export function quotedBody(rows: Sql[]): Sql {
  const copy = withNumbersQuoted(sql`written`);
  return sql`case when ${mayHaveLostDigits(sql`written`, rows)} then
    case when body_path = '$' then ${copy} else ${copy} ->> body_path end end`;
}

/**
 * Returns the columns that each schema among `events` describes, by the schema's hash. Events do not keep their
 * schema's text, so `messages` is read again until each new schema has been seen.
 */
export async function shapesIn(
  scratch: Scratch,
  { messages, events, payload }: { messages: Sql; events: Sql; payload: Payload },
): Promise<Map<string, EventSchema>> {
  const [used] = await allRows(
    scratch,
    sql`select min(rowid) as place from ${events} where shape is not null group by shape order by place desc limit 1`,
  );
  if (!used) return new Map();
  const head = sql`select * from (${messages}) limit ${Number(used.place) + 1}`;
  const schemas = await allRows(
    scratch,
    sql`select shape, any_value(message) ->> '/schema' as schema from ${unwrapped(head, payload)}
        where shape is not null group by shape having json_valid(schema)`,
  );
  return new Map(schemas.map(({ shape, schema }) => [String(shape), shapeOf(JSON.parse(String(schema)), payload)]));
}
