import type { ImportOrigin } from '../model/choices.ts';
import type { Config, DeliveryKind, TableSettings } from '../model/settings.ts';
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
  /** For tables that set none. */
  timezone?: string;
  /** How integers come back. As numbers, one past 2^53 is an error. */
  integers?: 'number' | 'bigint' | 'string';
  /** Lets other readers share a DuckDB file, and refuses writes. */
  readOnly?: boolean;
  /** How long to wait for a database or table that someone else holds: seconds, or such as `5m`. Default: 60. */
  wait?: number | string;
  /** For the embedded engine, such as `1GB`. Past it, work spills to disk. */
  memoryLimit?: string;
  /** @internal The CLI has checked its flags, which spares it loading the schema. */
  trustsSettings?: boolean;
  onNotice?(message: string): void;
  onProgress?(progress: Progress): void;
  /** Called with each SQL statement once it has run. */
  onSql?(statement: TracedStatement): void;
}

/** A path or glob, `-`, `table:NAME`, `query:SQL`, or rows as objects. */
export type Source = string | Iterable<object> | AsyncIterable<object>;

export interface LoadOptions {
  asOf?: Time;
  /** For this load only; a table's first load also stores it. */
  delivery?: DeliveryKind;
  /** A column that dates full copies: each distinct value is one extract. */
  asOfColumn?: string;
  /** Where `table:` and `query:` inputs are. */
  sourceDb?: string;
  /** Takes several part files as one delivery. */
  together?: boolean;
  dryRun?: boolean;
  /** Passes the guards. */
  force?: boolean;
  /** Takes a file that was loaded before. */
  reload?: boolean;
  note?: string;
  /** Laid over the table's settings, and remembered. */
  settings?: TableSettings;
}

/** Which belief to read. With neither, today's. */
export interface KnownOptions {
  knownAt?: Time;
  afterLoad?: number;
}

export interface UndoOptions {
  /** Takes back every load after this one; 0 takes back all. */
  to?: number;
  note?: string;
}

export interface DropOptions {
  /** Only counts what would go. */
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
  /** How to read it. They are not remembered. */
  settings?: TableSettings;
}

export interface RebuildOptions extends Pick<LoadOptions, 'note' | 'settings'> {
  /** Goes ahead even if a column's past, or the PSA, is lost. */
  force?: boolean;
}

export interface ImportOptions extends Omit<LoadOptions, 'asOf' | 'asOfColumn' | 'delivery' | 'together'> {
  /** The tool that wrote the table. By default, its columns tell. */
  from?: ImportOrigin;
  validFrom?: string;
  validTo?: string;
  /** For inclusive ends: a version is extended over a gap this short, such as `1s`. */
  closeGaps?: string;
  /** Resolves intervals that overlap or run backward, instead of refusing them. */
  repair?: boolean;
}
