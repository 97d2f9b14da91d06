import type { NamedType } from '../model/types.ts';
import type { Sql } from './fragment.ts';

/**
 * A table that Rireki owns. The optional members are hints about how it is used, and each engine takes those that suit
 * it.
 */
export interface TableSpec {
  name: string;
  columns: NamedType[];
  /** Each is a list of columns, or expressions in parentheses, by which rows are looked up. */
  indexes?: Sql[][];
  /** The columns by which rows are best kept together. */
  clusterBy?: string[];
  /** A time column by which reads filter with constants, such as `valid_to` for the open versions. */
  partitionBy?: string;
  /** Text columns that have one value for all the rows of a load. */
  constantPerLoad?: string[];
  /** Text columns that loads write again and again, and that are not worth a search for the best compression. */
  rewrittenOften?: string[];
}

/** After a failure, the caller uses `columnsOf` to see what was done, and sends the remaining changes again. */
export type SchemaChange =
  | { kind: 'create table'; table: TableSpec }
  | { kind: 'add columns'; table: TableSpec; columns: NamedType[] }
  /**
   * Atomically replaces the table's columns and rows. `rows` may read the table itself. Our own views of it must have
   * been dropped.
   */
  | { kind: 'rewrite table'; table: TableSpec; rows: Sql }
  /** Does nothing if there is no such table. */
  | { kind: 'drop table'; name: string }
  /** Replaces the view if there is one. */
  | { kind: 'create view'; name: string; query: Sql }
  /** Does nothing if there is no such view. */
  | { kind: 'drop view'; name: string };

/** The table or view that a change makes, alters or drops. */
export function targetOf(change: SchemaChange): string {
  return 'table' in change ? change.table.name : change.name;
}

/** What the trace calls a change, such as `create table hub_bids`. */
export function labelOf(change: SchemaChange): string {
  return `${change.kind} ${targetOf(change)}`;
}
