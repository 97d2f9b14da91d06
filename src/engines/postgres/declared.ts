import { type DeclaredTable, tablesFromRows, type WantedTables } from '../../sql/declared.ts';
import type { Workspace } from '../../sql/engine.ts';
import { type Sql, sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { nameParts } from '../../sql/text/names.ts';
import { quoteName } from './dialect.ts';

/** A condition on `pg_class as c`. A partition is read through its parent, so a schema's partitions are not listed. */
async function isWanted(workspace: Workspace, wanted: WantedTables): Promise<Sql> {
  if ('table' in wanted) {
    const found = await workspace.foreignTable(wanted.table);
    return sql`c.oid = to_regclass(${text(found.render(workspace.dialect))})`;
  }
  const written = quoteName(nameParts(wanted.schema).join('.'));
  return sql`not c.relispartition
    and c.relnamespace = coalesce(to_regnamespace(${text(written)}), to_regnamespace(${text(written.toLowerCase())}))`;
}

/** It reads `pg_catalog`, because `information_schema` hides the constraints from a role that may only select. */
export async function declaredTables(workspace: Workspace, wanted: WantedTables): Promise<DeclaredTable[]> {
  const condition = await isWanted(workspace, wanted);
  const columns = await allRows(
    workspace,
    sql`select nspname as table_schema, relname as table_name,
          case when not (has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')) then 'unreadable'
            when relkind in ('v', 'm') then 'view' else 'table' end as kind,
          attname as column_name, typname in ('timestamp', 'timestamptz', 'date') as is_time, not attnotnull as is_nullable
        from pg_class as c join pg_namespace as n on n.oid = c.relnamespace
        join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
        join pg_type as t on t.oid = atttypid
        where relkind in ('r', 'p', 'f', 'v', 'm') and ${condition}
        order by relname, attnum`,
  );
  // An index that is partial, or on an expression, does not make its columns unique. Its included columns are no part of it.
  const constraints = await allRows(
    workspace,
    sql`select c.relname as table_name, cast(indexrelid as bigint) as constraint_id,
          case when indisprimary then 'primary' else 'unique' end as kind,
          attname as column_name, cast(null as name) as referenced_table, cast(null as name) as referenced_column, place
        from pg_class as c join pg_index on indrelid = c.oid
        cross join unnest(cast(indkey as smallint[])) with ordinality as part (number, place)
        join pg_attribute on attrelid = c.oid and attnum = number
        where indisunique and indisvalid and indpred is null and indexprs is null and place <= indnkeyatts and ${condition}
        union all
        select c.relname, cast(k.oid as bigint), 'foreign', own.attname, parent.relname, other.attname, place
        from pg_class as c join pg_constraint as k on conrelid = c.oid and contype = 'f'
        join pg_class as parent on parent.oid = confrelid and parent.relnamespace = c.relnamespace and not parent.relispartition
        cross join unnest(conkey, confkey) with ordinality as part (number, referenced, place)
        join pg_attribute as own on own.attrelid = c.oid and own.attnum = number
        join pg_attribute as other on other.attrelid = parent.oid and other.attnum = referenced
        where ${condition}
        order by constraint_id, place`,
  );
  return tablesFromRows(columns, constraints);
}
