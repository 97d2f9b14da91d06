import type { ColumnType } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Sql } from '../../../sql/fragment.ts';

/** How one column's values are encoded in events. */
export interface EventField {
  /** Without a type, it is inferred from the values: a number or a boolean, or with `isString`, a time or text. */
  type?: ColumnType;
  isString?: boolean;
  /** Converts the JSON value, given as text, to `type`. If this fails or gives null, the event is unreadable. */
  decode?(written: Sql, isString: Sql): Sql;
}

/** The columns that a table had at one time, by name. */
export type EventSchema = Map<string, EventField>;

/** A message as it was received, and where it was: `line 7`, or `orders[2] offset 51`. */
export interface Original {
  position: string;
  content: string | Uint8Array;
}

/** Every stream's messages are brought into this one form, in an in-memory DuckDB. */
export interface Events {
  scratch: Scratch;
  /**
   * A work table with a row for each message. Its `rowid` is the message's place: its number in the file or batch.
   * - `op`: `put`, `delete`, `truncate`, or null for a message that changes no row, such as a heartbeat
   * - `is_create`: whether it may be the insert that follows a delete when an update changes the key
   * - `micros`: its time, in microseconds since 1970
   * - `sequence`: its position in the source's log, which can be cast to `sequenceType` and sorts as that type
   * - `after`, `before`, `message_key`: JSON objects, or null
   * - `shape`: a key of `shapes`, or null
   * - `source_table`: the qualified name of its table, or null
   * - `problem`: why it is unreadable, or null
   */
  table: Sql;
  shapes: Map<string, EventSchema>;
  sequenceType: ColumnType;
  /** Whether `sequence` is a position in a database's log, and so decides the order even against the time. */
  followsLog: boolean;
  /** Whether rows may leave columns out and mix types in a column, as documents and plain JSON rows do. */
  hasLooseRows?: boolean;
  /** Whether `table` also has `quoted_after` and `quoted_before`, the copies that keep long numbers (see json.ts). */
  hasQuotedRows?: boolean;
  /** Returns the messages at these places as they were received. The places must be in ascending order. */
  originals(places: number[]): Promise<Original[]>;
}
