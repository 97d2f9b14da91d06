import { type Column, type Definition, keyOf, valuesOf } from '../model/definition.ts';
import type { StoredType } from '../model/types.ts';
import type { Dialect } from '../sql/dialect.ts';
import { list, nothing, raw, Sql, sql, step } from '../sql/fragment.ts';

export interface ReportColumn {
  /** The name that the user sees. */
  name: string;
  /** Its name in the report's `rows`, where no user's name can clash with ours. */
  slot: string;
  /** Undefined for a column of the user's that is passed on as it is. */
  type?: StoredType;
  role?: 'key' | 'value' | 'rate';
  /** The name to show if another column is also called `name`. */
  otherName?: string;
}

/** How to count the events of a join that found no version in one table, and tell the user of them. */
export interface Unmatched {
  /** The slot that is true in such a row. */
  flag: string;
  /** The slots of that table's values, which are all null in such a row. */
  nullSlots: string[];
  /** A query that has a row if the table has a version whose own values are all null. */
  allNullVersions: Sql;
  notice(count: number): string;
}

/** A planned read: a query, and how to show its rows. */
export interface Report {
  /** The rows in no order, with columns named by slot. There may be more columns than are shown. */
  rows: Sql;
  columns: ReportColumn[];
  /** The slots to sort by. Nulls come last. */
  order: string[];
  /** The zone in which zone-aware times are shown. */
  zone: string;
  unmatched?: Unmatched[];
  /** Whether `rows` holds SQL that the user wrote, and so must run without the right to write. */
  hasUsersSql?: boolean;
}

/** A column that Rireki adds to a result, such as `valid_from`. */
export function ourColumn(name: string, type: StoredType, slot = name): ReportColumn {
  return { name, type, slot };
}

/** A key or value column of a table. If its name is taken, it is shown as `prefix_name`. */
export function tableColumn(prefix: string, column: Column, slot = column.slot): ReportColumn {
  const role = column.role === 'key' ? 'key' : 'value';
  return { name: column.name, type: column.type, slot, role, otherName: `${prefix}_${column.name}` };
}

export function keyColumns(definition: Definition): ReportColumn[] {
  return keyOf(definition).map((column) => tableColumn(definition.name, column));
}

export function keyAndValues(definition: Definition): ReportColumn[] {
  return [...keyColumns(definition), ...valuesOf(definition).map((column) => tableColumn(definition.name, column))];
}

export function validityColumns({ timeType }: Definition): ReportColumn[] {
  return [ourColumn('valid_from', timeType), ourColumn('valid_to', timeType)];
}

export function slotNames(columns: readonly { slot: string }[]): string[] {
  return columns.map(({ slot }) => slot);
}

/** Makes names distinct by numbering the repeats: `id`, `id_2`. Letter case is ignored, as most engines ignore it. */
export function distinctNames(names: string[], spelled = (name: string) => name): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let candidate = spelled(name);
    // If the engine cuts long names short, a number at the end never helps, so it finally goes in front.
    for (let count = 2; taken.has(candidate.toLowerCase()); count++) {
      candidate = spelled(count > names.length + 1 ? `_${count}_${name}` : `${name}_${count}`);
    }
    taken.add(candidate.toLowerCase());
    return candidate;
  });
}

export function shownNames(columns: ReportColumn[]): string[] {
  const uses = new Map<string, number>();
  for (const { name } of columns) uses.set(name.toLowerCase(), (uses.get(name.toLowerCase()) ?? 0) + 1);
  return distinctNames(
    columns.map(({ name, otherName = name }) => (uses.get(name.toLowerCase()) === 1 ? name : otherName)),
  );
}

/** The nearest names that the engine can hold. */
export function storableNames(names: string[], dialect: Dialect): string[] {
  return distinctNames(names, (name) => dialect.storableName(name));
}

/** The whole query of a report: its rows in order, under the names that the user sees. */
export function queryOf({ rows, columns, order }: Report): Sql {
  const selected = new Sql((dialect) =>
    storableNames(shownNames(columns), dialect)
      .map((name, at) => `rireki_rows.${columns[at]?.slot} as ${dialect.identifier(name)}`)
      .join(', '),
  );
  const sorted = list(order.map((slot) => raw(`rireki_rows.${slot} nulls last`)));
  return sql`select ${selected}\nfrom ${step('report', rows)} as rireki_rows${order.length ? sql`\norder by ${sorted}` : nothing}`;
}
