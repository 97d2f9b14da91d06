/** What users write: in `rireki.yaml`, in `store.table(name, settings)` and, in part, as flags. */

export type DeliveryKind = 'extract' | 'partial' | 'changes';
export type TimeType = 'timestamp' | 'timestamptz';
export type InputFormat = 'csv' | 'tsv' | 'json' | 'jsonl' | 'parquet' | 'xlsx' | 'debezium';
export type TimeUnit = 's' | 'ms' | 'us' | 'ns';
export type Names = string | string[];

/** How text becomes values. A column's own settings win over its table's. */
export interface TextSettings {
  /** Such as `DD/MM/YYYY`, for dates that could be read in two ways. */
  date_format?: string;
  /** The decimal mark. */
  decimal?: '.' | ',';
  /** What an epoch number counts. */
  time_unit?: TimeUnit;
  /** Texts that mean null, such as `N/A`. */
  null_values?: string[];
}

export interface FileSettings extends TextSettings {
  input?: InputFormat;
  encoding?: string;
  sheet?: string;
  /** With `none`, a quote in a CSV or TSV file is an ordinary character. */
  quote?: 'double' | 'none';
  /** The column names of a file that has no header row. `auto` finds the header in the file, which is the default. */
  header?: string[] | 'auto';
  /** How many rows under the table to leave out, not counting blank ones. With `blank`, the first blank row ends it. */
  footer?: number | 'blank';
  /** Where the rows are in a JSON document, such as `data.items`. `.` is the document itself. */
  path?: string;
  /** Turns the properties of nested JSON objects into columns, such as `address.city`. */
  flatten?: boolean;
  /** Columns that a delivery may lack. It is short for `optional: true` on each of them. */
  optional?: Names;
  /** A file to which unreadable events and rows without a key are appended, instead of stopping the load. */
  rejects?: string;
  /** Which of a change stream's tables to take, such as `inventory.products`. */
  from_table?: string;
}

export interface ColumnSettings extends TextSettings {
  type?: string;
  /** The column's other names. */
  aliases?: Names;
  /** Its former names. The stored column takes the new name, and deliveries may have any of them. */
  renamed_from?: Names;
  /** Null where a delivery lacks it. */
  optional?: boolean;
  /** Its changes may hold a placeholder for an unchanged value. Set by the first that does. */
  placeholders?: true;
}

export interface KafkaSettings {
  brokers: Names;
  topic: Names;
  ssl?: boolean | Record<string, string | boolean>;
  sasl?: { mechanism: string; username: string; password: string };
  /** librdkafka properties, passed on as they are. */
  options?: Record<string, string | number | boolean>;
}

export interface ReplicationSettings {
  database: string;
  table: string;
  slot?: string;
  publication?: string;
}

/** A value of one of a scope's columns. */
export type ScopeValue = string | number | bigint | boolean | null;

/** What an extract covers: the whole table, or some values of its scope's columns, as in `{ branch: [12, 13] }`. */
export type Covers = 'all' | Record<string, ScopeValue | ScopeValue[]>;

export interface SourceSettings {
  covers?: Covers;
  table?: string;
  query?: string;
  files?: Names;
  /** Takes each day's `files` as the parts of one delivery. */
  together?: boolean;
  /** Takes each stored version of an `s3://` object as an extract. */
  versions?: boolean;
  /** For URLs among `files`: HTTP headers, how long the server may stay silent, and how often to try again. */
  headers?: Record<string, string>;
  timeout?: string;
  retries?: number;
  kafka?: KafkaSettings;
  replication?: ReplicationSettings;
  /** Where `table` or `query` is; by default, our database. */
  database?: string;
  /** Read only rows where this column is past the last load's highest value, less `overlap`. */
  since?: string;
  overlap?: string;
  as_of?: string;
}

/** Settings that may be given once for all tables. */
export interface TimeSettings {
  timezone?: string;
  time_type?: TimeType;
  /** `valid_to` of a current version. */
  open_end?: string | null;
}

/** How often a table should be loaded, for `status`. */
export interface ExpectSettings {
  /** A duration such as `1d`, a cron expression in the table's zone, or `never`. */
  every: string;
  /** How late a delivery may be before the table is stale. */
  grace?: string;
  /** With a scope, whether every delivery is to cover each of its values, or any of them will do. */
  covers?: 'each' | 'any';
}

export interface TableSettings extends TimeSettings, FileSettings {
  key?: Names;
  /** Key columns by which an extract may cover only a part of the table. */
  scope?: Names;
  time?: string;
  track?: Names;
  ignore?: Names;
  carry?: Names;
  sequence?: string;
  deleted?: string | { column: string; equals?: Names };
  delivery?: DeliveryKind;
  /** A column that dates full copies: each distinct value is one extract. */
  as_of?: string;
  source?: SourceSettings;
  columns?: Record<string, string | ColumnSettings>;
  /** How many keys one extract may remove: a count, a share below 1, or a percentage such as `80%`. */
  max_removed?: number | string;
  history?: { id?: string; current?: string; valid_from?: string; valid_to?: string };
  hub?: string;
  satellites?: Record<string, Names>;
  references?: Record<string, Names | { table: string; columns: Names }>;
  effective?: { from: string; to?: string };
  psa?: boolean;
  /** What happens to a column that appears after the first load, and that no setting names. Default: `track`. */
  new_columns?: 'track' | 'ignore' | 'refuse';
  /** @internal The columns that `new_columns: ignore` has left out. Rireki keeps this list; users cannot set it. */
  unreviewed?: string[];
  expect?: ExpectSettings;
}

