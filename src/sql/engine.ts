/** What a database must provide in order to keep a history. Each folder of `engines` implements it. */

import type { Instant } from '../model/time.ts';
import type { Cell, NamedType } from '../model/types.ts';
import type { Dialect } from './dialect.ts';
import type { Sql } from './fragment.ts';
import type { Placement } from './placement.ts';
import type { SchemaChange } from './schema.ts';
import type { Result, SourceEngine, SourceWorkspace } from './source.ts';
import type { TracedStatement } from './trace.ts';
import type { Write } from './writes.ts';

export type { ForeignColumn, Result } from './source.ts';

/** One state of a user's table. */
export interface PinnedTable {
  /** A query that gives the same rows however often it is run. */
  rows: Sql;
  /** It is the same for as long as the table is not modified. It is missing if the engine cannot vouch for that. */
  version?: string;
}

/** Rows that a join would rather take a slice at a time. */
export interface Slicing {
  /**
   * A query of each row group's `row_count`, and its `lowest` and `highest` value of the column that divides the slices.
   * `is_in_file` says that it is a file's own. A work table's row groups are only estimated.
   */
  rowGroups: Sql;
  /** How many columns the join holds. */
  columns: number;
  expectedRows: number;
}

/** What the next steps of a load need of memory. */
export interface MemoryNeeds {
  columns: number;
  storedRows: number;
  /** Joining `slices` one at a time needs the least. A `stream` only passes over rows, and gains little from more. */
  work: 'slices' | 'stream' | 'anything';
}

/** A connection with work tables of its own. In a user's SQL, bare names resolve in our schema. */
export interface Workspace extends SourceWorkspace {
  readonly dialect: Dialect;
  /** The columns of each of these tables and views that exists in our schema, by the name that was asked for. */
  columnsOf(tables: string[]): Promise<Map<string, NamedType[]>>;
  /**
   * Creates a work table that holds the query's rows, and is dropped when the workspace closes. It may be filled as
   * late as the next call, so that several share a round trip. `name` shows in the trace, and may be repeated.
   */
  stage(name: string, query: Sql): Sql;
  /** Copies a query's rows from the embedded engine to a work table, in bulk and in bounded memory. */
  receive(scratch: Scratch, query: Sql, columns: NamedType[]): Promise<Sql>;
  /**
   * On an engine that joins in our own memory, rising values that cut the rows into slices, each of which can be read
   * without reading the others. There are none if the rows are few, or in no order.
   */
  cutsBetweenSlices?(slicing: Slicing): Promise<string[]>;
  /** On such an engine, `stage` for the rows of several queries, which run one after another. */
  stageInParts?(name: string, parts: Sql[]): Sql;
  /**
   * On such an engine, keeps rows that will only be scanned outside its memory. It gives a step that reads them, with a
   * `row_address`, or nothing if they need a work table after all. `rowGroups` are those that the query reads.
   */
  stageForScans?(name: string, query: Sql, rowGroups?: Sql): Promise<Sql | undefined>;
  /** Lets such an engine use less memory until the workspace closes. */
  spareMemory?(needs: MemoryNeeds): Promise<void>;
  /** The bytes billed so far, on an engine that bills by them. */
  bytesBilled?(): number;
  /** On such an engine, an estimate of what a commit of these writes would be billed. Nothing is written. */
  bytesToCommit?(writes: Write[]): Promise<number>;
  /** A user's table as it stands now, at `time`, if an engine without snapshots can read it so without a copy. */
  pinnedTable?(name: string, time: Instant): Promise<PinnedTable | undefined>;
}

/** A workspace of the embedded DuckDB, where files and other databases' rows are read and given their types. */
export interface Scratch extends Workspace {
  execute(statement: Sql): Promise<void>;
  /** Fills now the work tables that `stage` has left for the next call. */
  fillWorkTables(): Promise<void>;
  /** The row groups of a work table, as `Slicing` takes them. */
  rowGroupsOf(workTable: Sql, column: Sql): Sql;
  /** Puts rows in a new work table, whose text columns are `c0`, `c1`, … */
  append(width: number, batches: AsyncIterable<Cell[][]> | Iterable<Cell[][]>): Promise<Sql>;
  /** A path in a private folder that is removed when the workspace closes. */
  temporaryFile(name: string): Promise<string>;
}

/** With transactions, all of these happen or none does. Without, they run in this order, and `log` is the commit. */
export interface Writes {
  /** The vault's new rows, which readers ignore until the log has a row with their load time. */
  vault?: Write[];
  /** The row of the load log. The engine must refuse this write if the turn has lost its locks. */
  log: Write;
  /** Changes that can be worked out again from the vault and the log, if they are cut short. */
  derived?: Write[];
  /** Set it if `log` holds `billedWithCommit()`. It may then be written last, so `derived` must not read it. */
  logsCost?: boolean;
}

/** A workspace that holds locks, and sees everything committed by those who held them before. */
export interface Turn extends Workspace {
  /** Whether an earlier holder of these locks stopped part-way through a `commit`. With transactions, it never is. */
  readonly followsUnfinished: boolean;
  /** With `transactionalSchema` the changes take effect with the next `commit`. Otherwise they do so at once. */
  alter(changes: SchemaChange[]): Promise<void>;
  /** Refuses if rewriting these tables would drop a policy that guards them. Call it before a change is noted as begun. */
  refuseLossyRewrites?(tables: string[]): Promise<void>;
  /** An expression, for a commit's `log`, of `bytesBilled` plus the cost of that commit. */
  billedWithCommit?(): Sql;
  /** On an engine that no other process can write to, an object that stays the same until anything is committed. */
  committedState?(): object;
  /** Writes and commits. It may be called several times in a turn, and the work tables stay. */
  commit(writes: Writes): Promise<void>;
}

export interface Engine extends SourceEngine {
  readonly dialect: Dialect;
  /** Opens a workspace for reading. It creates nothing that stays, except perhaps an empty schema. */
  workspace(): Promise<Workspace>;
  /**
   * Runs `work` while no other process or call holds any of these locks, creating the schema if it is missing. An
   * engine runs `work` again from the start if it notices a concurrent writer only when it commits, or if it spared too
   * much memory.
   */
  takeTurn<T>(locks: string[], work: (turn: Turn) => Promise<T>): Promise<T>;
  /** Announces rows that will be read in place, to an engine that must create a missing schema in the same region. */
  expectSource?(rows: (workspace: Workspace) => Promise<Sql>): Promise<void>;
  /** Runs the user's own SQL, which may write. Bare names resolve in our schema. */
  write(statement: Sql): Promise<Result>;
  /** Another engine on the same database. Interrupting or closing it affects only the work that it was given. */
  fork(): Engine;
  /** The free locks whose last holder stopped part-way through a `commit`. Only an engine without transactions has any. */
  unfinishedLocks?(): Promise<string[]>;
}

export interface EngineOptions {
  readOnly?: boolean;
  /** Where our tables are. By default, all are in the one schema that the URL names. */
  placement?: Placement;
  /** How long to wait for a database or a lock that someone else holds, in milliseconds. */
  wait: number;
  /** The embedded engine's limit, such as `1GB`. */
  memoryLimit?: string;
  notice(message: string): void;
  onSql?(statement: TracedStatement): void;
}

/** Puts rows in a work table and gives a query of it, to keep a long query within an engine's limit on plans. */
export type Materialize = (rows: Sql) => Sql;
