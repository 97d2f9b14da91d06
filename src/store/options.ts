import type { ImportOrigin } from '../model/choices.ts';
import type { Config, Covers, DeliveryKind, TableSettings } from '../model/settings.ts';
import type { TracedStatement } from '../sql/trace.ts';

export type Time = string | Date;

export interface Progress {
  table: string;
  /** What is being loaded. */
  source: string;
  step: 'reading' | 'comparing' | 'writing' | 'done';
  /** How many of the command's deliveries are finished, and how many there are. */
  finished: number;
  total: number;
}

export interface OpenOptions {
  /** A config file's path, or its content. */
  config?: string | Config;
  /** The time zone of tables that do not set their own. */
  timezone?: string;
  /** The JavaScript type of integers in results. With `number`, an integer above 2^53 is an error. */
  integers?: 'number' | 'bigint' | 'string';
  /** How decimals come back. A string, the default, keeps every digit, and a number only about 15. */
  decimals?: 'string' | 'number';
  /** How dates and times come back. A string, the default, keeps microseconds, and a `Date` only milliseconds. */
  times?: 'string' | 'date';
  /** Refuses writes, and lets other readers open the same DuckDB file. */
  readOnly?: boolean;
  /** How long to wait for a database or table that someone else holds: seconds, or such as `5m`. Default: 60. */
  wait?: number | string;
  /** DuckDB's memory limit, such as `1GB`. Work that needs more spills to disk. */
  memoryLimit?: string;
  /** @internal Skips the validation of settings. The CLI has checked its flags already, and starts faster without it. */
  trustsSettings?: boolean;
  onNotice?(message: string): void;
  onProgress?(progress: Progress): void;
  /** Called with each SQL statement once it has run. */
  onSql?(statement: TracedStatement): void;
}

/** A path or glob, `-`, an `s3://` or `https://` URL, `git:PATH`, `table:NAME`, `query:SQL`, or rows as objects. */
export type Source = string | Iterable<object> | AsyncIterable<object>;

export interface LoadOptions {
  asOf?: Time;
  /** The kind of delivery, for this load only. A table's first load also makes it the table's default. */
  delivery?: DeliveryKind;
  /** A column that dates full copies: each distinct value is one extract. */
  asOfColumn?: string;
  /** The database in which `table:` and `query:` inputs are read. By default, the one that keeps the history. */
  sourceDb?: string;
  /** Takes several part files as one delivery. */
  together?: boolean;
  /** Takes each stored version of an `s3://` object as an extract, as of when it was written. */
  versions?: boolean;
  /** For a table with a `scope`: the part that is delivered, such as `{ branch: 12 }`, or `'all'`. */
  covers?: Covers;
  dryRun?: boolean;
  /** Loads a delivery even if it looks like a mistake, such as an extract that would remove most keys. */
  force?: boolean;
  /** Loads a file even if it has been loaded before, and reads a table even if it seems not to have been modified. */
  reload?: boolean;
  note?: string;
  /** These override the table's settings, and are remembered for later loads. */
  settings?: TableSettings;
  /** Stops the load with the error `cancelled`. A delivery that has not been committed by then leaves no trace. */
  signal?: AbortSignal;
}

/** Reads the history as it was known at a past moment, or just after a load. By default, as it is known now. */
export interface KnownOptions {
  /** A time, or the name of a tag. */
  knownAt?: Time;
  afterLoad?: number;
  /** Stops the read with the error `cancelled`. */
  signal?: AbortSignal;
}

export interface AmendOptions extends Pick<LoadOptions, 'sourceDb' | 'note'> {
  /** Makes the keys absent for their periods, instead of setting values. */
  remove?: boolean;
  /** Says which versions would change, and writes nothing. */
  dryRun?: boolean;
  /** Settings for reading a file of amendments. They are not remembered. */
  settings?: TableSettings;
}

export interface UndoOptions extends Pick<AmendOptions, 'dryRun'> {
  /** Takes back this load or amendment, however old it is. */
  load?: number;
  /** Goes ahead even if a later load that version 0.1 stored may have repeated some of its changes. */
  force?: boolean;
  /** Takes back every load after this one; 0 takes back all. */
  to?: number;
  note?: string;
}

export interface DropOptions {
  /** Counts the rows that would be removed, and removes nothing. */
  dryRun?: boolean;
  note?: string;
}

export interface EraseOptions extends DropOptions {
  /** Keeps the key out of later loads even if no load has had it. */
  force?: boolean;
}

export interface VerifyOptions extends Pick<LoadOptions, 'sourceDb'> {
  /** An extract that the open versions must equal. */
  against?: Source;
  /** Settings for reading that extract. They are not remembered. */
  settings?: TableSettings;
}

export interface RebuildOptions extends Pick<LoadOptions, 'note' | 'settings'> {
  /** Goes ahead even if a column's past, or the PSA, is lost. */
  force?: boolean;
}

export interface ImportOptions
  extends Omit<LoadOptions, 'asOf' | 'asOfColumn' | 'delivery' | 'together' | 'versions' | 'covers'> {
  /** The tool that wrote the table. By default, it is recognised from the table's columns. */
  from?: ImportOrigin;
  validFrom?: string;
  validTo?: string;
  /** For inclusive ends: a version is extended over a gap this short, such as `1s`. */
  closeGaps?: string;
  /** Resolves intervals that overlap or run backward, instead of refusing them. */
  repair?: boolean;
}
