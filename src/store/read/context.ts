import { distinctNames, type Gap, queryOf, type Report, shownNames } from '../../queries/report.ts';
import { boundedBatches } from '../../sql/batches.ts';
import type { Result, Workspace } from '../../sql/engine.ts';
import { allOf, list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import type { Session } from '../session.ts';
import type { Batch, ShownColumn } from './output/batch.ts';

/** Where and why a read is being planned. */
export interface ReadContext {
  session: Session;
  workspace: Workspace;
  catalog: Catalog;
  /** `print` wants only the SQL; `store` needs every column's type. */
  purpose: 'read' | 'print' | 'store';
  /** Runs once the rows have been read. */
  defer(cleanUp: () => Promise<unknown> | undefined): void;
}

/** The user's own SQL. */
export interface UsersQuery {
  query: Sql;
  zone: string;
}

export type ReadPlan = Report | UsersQuery;
export type Planner = (context: ReadContext) => ReadPlan | Promise<ReadPlan>;

export function isReport(plan: ReadPlan): plan is Report {
  return 'rows' in plan;
}

export function sqlOf(plan: ReadPlan): Sql {
  return isReport(plan) ? queryOf(plan) : plan.query;
}

/** An `Asking`, and what ends it. */
export function openReadContext(place: Omit<ReadContext, 'defer'>): ReadContext & { end(): Promise<void> } {
  const deferred: (() => Promise<unknown> | undefined)[] = [];
  return {
    ...place,
    defer: (cleanUp) => void deferred.unshift(cleanUp),
    async end() {
      for (const cleanUp of deferred.splice(0)) await cleanUp();
    },
  };
}

export async function* batchesOfResult(result: Result, columns?: ShownColumn[]): AsyncIterable<Batch> {
  const names = distinctNames(result.columns.map(({ name }) => name));
  columns ??= result.columns.map(({ name, type }, at) => ({ name: names[at] ?? name, type }));
  let isEmpty = true;
  for await (const rows of result.batches) {
    isEmpty &&= rows.length === 0;
    for (const some of boundedBatches(rows.length, (at) => rows[at] ?? [])) yield { columns, rows: some };
  }
  if (isEmpty) yield { columns, rows: [] };
}

function tellGaps({ session }: ReadContext, { gaps = [] }: Report, counts: number[]): void {
  for (const [at, gap] of gaps.entries()) if (counts[at]) session.notice(gap.notice(counts[at]));
}

/** The answer's rows, with zone-aware times still in UTC. Gaps are counted as the rows go by. */
export async function* batchesOf(context: ReadContext, plan: ReadPlan): AsyncIterable<Batch> {
  if (!isReport(plan)) return yield* batchesOfResult(await context.workspace.query(plan.query, { untrusted: true }));
  const flags = (plan.gaps ?? []).map(({ flag }) => ({ name: `rireki_${flag}`, slot: flag }));
  const result = await context.workspace.query(queryOf({ ...plan, columns: [...plan.columns, ...flags] }));
  const columns = shownNames(plan.columns).map((name, at): ShownColumn => {
    const { type = result.columns[at]?.type ?? 'text', role } = plan.columns[at] ?? {};
    return { name, type: type === 'unknown' ? 'text' : type, ...(role && { role }) };
  });
  let counts = flags.map(() => 0);
  for await (const batch of batchesOfResult(result, columns)) {
    counts = counts.map((count, at) => count + batch.rows.filter((row) => row[columns.length + at] === 'true').length);
    if (flags.length) for (const row of batch.rows) row.length = columns.length;
    yield batch;
  }
  tellGaps(context, plan, counts);
}

/**
 * Counts the rows that the engine wrote by itself, whose columns are `names`, and tells of the gaps among them. Blank
 * rows in what was written are cheaper to count than the query is to run again.
 */
export async function countWritten(context: ReadContext, report: Report, written: Sql, names: Sql[]): Promise<number> {
  const { workspace } = context;
  const count = (rows: Sql, condition: Sql) => sql`(select count(*) from ${rows} as rireki_rows where ${condition})`;
  async function counted(counts: Sql[]): Promise<number[]> {
    const row = await oneRow(workspace, sql`select ${list(counts.map((one, at) => sql`${one} as n${at}`))}`);
    return Object.values(row).map(Number);
  }
  const { gaps = [], columns, rows } = report;
  const isBlank = ({ blanks }: Gap) =>
    allOf(names.filter((_, at) => blanks.includes(columns[at]?.slot ?? '')).map((name) => sql`${name} is null`));
  const [total = 0, ...counts] = await counted([sql`true`, ...gaps.map(isBlank)].map((is) => count(written, is)));
  for (const [at, { flag, lookalikes }] of gaps.entries()) {
    if (!counts[at] || !(await allRows(workspace, sql`${lookalikes} limit 1`)).length) continue;
    [counts[at] = 0] = await counted([count(sql`(${rows})`, raw(flag))]);
  }
  tellGaps(context, report, counts);
  return total;
}
