import type { Instant } from '../model/time.ts';
import type { Cell, ColumnType, NamedType } from '../model/types.ts';
import type { Dialect } from './dialect.ts';
import type { Sql } from './fragment.ts';
import type { SchemaChange } from './schema.ts';
import type { TracedStatement } from './trace.ts';
import type { Write } from './writes.ts';

export interface Result {
  /** A type that we do not have reads as text; arrays and structs as JSON. */
  columns: NamedType[];
  /** Read them to the end, or break, before the workspace's next call. */
  batches: AsyncIterable<Cell[][]>;
}

/** A column of someone else's table or query. */
export interface ForeignColumn {
  name: string;
  /** The engine's own name for its type, for messages. */
  nativeType: string;
  /** None if we cannot keep its values exactly. */
  type?: ColumnType;
  /** Its type is text only because its numbers have no declared size: the values decide which decimal holds them. */
  holdsNumbers?: boolean;
  /** Its value as exactly our `type`, given a reference to the column. */
  read(column: Sql): Sql;
}

/** A connection with work tables of its own. Every failure is a `RirekiError` that shows no secret. */
export interface Workspace {
  readonly dialect: Dialect;
  /** With `untrusted`, the SQL is the user's: bare names resolve in our schema, and a write is refused. */
  query(query: Sql, options?: { untrusted?: boolean }): Promise<Result>;
  /** The columns of a query, without running it. */
  describe(query: Sql): Promise<ForeignColumn[]>;
  /** A user's `name`, `schema.name` or `catalog.schema.name`, quoted; a bare name is looked for in our schema first. */
  foreignTable(name: string): Promise<Sql>;
  /** The columns of those of these tables and views that exist in our schema, by the name asked for. */
  columnsOf(tables: string[]): Promise<Map<string, NamedType[]>>;
  /**
   * A new work table that holds the query's rows and goes when the workspace closes. It may be filled as late as the
   * next call, so that several share a round trip. `name` is a hint, and may be repeated.
   */
  stage(name: string, query: Sql): Sql;
  /** Copies a query's rows from the embedded engine to a work table, in bulk and in bounded memory. */
  receive(scratch: Scratch, query: Sql, columns: NamedType[]): Promise<Sql>;
  /** A faster way to the embedded engine than `query`: a query there, of text `c0`, `c1`, … that casts as cells do. */
  send?(query: Sql, columns: NamedType[], scratch: Scratch): Promise<Sql>;
  /** When the state that it reads was taken, if that may be well before now. */
  snapshotTime?(): Promise<Instant>;
  /** Bytes billed so far, on an engine that bills by them. */
  bytesBilled?(): number;
  /** This workspace itself, if it is embedded. */
  readonly scratch?: Scratch;
  close(): Promise<void>;
}

/** A workspace of the embedded engine, where files and foreign rows land and are typed. It speaks DuckDB's SQL. */
export interface Scratch extends Workspace {
  execute(statement: Sql): Promise<void>;
  /** A new work table of text columns `c0`, `c1`, … */
  append(width: number, batches: AsyncIterable<Cell[][]> | Iterable<Cell[][]>): Promise<Sql>;
  /** A path in a private folder that goes when the workspace closes. */
  temporaryFile(name: string): Promise<string>;
}

/** With transactions, all of these happen or none. Without, they run in this order, and `log` is the commit. */
export interface Writes {
  /** Rows that count only once the log names their load time. */
  vault?: Write[];
  /** One statement. It must not run if the turn has been lost. */
  log: Write;
  /** What can be derived again from the vault and the log. */
  derived?: Write[];
  /** Set it if `log` holds `billedWithCommit()`. It is then written last, so `derived` must not read it. */
  logsCost?: boolean;
}

/** A workspace that holds locks, and sees everything committed by those who held them before. */
export interface Turn extends Workspace {
  /** Whether an earlier holder of these locks stopped part-way through a `commit`. Never, with transactions. */
  readonly followsUnfinished: boolean;
  /** Where `transactionalSchema`, these take effect with the next `commit`, and otherwise at once. */
  alter(changes: SchemaChange[]): Promise<void>;
  /** `bytesBilled` with the commit's own cost, for its `log`. That then runs last, so `derived` must not read it. */
  billedWithCommit?(): Sql;
  /** May be called several times in a turn; work tables outlive it. */
  commit(writes: Writes): Promise<void>;
}

export interface Engine {
  readonly dialect: Dialect;
  /** For reading. Creates nothing that stays, except perhaps an empty schema. */
  workspace(): Promise<Workspace>;
  /**
   * Runs `work` alone among those that name any of the same locks, in any process. Creates the schema if it is
   * missing. An engine that finds a rival only when committing runs `work` again, from the start.
   */
  takeTurn<T>(locks: string[], work: (turn: Turn) => Promise<T>): Promise<T>;
  /** Runs the user's own SQL, which may write, with bare names resolved in our schema. */
  write(statement: Sql): Promise<Result>;
  /** Locks that nobody holds, whose last holder stopped part-way through a `commit`. Only without transactions. */
  unfinishedLocks?(): Promise<string[]>;
  /** Lets other processes at the database until the next call. */
  release?(): Promise<void>;
  /** Cancels whatever is running; it fails with `cancelled`. */
  interrupt(): Promise<void>;
  close(): Promise<void>;
}

export interface EngineOptions {
  readOnly?: boolean;
  /** How long to wait for a database or a lock that someone else holds, in milliseconds. */
  wait: number;
  /** Such as `1GB`, for the embedded engine. */
  memoryLimit?: string;
  notice(message: string): void;
  onSql?(statement: TracedStatement): void;
}

/** Puts rows in a work table and gives a query of it, to keep a long query within an engine's limit on plans. */
export type Materialize = (rows: Sql) => Sql;
