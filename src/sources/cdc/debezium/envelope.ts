import type { Scratch } from '../../../sql/engine.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import type { Shape } from '../events/events.ts';
import { withDigitsKept } from '../events/json.ts';
import { shapeOf } from './schema.ts';

/**
 * Adds to each `message` its `body`, and `schema_text`, which differs wherever their schemas do. The schema is most of a
 * message and seldom changes, so where the message is just as the converter wrote it, it is cut in two as text.
 */
function split(messages: Sql, isEnvelope: boolean): Sql {
  // Unlike `and`, a case spares the parse.
  const parts = sql`case when starts_with(message, '{"schema":{') and suffix(message, '}}') then
    case when json_keys(message) = ['schema', 'payload'] then string_split(message, '},"payload":') end end`;
  const isWrapped = sql`case when is_cut or starts_with(message, '{"before":') then false
    when contains(message, '"payload"')
      then json_exists(message, '/payload') and ${isEnvelope ? sql`true` : sql`json_exists(message, '/schema')`} end`;
  return sql`
    select *,
      case when is_cut then parts[1] when is_wrapped then message ->> '/schema' end as schema_text,
      case when is_cut then left(parts[2], -1)
        when is_wrapped then cast(json_extract(${withDigitsKept(sql`message`)}, '/payload') as varchar)
        else message end as body
    from (
      select *, len(parts) = 2 as is_cut, ${isWrapped} as is_wrapped
      from (select *, ${parts} as parts from (${messages})))`;
}

/** `messages` has a column `message`: valid JSON, or null. This adds `body` and `shape`. */
export function unwrapped(messages: Sql, { isEnvelope }: { isEnvelope: boolean }): Sql {
  return sql`select *, case when schema_text is not null then hash(schema_text) end as shape
    from (${split(messages, isEnvelope)})`;
}

/** The shapes that `events` name. Their text is not kept with each event, so `messages` is read again. */
export async function shapesIn(
  scratch: Scratch,
  { messages, events, isEnvelope }: { messages: Sql; events: Sql; isEnvelope: boolean },
): Promise<Map<string, Shape>> {
  const used = await allRows(
    scratch,
    sql`select max(first) as last from
    (select min(rowid) as first from ${events} where shape is not null group by shape)`,
  );
  const last = used[0]?.last;
  if (!last) return new Map();
  const head = sql`select * from (${messages}) limit ${Number(last) + 1}`;
  const schemas = await allRows(
    scratch,
    sql`select shape, any_value(message) ->> '/schema' as schema from (${unwrapped(head, { isEnvelope })})
        where shape is not null group by shape having json_valid(schema)`,
  );
  return new Map(
    schemas.map(({ shape, schema }) => [String(shape), shapeOf(JSON.parse(String(schema)), { isEnvelope })]),
  );
}
