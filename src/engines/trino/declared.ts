import { type DeclaredTable, partsOf, tablesFromRows, type WantedTables } from '../../sql/declared.ts';
import type { Workspace } from '../../sql/engine.ts';
import { identifier, nothing, sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import type { Address } from './address.ts';

/** Trino knows no constraints, whatever the database behind a catalog declares. */
export async function declaredTables(
  workspace: Workspace,
  home: Address,
  wanted: WantedTables,
): Promise<DeclaredTable[]> {
  const { schema, table } = partsOf(wanted);
  const information = sql`${identifier(schema.at(-2) ?? home.catalog)}.information_schema`;
  const isWanted = sql`table_schema = ${text((schema.at(-1) ?? home.schema).toLowerCase())}
    ${table === undefined ? nothing : sql`and table_name = ${text(table.toLowerCase())}`}`;
  const columns = await allRows(
    workspace,
    sql`select table_schema, table_name,
          case when table_name in (select table_name from ${information}.views where ${isWanted}) then 'view' else 'table' end as kind,
          column_name, data_type = 'date' or data_type like 'timestamp%' as is_time, is_nullable = 'YES' as is_nullable
        from ${information}.columns where ${isWanted} order by table_name, ordinal_position`,
  );
  return tablesFromRows(columns, [], schema.slice(0, -1));
}
