/** A read has two stages: a planner turns the caller's options into a query, and the query's rows are fetched. */
import { distinctNames, queryOf, type Report, shownNames, type Unmatched } from '../../queries/report.ts';
import { boundedBatches } from '../../sql/batches.ts';
import type { Result, Workspace } from '../../sql/engine.ts';
import { allOf, list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import type { Session } from '../session.ts';
import type { Batch, ShownColumn } from './output/batch.ts';

/** What a planner works with. */
export interface ReadContext {
  session: Session;
  workspace: Workspace;
  catalog: Catalog;
  /** With `print`, only the SQL is wanted. With `store`, the rows go into a table, so every column needs a type. */
  purpose: 'read' | 'print' | 'store';
  /** Registers work to do once the rows have been read. */
  defer(cleanUp: () => Promise<unknown> | undefined): void;
}

/** A query that the user wrote. Its columns are known only once it runs. */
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

/** A new context. Its `end` runs the deferred work, latest first. */
export function openReadContext(parts: Omit<ReadContext, 'defer'>): ReadContext & { end(): Promise<void> } {
  const deferred: (() => Promise<unknown> | undefined)[] = [];
  return {
    ...parts,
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

function reportUnmatched({ session }: ReadContext, { unmatched = [] }: Report, counts: number[]): void {
  for (const [at, { notice }] of unmatched.entries()) if (counts[at]) session.notice(notice(counts[at]));
}

/** Runs a plan. Zone-aware times are still in UTC. A join's unmatched events are counted as the rows go by. */
export async function* batchesOf(context: ReadContext, plan: ReadPlan): AsyncIterable<Batch> {
  const { workspace } = context;
  if (!isReport(plan)) return yield* batchesOfResult(await workspace.query(plan.query, { untrusted: true }));
  const flags = (plan.unmatched ?? []).map(({ flag }) => ({ name: `rireki_${flag}`, slot: flag }));
  const query = queryOf({ ...plan, columns: [...plan.columns, ...flags] });
  const result = await workspace.query(query, { untrusted: plan.hasUsersSql });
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
  reportUnmatched(context, plan, counts);
}

/**
 * Counts the rows of a table or file that the engine wrote by itself, whose columns are `names`, and reports a join's
 * unmatched events. They are counted as the written rows whose joined values are all null, which is cheaper than running
 * the join again. Only if a version's own values are all null is the join run again.
 */
export async function countWritten(context: ReadContext, report: Report, written: Sql, names: Sql[]): Promise<number> {
  const { workspace } = context;
  const count = (rows: Sql, condition: Sql) => sql`(select count(*) from ${rows} as rireki_rows where ${condition})`;
  async function fetchCounts(counts: Sql[]): Promise<number[]> {
    const row = await oneRow(workspace, sql`select ${list(counts.map((one, at) => sql`${one} as n${at}`))}`);
    return Object.values(row).map(Number);
  }
  const { unmatched = [], columns, rows } = report;
  const hasOnlyNulls = ({ nullSlots }: Unmatched) =>
    allOf(names.filter((_, at) => nullSlots.includes(columns[at]?.slot ?? '')).map((name) => sql`${name} is null`));
  const conditions = [sql`true`, ...unmatched.map(hasOnlyNulls)];
  const [total = 0, ...counts] = await fetchCounts(conditions.map((condition) => count(written, condition)));
  for (const [at, { flag, allNullVersions }] of unmatched.entries()) {
    if (!counts[at] || !(await allRows(workspace, sql`${allNullVersions} limit 1`)).length) continue;
    [counts[at] = 0] = await fetchCounts([count(sql`(${rows})`, raw(flag))]);
  }
  reportUnmatched(context, report, counts);
  return total;
}
