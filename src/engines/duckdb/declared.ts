import { type DeclaredTable, partsOf, tablesFromRows, type WantedTables } from '../../sql/declared.ts';
import type { Workspace } from '../../sql/engine.ts';
import { allOf, sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';

export async function declaredTables(workspace: Workspace, wanted: WantedTables): Promise<DeclaredTable[]> {
  const { schema, table } = partsOf(wanted);
  const isWanted = allOf([
    sql`database_name = current_database()`,
    sql`lower(schema_name) = lower(${text(schema.at(-1) ?? 'main')})`,
    ...(table === undefined ? [] : [sql`lower(table_name) = lower(${text(table)})`]),
  ]);
  const columns = await allRows(
    workspace,
    sql`select schema_name as table_schema, table_name,
          case when table_oid in (select view_oid from duckdb_views()) then 'view' else 'table' end as kind,
          column_name, data_type = 'DATE' or data_type like 'TIMESTAMP%' as is_time, is_nullable
        from duckdb_columns() where not internal and ${isWanted} order by table_name, column_index`,
  );
  const constraints = await allRows(
    workspace,
    sql`select table_name, constraint_index as constraint_id, lower(split_part(constraint_type, ' ', 1)) as kind,
          constraint_column_names[place] as column_name, referenced_table, referenced_column_names[place] as referenced_column
        from duckdb_constraints(), generate_series(1, len(constraint_column_names)) as parts (place)
        where constraint_type in ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY') and ${isWanted} order by constraint_index, place`,
  );
  return tablesFromRows(columns, constraints);
}
