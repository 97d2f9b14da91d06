import { RirekiError } from '../../../model/errors.ts';
import { sameColumn } from '../../../model/headers.ts';
import { keyNames } from '../../../model/roles.ts';
import { differs } from '../../../sql/expressions.ts';
import { anyOf, commaThen, raw, type Sql, sql, step } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import { refuseIfTooWide } from '../../typing/index.ts';
import type { EventSchema, Events } from './events.ts';
import { exactValue, exactValuesAt, pointerTo, quotedCopy, valueAt, valuesAt } from './json.ts';
import type { Target } from './target.ts';

/** Holds the rows of one table's events. Each value is still the text that was written. */
export interface Documents {
  /** A work table: `place`, `is_create`, `is_deleted`, `micros`, `sequence`, `shape`, `document`, and `w0`, `w1`, … for the values. */
  table: Sql;
  headers: string[];
  /** The indexes in `headers` of the key's columns. */
  key: number[];
  shapes: Map<string, EventSchema>;
}

export const written = (at: number) => raw(`w${at}`);

async function namesIn(events: Events, readable: Sql) {
  const found = await allRows(
    events.scratch,
    sql`select shape, cast(to_json(json_keys(after)) as varchar) as names from (
          select shape, any_value(after) as after, min(rowid) as first from ${events.table}
          where ${readable} group by shape, json_keys(after))
        order by first`,
  );
  // An empty extract has no event that says which columns it has, so in that case every known set of columns is kept.
  const shapes = new Map([...events.shapes].filter(([id]) => !found.length || found.some(({ shape }) => shape === id)));
  const inRows = found.flatMap(({ names }) => JSON.parse(names ?? '[]') as string[]);
  const names = new Set([...[...shapes.values()].flatMap((shape) => [...shape.keys()]), ...inRows]);
  return { shapes, names: [...names] };
}

/** A delete holds only the key. If a batch has nothing else and no schema, its columns are the stored table's. */
async function headersOfDeletes(events: Events, readable: Sql, target: Target): Promise<string[]> {
  const rows = await allRows(
    events.scratch,
    sql`select distinct unnest(json_keys(coalesce(before, message_key))) as name from ${events.table} where ${readable}`,
  );
  const columns = new Set([...keyNames(target.settings), ...target.stored.map(({ name }) => name)]);
  return [...columns].map(
    (column) => rows.find(({ name }) => sameColumn(target.settings, column, String(name)))?.name ?? column,
  );
}

function keyIn(headers: string[], target: Target, source: string): number[] {
  const key = keyNames(target.settings);
  if (!key.length) {
    throw new RirekiError(
      'usage',
      `${target.name} needs a key. Name it with \`key\` (--key); ${source} has ${headers.join(', ')}.`,
    );
  }
  return key.map((column) => {
    const at = headers.findIndex((header) => sameColumn(target.settings, column, header));
    if (at >= 0) return at;
    throw new RirekiError(
      'bad_input',
      `${source}: the rows have no column ${column}, which is the key. They have ${headers.join(', ')}.`,
      { column },
    );
  });
}

const EVENT_COLUMNS = sql`rowid as place, is_create, micros, sequence, shape`;
const NO_COPY = sql`cast(null as varchar)`;

/** Which events to read, and where each column is in their rows. */
interface Reading {
  events: Events;
  readable: Sql;
  pointers: string[];
  key: number[];
}

/** Selects a row for each insert and update. `changes_key` marks an update whose old row had another key. */
function puts({ events, readable, pointers, key }: Reading): Sql {
  const valuesOf = (row: 'before' | 'after', wanted: string[]) =>
    events.hasQuotedRows ? exactValuesAt(raw(row), raw(`quoted_${row}`), wanted) : valuesAt(raw(row), wanted);
  const keyPointers = key.map((at) => String(pointers[at]));
  const parsed = step(
    'parsed_rows',
    sql`select ${EVENT_COLUMNS}, after, ${valuesOf('after', pointers)} as cells, ${valuesOf('before', keyPointers)} as old_key
        from ${events.table} where ${readable} and op = 'put'`,
  );
  const keyDiffers = key.map((at, part) => differs(sql`old_key[${part + 1}]`, sql`cells[${at + 1}]`));
  return sql`
    select place, is_create, micros, sequence, shape, false as is_deleted, after as document,
      case when old_key is not null then ${anyOf(keyDiffers)} end as changes_key
      ${commaThen(pointers.map((_, at) => sql`cells[${at + 1}] as ${written(at)}`))}
    from ${parsed}`;
}

/** Selects a row with only the key for each delete, and for the old key of each update that changes the key. */
function deletes({ events, readable, pointers, key }: Reading, updates: Sql): Sql {
  const hadKey = anyOf(key.map((at) => sql`${valueAt(sql`before`, String(pointers[at]))} is not null`));
  const deleted = step(
    'deleted_keys',
    sql`select ${EVENT_COLUMNS}, case when ${hadKey} then before else message_key end as document,
          case when ${hadKey} then ${events.hasQuotedRows ? sql`quoted_before` : NO_COPY}
            else ${quotedCopy(sql`message_key`)} end as quoted
        from ${events.table}
        where ${readable} and case when op = 'delete' then true
          when rowid in (select place from ${updates} where changes_key) then ${hadKey} else false end`,
  );
  const values = pointers.map((pointer, at) =>
    key.includes(at) ? exactValue(valueAt(sql`document`, pointer), valueAt(sql`quoted`, pointer)) : sql`null`,
  );
  return sql`select place, is_create, micros, sequence, shape, true, document, false ${commaThen(values)} from ${deleted}`;
}

/** `readable` is the condition that selects the events to take. */
export async function documentsOf(events: Events, readable: Sql, target: Target, source: string): Promise<Documents> {
  const { shapes, names } = await namesIn(events, readable);
  const headers = names.length ? names : await headersOfDeletes(events, readable, target);
  if (events.hasLooseRows) {
    // Producers leave out what is null, so a small batch may well lack a column that the table has.
    const isLeftOut = (name: string) => !headers.some((header) => sameColumn(target.settings, name, header));
    const lacking = target.stored.filter(({ name, role }) => role !== 'key' && isLeftOut(name));
    headers.push(...lacking.map(({ name }) => name));
  }
  refuseIfTooWide(source, headers.length);
  const key = keyIn(headers, target, source);
  const reading = { events, readable, pointers: headers.map(pointerTo), key };
  const table = events.scratch.stage('documents', puts(reading));
  await events.scratch.execute(sql`insert into ${table} select * from (${deletes(reading, table)})`);
  return { table, headers, key, shapes };
}
