/** What the server tells the page. Only the two of them read it, so it may change with any release. */
import type { TableStatus } from '../model/results/status.ts';
import type { Cell } from '../model/types.ts';
import type { ENTRY_COUNTS } from '../queries/viewer/entries.ts';
import type { Batch } from '../store/read/output/batch.ts';
import type { Page } from '../store/read/pages.ts';

export type { ShownColumn } from '../store/read/output/batch.ts';
export type { Cell, Page, TableStatus };

export type CountName = (typeof ENTRY_COUNTS)[number];

/** A row of the load log. Its times are in the table's zone, with their offset. */
export interface Entry {
  table: string;
  action: string;
  /** For an undo, the load that it took back. */
  loadId: number | null;
  time: string;
  undoneAt: string | null;
  /** The first and last source time that a load spoke of, or the one time if they are equal. */
  covers: string[];
  delivery: string | null;
  /** Whether it is an extract of only some values of the table's scope. */
  isScoped: boolean;
  source: string | null;
  counts: Partial<Record<CountName, number>>;
  user: string | null;
  note: string | null;
}

export interface TagFacts {
  name: string;
  /** The time of the table's last log entry that it includes. */
  time: string;
}

export interface TableFacts {
  name: string;
  key: string[];
  values: string[];
  timezone: string;
  /** The `valid_to` of an open version. */
  openEnd: string | null;
  hasEffectiveDates: boolean;
  /** The latest ones, oldest first. */
  entries: Entry[];
  tags: TagFacts[];
}

/** How to get a result without the page. */
export interface Recipe {
  sql: string;
  command: string;
}

export interface VaultPart {
  kind: 'hub' | 'satellite' | 'tracking' | 'amendments' | 'psa' | 'link' | 'many-to-many' | 'pit';
  name: string;
  /** The table that fills it. */
  table?: string;
  /** The hubs that it hangs on; a link has two or more. */
  hubs: string[];
  columns: string[];
}

/** Each row holds a key, its values and its earlier values, and ends with the kind of change. */
export interface Differences {
  page: Page;
  /** How many rows there are of each kind, whichever kind the page shows. */
  kinds: Record<string, number>;
  /** For each of the table's values, how many rows changed it. */
  changedColumns: number[];
}

/** A version, whose `to` is null while it is open. */
export interface Version {
  values: Cell[];
  from: string;
  to: string | null;
}

/** Its further times are those of log entries. */
export interface Belief extends Version {
  knownFrom: string;
  knownTo: string | null;
  broughtAt: string;
  endedAt: string | null;
}

/** A page of things that are not plain rows. */
export type PageOf<Item> = Omit<Page, 'columns' | 'rows'> & { items: Item[] };

export interface KeyHistory {
  key: Cell[];
  /** For each of the table's values, whether it is a number. */
  isNumeric: boolean[];
  counts: { versions: number; beliefs: number };
  /** What the charts show. Everything between `from` and `to` is here, and either may be left open. */
  drawn: {
    from?: string;
    to?: string;
    /** Whether `from` is later than was asked for, because there were too many versions. */
    isCut: boolean;
    versions: Version[];
    beliefs: Belief[];
    /** The load times that get a row of the plane, oldest first, and the last one before them, if there is any. */
    moments: string[];
    earlierMoment?: string;
  };
  /** The lists that are open. */
  versions?: PageOf<Version>;
  beliefs?: PageOf<Belief>;
  /** The entries that these beliefs name, where they are older than the table's `entries`. */
  olderEntries: Entry[];
}

export interface Contents {
  tables: { sizes: Batch; recent: Entry[]; statuses: TableStatus[] };
  loads: PageOf<Entry>;
  /** An undo has an entry for each load that it took back. */
  load: Differences & { entries: Entry[] };
  rows: Page;
  changes: Differences & { from: string; isBackwards: boolean };
  /** Null until a key is named. */
  key: KeyHistory | null;
  model: VaultPart[];
}

export type ViewName = keyof Contents;

/** A failure keeps what was learned before it, so that the page can still offer its controls. */
export interface Reply<View extends ViewName = ViewName> {
  database: string;
  tables: string[];
  /** How many log entries there were, of the table or of all tables. The page watches it for newer loads. */
  logSize?: number;
  table?: TableFacts;
  content?: Contents[View];
  recipes: Recipe[];
  error?: string;
}