export interface PitSettings {
  hub: string;
  every: 'hour' | 'day' | 'month';
  from?: string;
  /** How many snapshots, or a duration such as `90d`. */
  keep?: number | string;
}

/** Its `source` holds only what the tables' sources have in common. */
export interface DefaultSettings extends Omit<TableSettings, 'source'> {
  source?: Pick<SourceSettings, 'database' | 'since' | 'overlap' | 'as_of'> & {
    kafka?: Partial<KafkaSettings>;
    replication?: Partial<ReplicationSettings>;
  };
}

export interface Config extends TimeSettings {
  database?: string;
  /** A schema of its own for the vault and the work tables. It takes effect when a database is first used. */
  vault_schema?: string;
  /** Settings for every table. A table's own setting wins. */
  defaults?: DefaultSettings;
  tables?: Record<string, TableSettings>;
  pit?: Record<string, PitSettings>;
}

export function listOf(names: Names | undefined): string[] {
  return names === undefined ? [] : [names].flat();
}

/** A wide table compares each of its names with every other, so each is folded only once. */
const foldedNames = new Map<string, string>();
const MOST_FOLDED_NAMES = 20_000;

/** A name in the form in which names are compared: whatever their letter case, spacing or Unicode composition. */
export function folded(name: string): string {
  const known = foldedNames.get(name);
  if (known !== undefined) return known;
  const result = name
    .normalize('NFC')
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, '_');
  if (foldedNames.size >= MOST_FOLDED_NAMES) foldedNames.clear();
  foldedNames.set(name, result);
  return result;
}

export function sameName(a: string, b: string): boolean {
  return a === b || folded(a) === folded(b);
}

/** The setting `columns`, by folded name. */
interface ColumnIndex {
  settings: Map<string, ColumnSettings>;
  /** For a column's name and for each of its aliases: that name, followed by the aliases. */
  names: Map<string, string[]>;
}

/** An index is built once for each `columns` object. `mergedSettings` copies the user's, which they may edit later. */
const columnIndexes = new WeakMap<object, ColumnIndex>();
const NO_COLUMNS = {};

export function columnIndex({ columns = NO_COLUMNS }: TableSettings): ColumnIndex {
  const known = columnIndexes.get(columns);
  if (known) return known;
  const index: ColumnIndex = { settings: new Map(), names: new Map() };
  for (const [name, given] of Object.entries(columns)) {
    if (index.settings.has(folded(name))) continue;
    const own = typeof given === 'string' ? { type: given } : (given ?? {});
    index.settings.set(folded(name), own);
    const names = [name, ...listOf(own.aliases), ...listOf(own.renamed_from)];
    for (const each of names.map(folded)) if (!index.names.has(each)) index.names.set(each, names);
  }
  columnIndexes.set(columns, index);
  return index;
}

export function columnSettings(settings: TableSettings, name: string): ColumnSettings {
  return columnIndex(settings).settings.get(folded(name)) ?? {};
}

/** Lays newer settings over stored ones. A setting that the newer ones leave out keeps its stored value. */
export function mergedSettings(stored: TableSettings, newer: TableSettings): TableSettings {
  const older = stored.columns ? { ...stored, columns: { ...stored.columns } } : stored;
  return overlaid(withOptionalColumns(older), withOptionalColumns(newer));
}

/** Moves the `optional` list into `columns`, so that a later list adds to an earlier one. */
function withOptionalColumns({ optional, ...settings }: TableSettings): TableSettings {
  if (optional === undefined) return settings;
  return overlaid(settings, {
    columns: Object.fromEntries(listOf(optional).map((name) => [name, { optional: true }])),
  });
}

/**
 * A renamed column takes over what was remembered under its old name. Its former names add up, so that files with any
 * of them stay readable, until `renamed_from: []` forgets them.
 */
function overlaidColumns(older: TableSettings, given: TableSettings): TableSettings['columns'] {
  const formerNames = (settings: TableSettings, name: string) => listOf(columnSettings(settings, name).renamed_from);
  const givenNames = Object.keys(given.columns ?? {});
  const replaced = new Set(givenNames.flatMap((name) => formerNames(given, name)).map(folded));
  const keptNames = Object.keys(older.columns ?? {}).filter((name) => !replaced.has(folded(name)));
  const columns = new Map<string, [string, ColumnSettings]>();
  for (const name of [...keptNames, ...givenNames]) {
    if (columns.has(folded(name))) continue;
    const former = formerNames(given, name);
    const inherited = [...former, name].map((each) => columnSettings(older, each));
    const own: ColumnSettings = Object.assign({}, ...inherited, columnSettings(given, name));
    if (former.length) {
      const all = new Set([...former, ...inherited.flatMap(({ renamed_from }) => listOf(renamed_from))]);
      own.renamed_from = [...all].filter((each) => each !== name);
    }
    columns.set(folded(name), [name, own]);
  }
  return Object.fromEntries(columns.values());
}

function overlaid(older: TableSettings, newer: TableSettings): TableSettings {
  const given: TableSettings = Object.fromEntries(Object.entries(newer).filter(([, value]) => value !== undefined));
  if (given.columns) given.columns = { ...given.columns };
  const merged = { ...older, ...given };
  if (given.track && !given.ignore) delete merged.ignore;
  if (given.ignore && !given.track) delete merged.track;
  if (older.columns && given.columns) merged.columns = overlaidColumns(older, given);
  return merged;
}
