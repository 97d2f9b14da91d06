/** Some statements change a table's rows and write nothing about it to the log. They are noticed in the catalog. */
import { createHash } from 'node:crypto';
import { nameParts } from '../../../sql/text/names.ts';
import type { Server } from './server.ts';

/** These parts of a table's catalog entry are stored with its position, so that a later change can be noticed. */
export interface TableState {
  id: number;
  /** As `schema.name`, without quotes. */
  name: string;
  /** This identifies the table's data file. A rewrite or a truncate gives the table a new one. */
  file: string;
  /** `width` counts the columns that the table has ever had, and `columns` is a digest of their names and types. */
  width: number;
  columns: string;
  /** A digest that changes whenever any column is altered. */
  alterations: string;
  generated: string[];
  /** The file of each partition, by its id. */
  partitions: Record<string, string>;
  /** The ids of the publication and of the table's entry in it. A new id means that changes may have gone unsent. */
  publication: string | null;
  membership: string | null;
}

type CatalogColumn = [name: string, type: string, isGenerated: boolean, hasDefault: boolean, version: string];

export interface CatalogEntry {
  state: TableState;
  columns: CatalogColumn[];
  /** The replica identities and unique indexes of the table and its partitions. */
  identities: string;
}

/** Finds a table by the name that the user wrote, first as it is and then in lower case. */
export const FIND_TABLE = (quoted: string) => `coalesce(to_regclass(${quoted}), to_regclass(lower(${quoted})))`;

export function quotedName(server: Server, written: string): string {
  return nameParts(written)
    .map((part) => server.name(part))
    .join('.');
}

/** This query reads only the catalog, so it never waits for a lock on a table. */
const ENTRIES = `
  select class.oid as id, nspname || '.' || relname as name, relfilenode as file, family.partitions, family.identities,
    publication.oid as publication, entry.oid as membership,
    (select json_agg(json_build_array(attname, atttypid || '/' || atttypmod, attgenerated <> '', atthasmissing, xmin) order by attnum)
     from pg_attribute where attrelid = class.oid and attnum > 0) as columns
  from unnest(cast($1 as text[])) with ordinality as wanted(written, place)
  left join pg_class as class on class.oid = ${FIND_TABLE('written')}
  left join pg_namespace as space on space.oid = relnamespace
  left join pg_publication as publication on pubname = $2
  left join pg_publication_rel as entry on prpubid = publication.oid and prrelid = class.oid
  cross join lateral (
    with recursive tree(id) as (
      select class.oid union all select inhrelid from pg_inherits join tree on inhparent = tree.id where class.relkind = 'p')
    select json_object_agg(id, relfilenode order by id) filter (where id <> class.oid) as partitions,
      string_agg(concat(relreplident, array(
        select (indexrelid, indisprimary, indisreplident) from pg_index where indrelid = id and indisunique order by 1)), '' order by id) as identities
    from tree join pg_class as member on member.oid = id) as family
  order by place`;

const digest = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 11);
const namesAndTypes = (columns: CatalogColumn[]) => digest(columns.map(([name, type]) => [name, type]));

/** Returns the catalog entry for each table, named as the user wrote it, or `undefined` if there is no such table. */
export async function catalogEntries(
  server: Server,
  written: string[],
  publication: string,
): Promise<(CatalogEntry | undefined)[]> {
  const rows = await server.rows(ENTRIES, [written.map((name) => quotedName(server, name)), publication]);
  return rows.map((row) => {
    if (!row.id) return undefined;
    const columns = JSON.parse(row.columns ?? '[]') as CatalogColumn[];
    const state: TableState = {
      id: Number(row.id),
      name: String(row.name),
      file: String(row.file),
      width: columns.length,
      columns: namesAndTypes(columns),
      alterations: digest(columns),
      generated: columns.flatMap(([name, , isGenerated]) => (isGenerated ? name : [])),
      partitions: JSON.parse(row.partitions ?? '{}'),
      publication: row.publication ?? null,
      membership: row.membership ?? null,
    };
    return { state, columns, identities: String(row.identities) };
  });
}

async function anyHasRows(server: Server, tableIds: string[]): Promise<boolean> {
  for (const id of tableIds) {
    const { name, may_read } = await server.row(
      "select cast(cast($1 as oid) as regclass) as name, has_table_privilege(cast($1 as oid), 'select') as may_read",
      [id],
    );
    if (may_read !== 't' || (await server.rows(`select from ${name} limit 1`)).length) return true;
  }
  return false;
}

/**
 * Says what has happened to a table since `before` that may have changed its rows without being logged. It returns
 * nothing if there was no such change.
 */
export async function unloggedChange(
  server: Server,
  before: TableState,
  { state, columns }: CatalogEntry,
): Promise<string | undefined> {
  if (state.id !== before.id) return `${state.name} was replaced by another table of that name`;
  if (state.membership !== before.membership) return `${state.name} was out of its publication for a time`;
  if (namesAndTypes(columns.slice(0, before.width)) !== before.columns)
    return `a column of ${state.name} was dropped, renamed or given another type`;
  const partitions = Object.keys(state.partitions);
  // Only the partitions themselves record that a new column has a value in their old rows.
  if (columns.slice(before.width).some(([, , , hasDefault]) => hasDefault || partitions.length))
    return `${state.name} has a new column, which may have filled its rows with a default`;
  if (state.file !== before.file && state.alterations !== before.alterations)
    return `${state.name} was altered and rewritten`;
  if (Object.entries(before.partitions).some(([id, file]) => state.partitions[id] !== file))
    return `a partition of ${state.name} was detached, dropped, truncated or rewritten`;
  const added = partitions.filter((id) => !(id in before.partitions));
  return (await anyHasRows(server, added)) ? `${state.name} has a new partition that holds rows` : undefined;
}
