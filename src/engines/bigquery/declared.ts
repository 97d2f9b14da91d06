import { type DeclaredTable, partsOf, type WantedTables } from '../../sql/declared.ts';
import type { Address } from './address.ts';
import { Api } from './api.ts';
import type { Table } from './resources.ts';

interface Listing {
  tables?: { tableReference: { tableId: string } }[];
  nextPageToken?: string;
}

interface ConstrainedTable extends Table {
  tableConstraints?: {
    primaryKey?: { columns: string[] };
    foreignKeys?: {
      referencedTable: { datasetId: string; tableId: string };
      columnReferences: { referencingColumn: string; referencedColumn: string }[];
    }[];
  };
}

async function tableNames(api: Api, path: string): Promise<string[]> {
  const names: string[] = [];
  let pageToken: string | undefined;
  do {
    const page: Listing | undefined = await api.sendUnless<Listing>(404, path, { query: { pageToken } });
    names.push(...(page?.tables ?? []).map(({ tableReference }) => tableReference.tableId));
    pageToken = page?.nextPageToken;
  } while (pageToken);
  return names.sort();
}

/** It asks the REST API, which is free, where a query of INFORMATION_SCHEMA is billed. */
export async function declaredTables(home: Address, wanted: WantedTables): Promise<DeclaredTable[]> {
  const { schema, table } = partsOf(wanted);
  const dataset = schema.at(-1) ?? home.dataset;
  const api = new Api({ ...home, project: schema.at(-2) ?? home.project });
  const path = `datasets/${encodeURIComponent(dataset)}/tables`;
  const tables: DeclaredTable[] = [];
  for (const name of table === undefined ? await tableNames(api, path) : [table]) {
    const found = await api.sendUnless<ConstrainedTable>(404, `${path}/${encodeURIComponent(name)}`);
    if (!found) continue;
    const { primaryKey, foreignKeys = [] } = found.tableConstraints ?? {};
    tables.push({
      name,
      schema: [...schema.slice(0, -1), dataset],
      kind: found.type?.endsWith('VIEW') ? 'view' : 'table',
      columns: (found.schema?.fields ?? []).map((field) => ({
        name: field.name,
        isTime: ['DATE', 'DATETIME', 'TIMESTAMP'].includes(field.type),
        isNullable: field.mode !== 'REQUIRED',
      })),
      primaryKey: primaryKey?.columns,
      uniqueKeys: [],
      foreignKeys: foreignKeys
        .filter(({ referencedTable }) => referencedTable.datasetId === dataset)
        .map(({ referencedTable, columnReferences }) => ({
          columns: columnReferences.map(({ referencingColumn }) => referencingColumn),
          table: referencedTable.tableId,
          referenced: columnReferences.map(({ referencedColumn }) => referencedColumn),
        })),
    });
  }
  return tables;
}
