/** `explain`: why a report gives other numbers now than it did. */
import type { Definition } from '../../../model/definition.ts';
import { RirekiError, required } from '../../../model/errors.ts';
import { listOf } from '../../../model/settings.ts';
import { type Instant, instantOf } from '../../../model/time.ts';
import type { Cell } from '../../../model/types.ts';
import { counted } from '../../../model/words.ts';
import { happenedBy } from '../../../queries/history.ts';
import { asKnownAt, tablesNamedIn } from '../../../queries/past-sql.ts';
import { distinctNames } from '../../../queries/report.ts';
import { instant } from '../../../sql/expressions.ts';
import { sql, step, unionAll } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import { onePer } from '../../../sql/windows.ts';
import { logOf } from '../../../vault/log/log.ts';
import { clockOf } from '../clock.ts';
import { batchesOf, type ReadContext } from '../context.ts';
import { type Knowledge, keyKeeper, knowledgeAt, knowledgeOf, refuseReversed } from '../known-at.ts';
import type { ExplainOptions } from '../options.ts';
import type { ShownColumn, ZonedBatch } from '../output/batch.ts';
import { boundValues } from '../users-query.ts';
import { differingCells, movesBetween } from './bisect.ts';
import { collectRun } from './report-run.ts';

interface LogEntry {
  table: string;
  time: Instant;
  loadId: Cell;
  action: Cell;
  source: Cell;
}

const MOVE_COLUMNS: ShownColumn[] = [
  { name: 'column', type: 'text' },
  { name: 'old', type: 'text' },
  { name: 'new', type: 'text' },
  { name: 'table', type: 'text' },
  { name: 'load_id', type: 'integer' },
  { name: 'action', type: 'text' },
  { name: 'source', type: 'text' },
];

/**
 * The tables' log entries between two states of knowledge, in the order of their load times. An undo of several loads
 * has a log row for each, but no state lies between them. It is one entry, under the number of the earliest load.
 */
async function entriesBetween(
  { workspace }: ReadContext,
  tables: Definition[],
  since: Knowledge,
  until: Knowledge | undefined,
): Promise<LogEntry[]> {
  const entries = tables.map(
    (table) => sql`
      select table_name, load_time, load_id, action, source, count(*) over (partition by load_time) as load_count
      from ${step('log_entries', logOf(table))} as entries
      where load_time > ${instant(since(table.name))} and ${happenedBy(sql`load_time`, until?.(table.name))}`,
  );
  const firsts = onePer(
    'first_entries',
    step('entries', unionAll(entries)),
    sql`partition by table_name, load_time order by load_id`,
  );
  const rows = await allRows(workspace, sql`select * from ${firsts} as entries order by load_time, table_name`);
  return rows.map((row) => ({
    table: String(row.table_name),
    time: instantOf(String(row.load_time)),
    loadId: row.load_id ?? null,
    action: row.action ?? null,
    source:
      Number(row.load_count) > 1
        ? `${row.source} and ${counted(Number(row.load_count) - 1, 'later load')}`
        : (row.source ?? null),
  }));
}

export async function explain(context: ReadContext, query: string, options: ExplainOptions): Promise<ZonedBatch> {
  const tables = tablesNamedIn(query, context.catalog.tables);
  if (!tables.length) {
    throw new RirekiError(
      'usage',
      'The query names no *_history or *_current of this database, and only those can be read as they were known. Name one directly, not through a view.',
    );
  }
  const clock = clockOf(context, tables);
  const zone = clock.timezone;
  const since = await knowledgeAt(context, tables, options.since, '--since');
  const until = await knowledgeOf(context, tables, options);
  for (const { name } of tables) refuseReversed(since(name), until?.(name));
  const entries = await entriesBetween(context, tables, since, until);
  const values = boundValues(options.params, clock);

  // Even the last run is pinned to a log entry, so that a load which commits meanwhile cannot disturb the comparison.
  // Every run has today's column types, so that a wider type does not pass for a changed value.
  function runAfter(count: number, by: string[] | undefined, only?: Set<string>) {
    const lastTimes = new Map(entries.slice(0, count).map(({ table, time }) => [table, time]));
    const known = tables.map((definition) => ({
      definition,
      knownAt: lastTimes.get(definition.name) ?? since(definition.name),
      keepKeys: keyKeeper(context, definition),
    }));
    const entry = entries[count - 1];
    const when =
      count === entries.length ? 'Now' : entry ? `After load ${entry.loadId} of ${entry.table}` : 'At --since';
    return collectRun(batchesOf(context, { query: asKnownAt(query, known, values), zone }), { by, zone, only, when });
  }

  const now = await runAfter(entries.length, options.by === undefined ? undefined : listOf(options.by));
  const by = now.labelColumns.map(({ name }) => name);
  const then = entries.length ? await runAfter(0, by) : now;
  const moves = await movesBetween(
    { entries: 0, run: then },
    { entries: entries.length, run: now },
    differingCells(then, now),
    (count, rows) => runAfter(count, by, rows),
  );

  // Our own columns keep their names. A column of the report that has one of them is numbered.
  const names = distinctNames([...MOVE_COLUMNS.map(({ name }) => name), ...by]).slice(MOVE_COLUMNS.length);
  const labelColumns = now.labelColumns.map(
    ({ name, type }, at): ShownColumn => ({ name: names[at] ?? name, type, role: 'key' }),
  );
  const rows = moves.map((move) => {
    const { table, loadId, action, source } = required(entries[move.entry - 1], 'a log entry');
    return [
      ...move.cell.labels,
      move.cell.measure?.column.name ?? null,
      move.old,
      move.new,
      table,
      loadId,
      action,
      source,
    ];
  });
  return { columns: [...labelColumns, ...MOVE_COLUMNS], rows, zone };
}
