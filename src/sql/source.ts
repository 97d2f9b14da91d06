/** The smaller interface of a database that Rireki only reads from. Every `Engine` has it too. */
import { RirekiError } from '../model/errors.ts';
import type { Instant } from '../model/time.ts';
import type { Cell, ColumnType, NamedType } from '../model/types.ts';
import type { DeclaredTable, WantedTables } from './declared.ts';
import type { Dialect } from './dialect.ts';
import type { Scratch } from './engine.ts';
import type { Sql } from './fragment.ts';

export interface Result {
  /** A type that Rireki does not have is read as text, and arrays and structs are read as JSON. */
  columns: NamedType[];
  /** Read them to the end, or break out of the loop, before the next call on the same workspace. */
  batches: AsyncIterable<Cell[][]>;
}

/** A column of a user's own table or query. */
export interface ForeignColumn {
  name: string;
  /** The database's own name for its type, for messages. */
  nativeType: string;
  /** It is missing if Rireki cannot keep the values exactly. */
  type?: ColumnType;
  /** Its type is text only because its numbers have no declared size. The values decide which decimal holds them. */
  holdsNumbers?: boolean;
  /** For a database without strict types: its text is typed as a file's is. `SourceColumn` explains these three. */
  infers?: 'anything' | 'times';
  isNumber?: Sql;
  isUnsizedDecimal?: boolean;
  /** If its times or numbers are delivered as text, how to compare them where they are. */
  order?: { type: ColumnType; of(column: Sql): Sql };
  /** Given a reference to the column, an expression for its value as exactly `type`. */
  read(column: Sql): Sql;
}

/** A column that is to be brought to the embedded engine, with what `describe` said of the column that it comes from. */
export interface SentColumn extends NamedType {
  described: ForeignColumn;
}

/** A connection that reads. Every failure is a `RirekiError` that shows no secret. */
export interface SourceWorkspace {
  /**
   * With `untrusted`, the SQL holds the user's own, and any attempt to write must be refused. With `isSmall`, the result
   * need not be streamed.
   */
  query(query: Sql, options?: { untrusted?: boolean; isSmall?: boolean }): Promise<Result>;
  /** The columns of a query, without running it. */
  describe(query: Sql): Promise<ForeignColumn[]>;
  /**
   * Quotes a user's `name`, `schema.name` or `catalog.schema.name`. A bare name is looked for in our schema first. With
   * `versions`, a table whose past rows the database keeps gives those too, unless `validFrom` names some other column.
   */
  foreignTable(name: string, versions?: { validFrom?: string }): Promise<Sql>;
  /** What the database's catalog says about a user's tables. It gives none for a schema that does not exist. */
  declaredTables(wanted: WantedTables): Promise<DeclaredTable[]>;
  /**
   * A faster way than `query` to bring rows to the embedded engine. It gives a query there, whose text columns `c0`,
   * `c1`, … can be cast as cells can.
   */
  send?(query: Sql, columns: SentColumn[], scratch: Scratch): Promise<Sql>;
  /** When the snapshot that it reads was taken. Without this, the dialect's clock is read. */
  snapshotTime?(): Promise<Instant>;
  /** Which transactions that snapshot sees, on a database whose log can be followed. */
  snapshotContents?(): Promise<string | undefined>;
  /** This workspace itself, if it belongs to the embedded engine. */
  readonly scratch?: Scratch;
  close(): Promise<void>;
}

/** One state of a database, from which several tables can be read one after another. */
export interface Snapshot {
  /** When it was taken. */
  time: Instant;
  /**
   * A workspace that sees this state. Only one is open at a time, and closing it must not end the snapshot. It is missing
   * where no other process can write meanwhile, so that any workspace sees the state.
   */
  workspace?(): Promise<SourceWorkspace>;
  close(): Promise<void>;
}

export interface SourceEngine {
  /** `isResync` says that `snapshotContents` will be asked for. */
  workspace(purpose?: { isResync: boolean }): Promise<SourceWorkspace>;
  /** It is missing, or gives none, if the database cannot keep one state while several tables are read. */
  snapshot?(): Promise<Snapshot | undefined>;
  /** Lets other processes open the database until the next call. */
  release?(): Promise<void>;
  /** Cancels whatever is running, which then fails with the code `cancelled`. */
  interrupt(): Promise<void>;
  close(): Promise<void>;
}

/** All that a query of a source needs: it selects columns, and `since` compares one with a literal. */
export type SourceDialect = Pick<
  Dialect,
  'identifier' | 'text' | 'cast' | 'asText' | 'zoned' | 'wallClock' | 'clock' | 'backslashEscapes'
>;

/** A dialect with which to render a source's queries. It refuses the SQL that only a history's database is sent. */
export function dialectOfSource(engine: string, dialect: SourceDialect): Dialect {
  const refuse = (): never => {
    throw new RirekiError('usage', `${engine} can be read as a source, but it cannot keep a history.`);
  };
  return {
    table: refuse,
    bytes: refuse,
    jsonString: refuse,
    json: refuse,
    containsPattern: refuse,
    md5: refuse,
    sha256: refuse,
    micros: refuse,
    storableName: refuse,
    capabilities: {
      transactions: false,
      transactionalSchema: false,
      snapshots: false,
      joinsOnNulls: false,
      hasAsOfJoin: false,
    },
    ...dialect,
  };
}
