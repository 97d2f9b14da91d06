import type { ColumnType } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Sql } from '../../../sql/fragment.ts';

/** How one column's values are written in events. */
export interface Field {
  /** None leaves it to the values, as in a JSON file: numbers and booleans, or with `isString`, times and text. */
  type?: ColumnType;
  isString?: boolean;
  /** The value as `type`, from its JSON value as text. A failure or a null means that it is unreadable. */
  decode?(written: Sql, isString: Sql): Sql;
}

/** The columns of a table at one time, by name. */
export type Shape = Map<string, Field>;

/** A message as it came, and where: `line 7`, `orders[2] offset 51`. */
export interface Original {
  position: string;
  content: string | Uint8Array;
}

/** What every stream comes to, in the embedded engine. */
export interface Events {
  scratch: Scratch;
  /**
   * A work table with a row for each message, whose `rowid` is its place.
   * - `op`: `put`, `delete`, `truncate`, or null for a message that says nothing about rows
   * - `is_create`: whether it may be the second half of a change of key
   * - `micros`, `sequence`: its time since 1970, and its place in the log, which casts to `sequenceType` and sorts as that
   * - `after`, `before`, `message_key`: JSON objects, or null
   * - `shape`: a key of `shapes`, or null; `source_table`; `problem`: why it is unreadable, or null
   */
  table: Sql;
  shapes: Map<string, Shape>;
  sequenceType: ColumnType;
  /** Whether `sequence` outranks the time, as a database's log position does. */
  followsLog: boolean;
  /** The messages at these places, which ascend. */
  originals(places: number[]): Promise<Original[]>;
}
