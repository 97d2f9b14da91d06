import { RirekiError } from '../../../model/errors.ts';
import { sameColumn } from '../../../model/headers.ts';
import { keyNames } from '../../../model/roles.ts';
import { differs } from '../../../sql/expressions.ts';
import { anyOf, commaThen, list, raw, type Sql, sql, text } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import { refuseIfTooWide } from '../../typing/index.ts';
import type { Events, Shape } from './events.ts';
import { asWritten, pointerTo, valuesAt } from './json.ts';
import type { Target } from './target.ts';

/** The rows that a table's events state, with their values still as they were written. */
export interface Documents {
  /** A work table: `place`, `is_create`, `is_deleted`, `micros`, `sequence`, `shape`, `document`, and `w0`, `w1`, … */
  table: Sql;
  headers: string[];
  /** The places in `headers` of the key's columns. */
  key: number[];
  shapes: Map<string, Shape>;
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
  // An empty extract has no event to name its shape.
  const shapes = new Map([...events.shapes].filter(([id]) => !found.length || found.some(({ shape }) => shape === id)));
  const inRows = found.flatMap(({ names }) => JSON.parse(names ?? '[]') as string[]);
  const names = new Set([...[...shapes.values()].flatMap((shape) => [...shape.keys()]), ...inRows]);
  return { shapes, names: [...names] };
}

/** Deletes name only the key, so without a row or a schema the columns are those that the table has. */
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
      `${target.name} needs a key. Name it with --key; ${source} has ${headers.join(', ')}.`,
    );
  }
  return key.map((column) => {
    const at = headers.findIndex((header) => sameColumn(target.settings, column, header));
    if (at >= 0) return at;
    throw new RirekiError(
      'bad_input',
      `${source}: the rows have no column ${column}, which is the key. They have ${headers.join(', ')}.`,
    );
  });
}

const OWN = sql`rowid as place, is_create, micros, sequence, shape`;

function valueAt(document: Sql, pointer?: string): Sql {
  return sql`(${document} ->> ${text(String(pointer))})`;
}

function puts(events: Events, readable: Sql, pointers: string[], key: number[]): Sql {
  const keyDiffers = key.map((at) => differs(valueAt(sql`before`, pointers[at]), sql`cells[${at + 1}]`));
  return sql`
    select * exclude (before), case when before is not null then ${anyOf(keyDiffers)} end as changes_key from (
      select ${OWN}, false as is_deleted, after as document, ${valuesAt(sql`after`, pointers)} as cells, before
      from ${events.table} where ${readable} and op = 'put')`;
}

/** An update that changes the key also deletes the old one. */
function deletes(events: Events, readable: Sql, pointers: string[], key: number[], updates: Sql): Sql {
  const hadKey = anyOf(key.map((at) => sql`${valueAt(sql`before`, pointers[at])} is not null`));
  const keyOnly = pointers.map((pointer, at) => (key.includes(at) ? valueAt(sql`document`, pointer) : sql`null`));
  return sql`
    select *, cast([${list(keyOnly)}] as varchar[]) as cells, false as changes_key from (
      select ${OWN}, true as is_deleted, case when ${hadKey} then before else message_key end as document
      from ${events.table}
      where ${readable} and case when op = 'delete' then true
        when rowid in (select place from ${updates} where changes_key) then ${hadKey} else false end)`;
}

/** `readable` is the condition for the events to take. */
export async function documentsOf(events: Events, readable: Sql, target: Target, source: string): Promise<Documents> {
  const { shapes, names } = await namesIn(events, readable);
  const headers = names.length ? names : await headersOfDeletes(events, readable, target);
  // Producers leave out what is null, so a few bare rows may well lack a column.
  const isLeftOut = (name: string) => !headers.some((header) => sameColumn(target.settings, name, header));
  if (!events.followsLog)
    headers.push(
      ...target.stored.filter(({ name, role }) => role !== 'key' && isLeftOut(name)).map(({ name }) => name),
    );
  refuseIfTooWide(source, headers.length);
  const key = keyIn(headers, target, source);
  const values = headers.map((_, at) => sql`${asWritten(sql`cells[${at + 1}]`)} as ${written(at)}`);
  const spread = (rows: Sql) => sql`select * exclude (cells) ${commaThen(values)} from (${rows})`;
  const pointers = headers.map(pointerTo);
  const table = events.scratch.stage('documents', spread(puts(events, readable, pointers, key)));
  await events.scratch.execute(sql`insert into ${table} ${spread(deletes(events, readable, pointers, key, table))}`);
  return { table, headers, key, shapes };
}
