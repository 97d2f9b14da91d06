import { namesOf } from '../../../model/headers.ts';
import type { TableSettings } from '../../../model/settings.ts';
import { type ColumnType, isDecimal, widened } from '../../../model/types.ts';
import { unchangedCell } from '../../../model/unchanged.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { cast, converted, literal } from '../../../sql/expressions.ts';
import { anyOf, list, raw, type Sql, sql, text } from '../../../sql/fragment.ts';
import { type Cells, oneRow } from '../../../sql/results.ts';
import { type Documents, written } from './documents.ts';
import type { EventField, Events } from './events.ts';
import { pointerTo } from './json.ts';
import { isPlaceholder } from './placeholders.ts';
import { fieldWithoutSchema, isNonNumber } from './schemaless.ts';
import { expectationsOf, type Target } from './target.ts';

/** One column of `Documents`, and how to read it. */
export interface EventColumn extends Pick<EventField, 'type' | 'isString'> {
  name: string;
  value: Sql;
  /** Whether decoding can fail, which shows as a null `value` where something was written. */
  mayFail: boolean;
  hasPlaceholders: boolean;
  /** Whether its schema says that it holds numbers, but gives them no type of ours. */
  isUnsizedDecimal?: boolean;
}

function isStringIn(header: string): Sql {
  return sql`json_type(document, ${text(pointerTo(header))}) = 'VARCHAR'`;
}

/** Finds, in one scan, each column's JSON type, and whether it holds placeholders or a decimal in base64. */
function scanColumns({ scratch, hasLooseRows }: Events, { table, headers }: Documents, target: Target): Promise<Cells> {
  const findings = headers.map((header, at) => {
    const value = written(at);
    const { declared = 'text' } = expectationsOf(target, header);
    const pointer = text(pointerTo(header));
    // A database's column has one JSON type, so any of its values shows it. A column of plain JSON rows may hold 7 and
    // then "007", and `max` then picks VARCHAR. Deletes are looked at last, because a tombstone's key is often text
    // whatever the column's type is.
    const highest = sql`max(nullif(json_type(document, ${pointer}), 'NULL'))`;
    const kind = hasLooseRows
      ? sql`coalesce(${highest} filter (where ${value} is not null and not is_deleted), ${highest})`
      : sql`json_type(any_value(document) filter (where ${value} is not null), ${pointer})`;
    return sql`
      ${kind} as ${raw(`kind${at}`)},
      bool_or(${isPlaceholder(value)}) as ${raw(`placeholder${at}`)},
      bool_or(${isDecimal(declared) ? isNonNumber(value) : sql`false`}) as ${raw(`non_number${at}`)}`;
  });
  return oneRow(scratch, sql`select ${list(findings)} from ${table}`);
}

/**
 * Returns the type that holds the column under every schema in the batch. If there is none, the type is inferred from
 * the values.
 */
function commonType(fields: EventField[]): ColumnType | undefined {
  return fields.map(({ type }) => type).reduce((a, b) => a && b && widened(a, b));
}

/** Decodes each event's value by its own schema. An event that has no schema is decoded by the last one. */
function valueByShape(
  fields: [id: string, EventField][],
  type: ColumnType | undefined,
  header: string,
  at: number,
): Sql {
  const values = fields.map(([, field]) => {
    // Without the case, DuckDB would compute a repeated expression outside its `try`, where it can fail.
    const value = field.decode
      ? sql`case when ${written(at)} is not null then try(${field.decode(written(at), isStringIn(header))}) end`
      : written(at);
    return converted(value, field.type ?? 'text', type ?? 'text', 'UTC');
  });
  const last = values.pop() ?? written(at);
  const others = values.map((value, index) => sql`when ${text(String(fields[index]?.[0]))} then ${value}`);
  return others.length ? sql`case ${cast(sql`shape`, 'text')} ${list(others, ' ')} else ${last} end` : last;
}

export async function columnsOf(events: Events, documents: Documents, target: Target): Promise<EventColumn[]> {
  const found = await scanColumns(events, documents, target);
  return documents.headers.map((name, at) => {
    const { declared, stored, timeUnit } = expectationsOf(target, name);
    const fields = [...documents.shapes].flatMap(([id, shape]): [string, EventField][] => {
      const field = shape.get(name);
      return field ? [[id, field]] : [];
    });
    const hasSchema = fields.length > 0;
    if (!hasSchema) {
      const [kind = null, hasNonNumber] = [found[`kind${at}`], found[`non_number${at}`] === 'true'];
      fields.push(['', fieldWithoutSchema({ kind, declared, stored, hasTimeUnit: Boolean(timeUnit), hasNonNumber })]);
    }
    const all = fields.map(([, field]) => field);
    const type = commonType(all) ?? (all.some((field) => field.type === 'text') ? 'text' : undefined);
    const value = valueByShape(fields, type, name, at);
    const column = {
      name,
      type,
      isString: all.some((field) => field.isString),
      isUnsizedDecimal: hasSchema && !type,
      mayFail: all.some((field) => field.decode),
    };
    const from = type ?? 'text';
    const placeholder = unchangedCell(from === 'text' && (declared ?? stored) === 'json' ? 'json' : from);
    if (found[`placeholder${at}`] !== 'true' || !placeholder) return { ...column, value, hasPlaceholders: false };
    const marked = sql`case when ${isPlaceholder(written(at))} then ${literal(placeholder, from)} else ${value} end`;
    return { ...column, value: marked, hasPlaceholders: true };
  });
}

/** Returns the settings that mark the columns in which this batch has placeholders for unchanged values. */
export function placeholderSettings(columns: EventColumn[], { settings }: Target): TableSettings['columns'] {
  const names = columns.flatMap(({ name, hasPlaceholders }) =>
    hasPlaceholders ? (namesOf(settings, name)[0] ?? name) : [],
  );
  return names.length ? Object.fromEntries(names.map((name) => [name, { placeholders: true }])) : undefined;
}

/** Whether a row that may have moved from another key has a placeholder, whose value is then the old key's. */
export async function hasPlaceholderUnderNewKey(
  scratch: Scratch,
  { table }: Documents,
  columns: EventColumn[],
): Promise<boolean> {
  const holds = columns.flatMap(({ hasPlaceholders }, at) => (hasPlaceholders ? isPlaceholder(written(at)) : []));
  if (!holds.length) return false;
  const { total } = await oneRow(
    scratch,
    sql`select count(*) as total from ${table}
        where ${anyOf(holds)} and (is_create or place in (select place from ${table} where is_deleted))`,
  );
  return Number(total) > 0;
}
