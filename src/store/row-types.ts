/** The types of a table's rows in the library. `T` is the user's own type for a row, and `Row` stands in without one. */
import type { TableSettings } from '../model/settings.ts';
import type { KeyValue } from '../queries/keys.ts';
import type { LoadOptions, Source } from './options.ts';

/** A row of unknown columns. docs/library.md says how each column type is given. */
export type Row = Record<string, unknown>;

/** `Typed` if `T` names its columns, and otherwise `Untyped`. */
export type IfTyped<T, Typed, Untyped> = string extends keyof T ? Untyped : Typed;

/** Keeps TypeScript from inferring `T` from this use. The built-in `NoInfer` would need TypeScript 5.4. */
export type NotInferred<T> = [T][T extends unknown ? 0 : never];

type ColumnOf<T> = keyof T & string;
type ColumnsOf<T> = ColumnOf<T> | ColumnOf<T>[];

/** The settings that name columns. */
interface ColumnNaming<T> {
  key?: ColumnsOf<T>;
  scope?: ColumnsOf<T>;
  time?: ColumnOf<T>;
  track?: ColumnsOf<T>;
  carry?: ColumnsOf<T>;
  ignore?: ColumnsOf<T>;
  sequence?: ColumnOf<T>;
  as_of?: ColumnOf<T>;
  deleted?: ColumnOf<T> | { column: ColumnOf<T>; equals?: string | string[] };
  columns?: { [Name in ColumnOf<T>]?: NonNullable<TableSettings['columns']>[string] };
  satellites?: Record<string, ColumnsOf<T>>;
  references?: Record<string, ColumnsOf<T> | { table: string; columns: ColumnsOf<T> }>;
  effective?: { from: ColumnOf<T>; to?: ColumnOf<T> };
}

export type SettingsOf<T> = IfTyped<T, Omit<TableSettings, keyof ColumnNaming<T>> & ColumnNaming<T>, TableSettings>;

export type SourceOf<T> = IfTyped<T, string | Iterable<T> | AsyncIterable<T>, Source>;

export interface LoadOptionsOf<T> extends Omit<LoadOptions, 'settings'> {
  /** These override the table's settings, and are remembered. */
  settings?: SettingsOf<T>;
}

/** A row as the history keeps it. */
export type KeptOf<T, Unkept extends keyof T> = [Unkept] extends [never] ? T : Omit<T, Unkept>;

type KeyPart = Exclude<KeyValue, unknown[] | Record<string, unknown>>;

export type KeyOf<T> = IfTyped<T, KeyPart | KeyPart[] | { [Name in keyof T]?: KeyPart }, KeyValue>;

/** `T` with some of Rireki's own columns. Without a type for the rows it is `Row`, so that any column may be read. */
export type With<T, Added> = IfTyped<T, T & Added, Row>;

/** In these types, `Stamp` is how times are given: `string`, or `Date` in a store that has `times: 'date'`. */
export interface Validity<Stamp> {
  valid_from: Stamp;
  /** Null for an open version, if the table's `open_end` is null. */
  valid_to: Stamp | null;
}

export interface BeliefColumns<Stamp> extends Validity<Stamp> {
  known_from: Stamp;
  known_to: Stamp | null;
  load_id: number | bigint | string;
}

export type ChangeKind = 'added' | 'changed' | 'removed';

export interface ChangeColumns<T, Stamp> {
  change: ChangeKind;
  changed_at: Stamp;
  /** The earlier values of the columns that changed, as JSON gives them. Null unless `change` is `changed`. */
  old: { [Name in keyof T]?: unknown } | null;
  /** Given only with `since` or `sinceLoad`. */
  retracted?: boolean;
}

export interface CellChangeColumns<T> {
  change: ChangeKind;
  column: ColumnOf<T> | null;
  old: string | null;
  new: string | null;
}
