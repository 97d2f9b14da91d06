/** Plans the reads of the load log. */
import { log } from '../../queries/log.ts';
import type { Report } from '../../queries/report.ts';
import { lastLoadTimes } from '../../queries/tags.ts';
import { instant } from '../../sql/expressions.ts';
import { anyOf, sql, text } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { allRows } from '../../sql/results.ts';
import { LOG, logOf, logRows } from '../../vault/log/log.ts';
import type { KnownOptions } from '../options.ts';
import { clockOfStore } from './clock.ts';
import type { ReadContext } from './context.ts';
import { knowledgeOf, knownTable } from './known-at.ts';

export async function planLog(context: ReadContext, options: KnownOptions, where = sql`true`): Promise<Report> {
  const { exists, tables } = context.catalog;
  const knowledge = await knowledgeOf(context, tables, options);
  if (!exists) return log(noRows(LOG.columns), clockOfStore(context));
  // The log also has rows of tables that have been dropped, so the names come from the log itself.
  const logged = knowledge ? await allRows(context.workspace, lastLoadTimes()) : [];
  const wasKnown = logged
    .map(({ table_name }) => String(table_name))
    .map((name) => sql`(table_name = ${text(name)} and load_time <= ${instant(knowledge?.(name))})`);
  const isKnown = knowledge ? anyOf(wasKnown) : sql`true`;
  return log(
    sql`select * from ${logRows(context.catalog.format)} where ${where} and ${isKnown}`,
    clockOfStore(context),
  );
}

/** A dropped table's log can be read until a new table takes its name. */
export async function planTableLog(context: ReadContext, name: string, options: KnownOptions): Promise<Report> {
  const { catalog } = context;
  const isDropped = !catalog.find(name) && catalog.revisionOf('table', name) > 0;
  if (isDropped) return planLog(context, options, sql`table_name = ${text(name)}`);
  const { definition, knownAt } = await knownTable(context, name, options);
  return log(logOf(definition), definition, knownAt);
}
