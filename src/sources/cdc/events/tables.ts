import { RirekiError } from '../../../model/errors.ts';
import { sameName } from '../../../model/settings.ts';
import { type Sql, sql, text } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import type { Events } from './events.ts';

/** `products` names `shop.inventory.products`, and so does `inventory.products`. */
function isNamed(qualified: string, name: string): boolean {
  const parts = qualified.split('.');
  // Release 0.1 remembered a Vitess table as `.products`, without its keyspace.
  return parts.some((_, from) => sameName(parts.slice(from).join('.'), name.replace(/^\./, '')));
}

export interface TableChoice {
  /** The condition that selects the chosen table's events. */
  isOurs: Sql;
  /**
   * The chosen table's name is remembered, so that a later batch with only another table's events is not mistaken for
   * ours.
   */
  chosen?: string;
  others: string[];
}

/** Chooses among a stream's tables: `fromTable` if it is set, else the one named like the history, else the only one. */
export async function chooseTable(
  events: Events,
  { source, name, fromTable }: { source: string; name: string; fromTable?: string },
): Promise<TableChoice> {
  const rows = await allRows(
    events.scratch,
    sql`select distinct source_table from ${events.table} where source_table is not null and op is not null order by 1`,
  );
  const present = rows.map(({ source_table }) => String(source_table));
  const wanted = fromTable ?? name;
  const named = present.includes(wanted) ? [wanted] : present.filter((table) => isNamed(table, wanted));
  const candidates = fromTable || named.length ? named : present;
  if (candidates.length > 1) {
    throw new RirekiError(
      'bad_input',
      `${source} holds the events of several tables: ${candidates.slice(0, 20).join(', ')}. ` +
        `Say which is ${name} with \`from_table\` (--from-table).`,
    );
  }
  const [chosen] = candidates;
  return {
    isOurs: chosen ? sql`(source_table is null or source_table = ${text(chosen)})` : sql`source_table is null`,
    chosen,
    others: present.filter((table) => table !== chosen),
  };
}
