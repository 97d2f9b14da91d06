import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { formatTime } from '../../model/time.ts';
import { filtered } from '../../queries/paging.ts';
import { ENTRY_COUNTS, entries, latest } from '../../queries/viewer/entries.ts';
import { type Sql, sql, table, text } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { BEFORE_ANY_LOAD } from '../../store/read/known-at.ts';
import { type Batch, cellFormatter } from '../../store/read/output/batch.ts';
import { wholeOf } from '../../store/read/pages.ts';
import { allTags } from '../../store/read/tags.ts';
import { LOG } from '../../vault/log/log.ts';
import type { Entry, TableFacts } from '../replies.ts';

/** As many as a slider has room for. */
const STOPS = 1000;

/** Reads the rows of the report `entries`. */
export function entriesIn({ columns, rows }: Batch): Entry[] {
  const places = new Map(columns.map(({ name }, at) => [name, at]));
  return rows.map((row) => {
    const cell = (name: string) => row[places.get(name) ?? -1] ?? null;
    return {
      table: String(cell('table_name')),
      action: String(cell('action')),
      loadId: cell('load_id') === null ? null : Number(cell('load_id')),
      time: String(cell('load_time')),
      undoneAt: cell('undone_at'),
      covers: [...new Set([cell('first_time'), cell('last_time')])].flatMap((time) => time ?? []),
      delivery: cell('delivery'),
      isScoped: cell('coverage') === 'part',
      source: cell('source'),
      counts: Object.fromEntries(ENTRY_COUNTS.filter(cell).map((name) => [name, Number(cell(name))])),
      user: cell('user_name'),
      note: cell('note'),
    };
  });
}

/** A table's log entries that meet a condition, oldest first. */
export async function entriesWhere(context: ReadContext, definition: Definition, where: Sql): Promise<Entry[]> {
  return entriesIn(await wholeOf(context, filtered(entries([definition], definition.timezone), where)));
}

/** How many log entries there are of the table `name`, or of all tables. */
export async function logSizeOf({ workspace, catalog }: ReadContext, name?: string): Promise<number> {
  if (!catalog.exists) return 0;
  const where = name ? sql`table_name = ${text(name)}` : sql`true`;
  return Number(
    (await oneRow(workspace, sql`select count(*) as log_size from ${table(LOG.name)} where ${where}`)).log_size,
  );
}

export async function factsOf(context: ReadContext, definition: Definition): Promise<TableFacts> {
  const { name, timezone, openEnd, timeType } = definition;
  return {
    name,
    key: keyOf(definition).map((column) => column.name),
    values: valuesOf(definition).map((column) => column.name),
    timezone,
    openEnd: openEnd && (cellFormatter(timeType, timezone)?.(openEnd) ?? openEnd),
    hasEffectiveDates: Boolean(definition.settings.effective),
    entries: entriesIn(await wholeOf(context, latest(entries([definition], timezone), STOPS))),
    tags: [...(await allTags(context.workspace))].map(([tag, { lastLoadTimes }]) => ({
      name: tag,
      time: formatTime(lastLoadTimes.get(name) ?? BEFORE_ANY_LOAD, timezone, { offset: true }),
    })),
  };
}
