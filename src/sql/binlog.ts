/** What `follow` needs of a MySQL or MariaDB server. `engines/mysql/binlog` implements it, and knows the log's format. */
import type { Cell, ColumnType } from '../model/types.ts';

export interface TableName {
  database: string;
  name: string;
}

/** A place in the binlog between two transactions. */
export interface BinlogPlace {
  file: string;
  offset: number;
}

/** A place before which every transaction is visible to a new snapshot. */
export interface BinlogEnd extends BinlogPlace {
  /** The server's clock, in microseconds since 1970. Every later transaction became visible after that. */
  micros: bigint;
  /** The GTIDs of the transactions before the place, except perhaps the last few. It is missing if they are not known. */
  gtids?: string;
}

/** What a manual re-sync records of its snapshot: it sees every transaction before this place in this server's log. */
export interface SnapshotPlace extends BinlogPlace {
  server: string;
}

/** The columns that a table's rows had at one time, and how their values become the cells that a table source gives. */
export interface RowFormat {
  /** A decimal that is declared wider than ours can be has no type. */
  columns: { name: string; type?: ColumnType }[];
  /** Turns rows as they were read into cells, in place. A zero date is refused only in a column that `isKept`. */
  convert(rows: Cell[][], isKept: (name: string) => boolean): Promise<void>;
}

/** A row event's format. It is the same object for as long as the table's columns stay the same. */
export interface LoggedFormat {
  names: string[];
  /** It is empty if the table had none. */
  primaryKey: string[];
  /** `declared` is a `LoggedTable`'s. */
  as(declared: Record<string, string>): RowFormat;
}

export type BinlogEvent =
  /** What follows is in this file. Its time of creation, in seconds since 1970, tells it from another of the same name. */
  | { kind: 'file'; file: string; created: number }
  /** A transaction starts, and so the one before it has ended. MariaDB's times are whole seconds. */
  | { kind: 'begin'; place: BinlogPlace; micros: bigint; gtid?: string; isXa: boolean }
  | { kind: 'statement'; database: string; text: string }
  | { kind: 'rows'; table: TableName; format: LoggedFormat; changes: { before?: Cell[]; after?: Cell[] }[] }
  /** Rows may have changed in a way that cannot be read. Without a `table`, they may be any table's. */
  | { kind: 'unreadable'; table?: TableName; reason: string };

/** Deleting a row of `table`, or updating one of its `columns`, may change rows that refer to it without logging them. */
export interface Cascade {
  table: TableName;
  onDelete: boolean;
  columns: string[];
}

export interface LoggedTable extends TableName {
  /** It changes when the table is altered or replaced. */
  definition: string;
  /** The columns that a table source gives. */
  columns: string[];
  primaryKey?: string[];
  /** The columns of each unique index that cannot hold a null. */
  uniqueKeys: string[][];
  /** The types that MariaDB's log does not tell from text or bytes, such as `json` and `uuid`, by column. */
  declared: Record<string, string>;
  /** For a system-versioned table, the columns that say when each row held. Its past rows are logged too. */
  period?: { start: string; end: string };
  cascades: Cascade[];
}

export interface BinlogSnapshot {
  /** The snapshot sees every transaction before `from`, and none from `to` on. It may see those in between. */
  from: BinlogEnd;
  to: BinlogPlace;
  /** The server's clock just after `to` was read. */
  micros: bigint;
  /** A table's rows. It gives nothing if the table's definition is no longer the one that was described. */
  read(table: LoggedTable): Promise<{ format: RowFormat; batches: AsyncIterable<Cell[][]> } | undefined>;
  close(): Promise<void>;
}

export interface BinlogServer {
  /** Its `server_uuid`, or MariaDB's `server_id`. */
  readonly id: string;
  readonly isMariaDb: boolean;
  /** Whether the names of tables and databases are compared without regard to case. */
  readonly ignoresCase: boolean;
  /** Refuses a server whose settings, or a user whose privileges, do not allow following, and says what to change. */
  check(): Promise<void>;
  /** Finds a table by the name that the user wrote, and refuses one whose changes are not logged as rows. */
  describe(written: string): Promise<LoggedTable>;
  end(): Promise<BinlogEnd>;
  /** The files that the server still has, oldest first, each with the offset of its end. */
  files(): Promise<BinlogPlace[]>;
  /** The GTIDs of all the transactions before a file, or without one, of all that have been logged. */
  gtidsBefore(file?: string): Promise<string | undefined>;
  /** The log between two places, a batch at a time. Rows are decoded only for the tables that are wanted. */
  read(from: BinlogPlace, to: BinlogPlace, isWanted: (table: TableName) => boolean): AsyncIterable<BinlogEvent[]>;
  snapshot(): Promise<BinlogSnapshot>;
  close(): Promise<void>;
}
