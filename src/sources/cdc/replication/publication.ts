import { RirekiError } from '../../../model/errors.ts';
import type { SourceTable } from './checks.ts';
import type { Attribute } from './pgoutput.ts';
import type { Server } from './server.ts';

/** Marks a publication as ours to drop. */
const COMMENT = 'Made by Rireki';

async function find(server: Server, name: string) {
  const [publication] = await server.rows(
    `select obj_description(oid, 'pg_publication') as comment,
       pubinsert and pubupdate and pubdelete and pubtruncate as is_whole
     from pg_publication where pubname = $1`,
    [name],
  );
  return publication && { isOurs: publication.comment === COMMENT, isWhole: publication.is_whole === 't' };
}

export async function ensurePublication(server: Server, name: string, table: SourceTable): Promise<void> {
  if (await find(server, name)) return;
  const quoted = server.name(name);
  const creation = `CREATE PUBLICATION ${quoted} FOR TABLE ONLY ${table.name} WITH (publish_via_partition_root)`;
  await server.rows(`${creation}; comment on publication ${quoted} is '${COMMENT}'`).catch((cause: RirekiError) => {
    if (cause.code !== 'database') throw cause;
    throw new RirekiError(
      'config',
      `${cause.message} Have a role that owns the table, and may create in its database, run: ${creation}`,
      { cause },
    );
  });
}

/** The columns that the publication sends. Refuses one that would leave out any of the table's changes. */
export async function publishedColumns(server: Server, name: string, table: SourceTable): Promise<Attribute[]> {
  const { details } = await server.row(
    `select to_jsonb(published) as details from pg_publication_tables as published
     join pg_namespace as space on nspname = schemaname
     join pg_class as class on relnamespace = space.oid and relname = tablename
     where pubname = $1 and class.oid = cast($2 as oid)`,
    [name, table.id],
  );
  const { rowfilter, attnames } = JSON.parse(details ?? '{}') as { rowfilter?: string; attnames?: string[] };
  if (!details || rowfilter || !(await find(server, name))?.isWhole) {
    throw new RirekiError(
      'config',
      `The publication ${name} does not send every change of ${table.name}, as happens when a table is dropped and made again. ` +
        'Run follow --drop to start again from a new extract, or name another publication.',
    );
  }
  const rows = await server.rows(
    `select attname, atttypid, atttypmod from pg_attribute
     where attrelid = $1 and attnum > 0 and not attisdropped and attgenerated = '' order by attnum`,
    [table.id],
  );
  return rows
    .map((row) => ({ name: String(row.attname), typeId: Number(row.atttypid), modifier: Number(row.atttypmod) }))
    .filter((attribute) => attnames?.includes(attribute.name) ?? true);
}

/** Gives whether there was one of ours. */
export async function dropPublication(server: Server, name: string): Promise<boolean> {
  if (!(await find(server, name))?.isOurs) return false;
  await server.rows(`drop publication ${server.name(name)}`);
  return true;
}
