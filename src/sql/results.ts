import { required } from '../model/errors.ts';
import type { Cell } from '../model/types.ts';
import type { Workspace } from './engine.ts';
import { labelled, type Sql, sql, unionAll } from './fragment.ts';

export type Cells = Record<string, Cell>;

/** Reads a whole result into memory, so it is only for small ones. */
export async function allRows(workspace: Pick<Workspace, 'query'>, query: Sql): Promise<Cells[]> {
  const { columns, batches } = await workspace.query(query, { isSmall: true });
  const rows: Cells[] = [];
  for await (const batch of batches) {
    for (const row of batch) rows.push(Object.fromEntries(columns.map(({ name }, at) => [name, row[at] ?? null])));
  }
  return rows;
}

export async function oneRow(workspace: Pick<Workspace, 'query'>, query: Sql): Promise<Cells> {
  return required((await allRows(workspace, query))[0], 'a row');
}

/** How many rows each query has, in one round trip. */
export async function countRows(workspace: Workspace, queries: [string, Sql][]): Promise<Record<string, number>> {
  const counts = queries.map(([, rows], at) => sql`select ${at} as place, count(*) as found from (${rows}) as counted`);
  const rows = counts.length ? await allRows(workspace, labelled('count rows', unionAll(counts))) : [];
  return Object.fromEntries(
    queries.map(([name], at) => [name, Number(rows.find(({ place }) => Number(place) === at)?.found)]),
  );
}
