import { type DeclaredTable, partsOf, tablesFromRows, type WantedTables } from '../../sql/declared.ts';
import { sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import type { SourceWorkspace } from '../../sql/source.ts';

/** A SQLite file has one schema, `main`. */
export async function declaredTables(workspace: SourceWorkspace, wanted: WantedTables): Promise<DeclaredTable[]> {
  const { schema, table } = partsOf(wanted);
  if (schema.length && schema.join('.').toLowerCase() !== 'main') return [];
  const tables = sql`select name, type from pragma_table_list
    where schema = 'main' and type in ('table', 'view') and name not glob 'sqlite_*'
      and ${table === undefined ? sql`true` : sql`name = ${text(table)} collate nocase`}`;
  const columns = await allRows(
    workspace,
    sql`select 'main' as table_schema, t.name as table_name, t.type as kind, c.name as column_name,
          iif(c.type like '%date%' or c.type like '%time%', 'true', 'false') as is_time,
          iif(c."notnull", 'false', 'true') as is_nullable
        from (${tables}) as t, pragma_table_xinfo(t.name) as c order by t.name, c.cid`,
  );
  // A foreign key may spell its table in any case, and names no column if it refers to the primary key.
  const constraints = await allRows(
    workspace,
    sql`select t.name as table_name, '' as constraint_id, 'primary' as kind, c.name as column_name,
          null as referenced_table, null as referenced_column, c.pk as place
        from (${tables}) as t, pragma_table_info(t.name) as c where c.pk > 0
        union all
        select t.name, i.name, 'unique', c.name, null, null, c.seqno
        from (${tables}) as t, pragma_index_list(t.name) as i, pragma_index_info(i.name) as c
        where i."unique" and not i.partial and i.origin <> 'pk'
          and not exists (select 1 from pragma_index_info(i.name) where name is null)
        union all
        select t.name, f.id, 'foreign', f."from", parent.name, c.name, f.seq
        from (${tables}) as t, pragma_foreign_key_list(t.name) as f, sqlite_master as parent, pragma_table_info(parent.name) as c
        where parent.type = 'table' and parent.name = f."table" collate nocase
          and coalesce(c.name = f."to" collate nocase, c.pk = f.seq + 1)
        order by place`,
  );
  return tablesFromRows(columns, constraints);
}
