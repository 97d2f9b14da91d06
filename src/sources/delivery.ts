import { required } from '../model/errors.ts';
import type { Covers, FileSettings, TextSettings } from '../model/settings.ts';
import type { Instant } from '../model/time.ts';
import type { ColumnType } from '../model/types.ts';
import type { ForeignColumn, Scratch, Workspace } from '../sql/engine.ts';
import { type Sql, sql } from '../sql/fragment.ts';
import type { FileSource } from './files/source.ts';

/** One column that a load or a query wants. A header may be asked for twice, in two roles. */
export interface ColumnRequest {
  /** The column's index in `headers`. */
  header: number;
  /** Our name for it, for messages. */
  name: string;
  /**
   * A `key` is inferred only as a plain integer, a date or text, and widens to text. A `time` must come out as a date
   * or a time. A `sequence` is text only if declared so.
   */
  role: 'key' | 'time' | 'sequence' | 'value';
  /** The type that it has so far. The result has this type, or a wider one if the values need it. */
  type?: ColumnType;
  /** Whether the user declared `type`, so that the result must have exactly that type. */
  declared?: boolean;
  /** Its values say when a row held and are not kept as values, so they are brought within the years 1 to 9999. */
  datesRows?: boolean;
  text: TextSettings;
}

export interface TypedRows {
  /** A query in the delivery's `home`, with a column for each request: `c0`, `c1`, … */
  rows: Sql;
  columns: {
    type: ColumnType;
    /** Whether the source's own type has a zone, which text with an offset has not. */
    zoneAware?: boolean;
    /** Its range in each row group, as `Slicing` takes it. */
    rowGroups?: Sql;
  }[];
}

/** The rows of an input that has been opened. Their columns are not yet typed. */
export interface Delivery {
  /** Empty only where the source names no columns because it has no rows. */
  headers: string[];
  /** Whether the names were read from a row of a CSV file or a sheet, which may really be its first row of data. */
  hasHeaderRow?: boolean;
  /** The workspace in which the rows can be queried. */
  home: Workspace;
  /** When a live source was read. */
  snapshotTime?: Instant;
  /** Types the columns with nothing lost, or refuses, naming the value and its place. */
  select(requests: ColumnRequest[]): Promise<TypedRows>;
  /** Refuses if the source has changed since it was opened; called before a load writes. */
  confirmUnchanged?(): Promise<void>;
  /** The JSON properties that some of the rows lack. */
  sparseHeaders?: string[];
  /** Writes the rows that were left out for having no key to the `rejects` file, and says so. Called before a load writes. */
  saveRejects?(options: { dryRun: boolean }): Promise<void>;
}

/** A delivery's typed rows, as a query in `target`. */
export async function broughtTo(target: Workspace, { home }: Delivery, { rows, columns }: TypedRows): Promise<Sql> {
  if (home === target) return rows;
  const named = columns.map(({ type }, at) => ({ name: `c${at}`, type }));
  const received = await target.receive(required(home.scratch, 'rows in the embedded engine'), rows, named);
  return sql`select * from ${received} as received`;
}

export interface Reading {
  /** The database that keeps the history. */
  target: Workspace;
  /** Whether `target` sees one state of its tables, so that they need no copy. */
  hasSnapshots: boolean;
  /** The embedded engine: `target` itself, if that is embedded. */
  scratch(): Promise<Scratch>;
  settings: FileSettings;
  /** Names that the header must hold one of, such as the key's and its aliases. Empty if none is known. */
  expectedHeaders: string[];
  /** The zone of zone-less times. */
  timezone: string;
  notice(message: string): void;
}

/** The time at which an extract was taken, as its name gives it. It is read in the table's zone. */
export interface WrittenAsOf {
  time: string;
  isDateOnly: boolean;
  /** Set if it is not from a path: it is when the file was last `modified`, or when this `version` of it was stored. */
  origin?: 'modified' | 'version';
  /** Set if version 0.1 read the same path otherwise: as another `time`, or as undated. Its loads are logged so. */
  former?: { time?: string };
}

/** A table's `version` stays the same until it is modified. It had this one at `time`. */
export interface SourceVersion {
  version: string;
  time: Instant;
}

/** Something to load or to read events from. It can be opened more than once. */
export interface Input {
  /** For messages and the log: a file's path, `table:NAME`. No secrets. */
  name: string;
  kind: 'file' | 'objects' | 'table' | 'stream';
  /** From a file's name or folder. */
  asOf?: WrittenAsOf;
  /** The files that it is read from. A folder such as `branch=12/` says what they cover. */
  paths?: string[];
  /** What its source in the config is said to cover. */
  covers?: Covers;
  /** A digest of the content, by which a second delivery of it is recognised. */
  fingerprint?(): Promise<string>;
  /** The bytes of a single file, for a format that is not read as rows. */
  file?: FileSource;
  /** For a source that can go on from a `position`, or start over with none. Says whether it will now leave rows out. */
  resumeFrom?(position: string | undefined): boolean;
  /** How far the source has been read, for the log. */
  position?(): string | undefined;
  /** For rows of the target database: those of them that meet a condition, which is given their columns. */
  filtered?(condition: (columns: ForeignColumn[]) => Sql | undefined): Input;
  /** Fetches a remote input ahead of `open`, so that no lock is held meanwhile. */
  download?(): Promise<void>;
  /** For a table of the target database: fixes the state that `open` will read there, and gives its version if known. */
  pin?(target: Workspace): Promise<SourceVersion | undefined>;
  open(reading: Reading): Promise<Delivery>;
  /** Removes whatever was kept in order to open it again. */
  dispose?(): Promise<void>;
}
