import type { TableSettings, TimeType } from './settings.ts';
import type { Instant } from './time.ts';
import type { ColumnType } from './types.ts';

/** `carried` columns start no version; `archived` ones are kept only by the PSA. */
export type Role = 'key' | 'tracked' | 'carried' | 'archived';

export interface Column {
  /** The user's spelling. */
  name: string;
  type: ColumnType;
  role: Role;
  /** Its name in work tables, where no user's name can clash with ours: `c0`, `c1`, … It never changes. */
  slot: string;
  /** Its name in `*_history`. */
  historyName: string;
  /** Its name in satellites. */
  vaultName: string;
  /** Its group under `satellites`; none for the default satellite. */
  satellite?: string;
  /** The earliest position at which it was delivered. Older deliveries may lack it. */
  since?: Instant;
  /** Its number in `amendments_*`, once an amendment has set it. */
  amendedAs?: number;
  /** Whether a JSON delivery has had it in only some of its rows. Another may then lack it altogether. */
  isSparse?: true;
  /** The columns that it stands for, if it is a pack (see `vault/rules/packs.ts`). A pack is never stored. */
  members?: Column[];
}

/** One of `references`. */
export interface Link {
  name: string;
  table: string;
  hub: string;
  /** The columns that hold the other table's key. */
  slots: string[];
}

/** A table as `rireki_tables` stores it. */
export interface Definition {
  name: string;
  /** Counts up when a dropped table starts over, so that the log's older rows are not its own. */
  generation: number;
  /** The remembered settings. Never `source`, which may hold secrets. */
  settings: TableSettings;
  timezone: string;
  timeType: TimeType;
  /** As a cell of `timeType`. */
  openEnd: string | null;
  hub: string;
  /** The key as the hub holds it, which tables that share the hub may have named and widened. */
  hubKey: HubDefinition['key'];
  /** `unknown` until a change brings a sequence. */
  sequenceType: ColumnType;
  /** The key's columns come first. */
  columns: Column[];
  links: Link[];
  /** Whether it has had a PSA since its first load, so that all of its past can be replayed. */
  hasWholeArchive: boolean;
  /** Whether its tracking table has the column `row_kind`, which it gets when a row first needs one. */
  marksRepairs?: true;
  /** How many columns have been numbered in `amendments_*`. A table that has never been amended has no such count. */
  amendedColumns?: number;
  /** The time of the last load that changed a column's type. */
  typesSince?: Instant;
  /** The storage format of a database that has not been migrated. Only readers see it, and it is never stored. */
  olderFormat?: number;
}

export interface HubDefinition {
  name: string;
  key: { name: string; type: ColumnType }[];
  /** None until its first erasure. */
  erasures?: Erasures[];
}

/** How some of a hub's erased keys were hashed for `rireki_erased`. */
export interface Erasures {
  salt: string;
  /** How many of the key's columns count. An effective date need not. */
  keyLength: number;
}

export function keyOf(definition: Pick<Definition, 'columns'>): Column[] {
  return definition.columns.filter((column) => column.role === 'key');
}

/** The columns whose change starts a version. */
export function trackedOf(definition: Definition): Column[] {
  return definition.columns.filter((column) => column.role === 'tracked');
}

export function carriedOf(definition: Definition): Column[] {
  return definition.columns.filter((column) => column.role === 'carried');
}

/** What a version shows beside its key. */
export function valuesOf(definition: Definition): Column[] {
  return definition.columns.filter((column) => column.role === 'tracked' || column.role === 'carried');
}

/** The names of our own columns in `*_history`. */
export function historyNames({ history }: TableSettings) {
  return { valid_from: 'valid_from', valid_to: 'valid_to', ...history };
}

export function sequenceTypeOf({ sequenceType }: Definition): ColumnType {
  return sequenceType === 'unknown' ? 'integer' : sequenceType;
}
