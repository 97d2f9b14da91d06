/** The options of the library's reads. `T` is the type of a table's rows, against which column names are checked. */
import type { CalendarPeriod } from '../../model/periods.ts';
import type { FileSettings, Names } from '../../model/settings.ts';
import type { Pairs } from '../../queries/pairs.ts';
import type { KnownOptions, Time } from '../options.ts';
import type { KeyOf, Row } from '../row-types.ts';

export interface TableReadOptions extends KnownOptions {
  /** An SQL condition on the result's columns, such as `price > 10`. Never build it from untrusted text. */
  where?: string;
}

export interface KeyedReadOptions<T = Row> extends TableReadOptions {
  /** Only this key. A composite key is an object, or a list in which `''` also finds null. */
  key?: KeyOf<T>;
}

export interface HistoryOptions<T = Row> extends KeyedReadOptions<T> {
  /** Lists every version that was ever believed, with when, and by which load. */
  beliefs?: boolean;
  /** Lists every stored statement, even one that held for no time. */
  statements?: boolean;
}

export interface GetOptions extends KnownOptions {
  /** The time at the source. By default, the open versions are read. */
  at?: Time;
  /** Only the rows whose effective dates hold this day. */
  effectiveOn?: Time;
}

export interface ShowOptions<T = Row> extends KeyedReadOptions<T>, GetOptions {
  /** Shows the table at the end of each such period, from the date `from` to the date `to`. */
  every?: CalendarPeriod;
  from?: Time;
  to?: Time;
}

/** Which earlier state of knowledge to compare with. */
export interface SinceOptions {
  /** A time or a tag. */
  since?: Time;
  /** The number of a load; 0 stands for before the first. */
  sinceLoad?: number;
}

export interface ChangesOptions<T = Row> extends KeyedReadOptions<T>, SinceOptions {
  /** Only the changes at or after this time. */
  from?: Time;
  /** Only the changes before this time. */
  to?: Time;
}

export interface DiffOptions extends TableReadOptions {
  from: Time;
  /** By default, the later side is the open versions. */
  to?: Time;
  /** Gives an added or removed key one row for each of its values. */
  values?: boolean;
}

/** Give `since` or `sinceLoad`. */
export interface RestatedOptions extends TableReadOptions, SinceOptions {
  /** Gives an added or removed key one row for each of its values. */
  values?: boolean;
}

export interface EventOptions extends KnownOptions {
  on?: Pairs;
  /** Only the events at or after this time. */
  from?: Time;
  /** Only the events before this time. */
  to?: Time;
  /** Gives a key's first version to the events that came before it. */
  extendFirst?: boolean;
  /** The database that holds `table:` and `query:` events. */
  sourceDb?: string;
  /** How to read a file of events. */
  settings?: FileSettings;
}

export interface JoinOptions extends EventOptions {
  /** The events' time column. With `effective` it may be left out, and the open versions are read. */
  time?: string;
  /** The events' column that picks among effective dates. */
  effective?: string;
  /** Gives each event only what had been loaded by its own time. */
  asKnown?: boolean;
  /** Gives each event the last statement about its key at or before its time, whenever that was loaded. */
  asStated?: boolean;
  /** Gives nulls if nothing was stated about the key within this time before the event: seconds, or such as `30d`. */
  maxAge?: number | string;
  /** Adds the `valid_from` of each version that was found. */
  withTimes?: boolean;
}

export interface RateOptions extends EventOptions, TableReadOptions {
  /** The events' time column. */
  time: string;
  /** The default is `hour`. */
  per?: 'minute' | 'hour' | 'day';
  /** Columns of the events to add up. */
  sum?: Names;
}

export interface TimelineOptions extends KnownOptions {
  on?: Pairs;
}

export type SqlValue = string | number | bigint | boolean | Date | Uint8Array | null;

export interface SqlOptions extends KnownOptions {
  /** One value for each `?` in the query. */
  params?: readonly SqlValue[];
}

export interface ExplainOptions extends SqlOptions {
  /** The tag, or the time, at which the report gave its old result. */
  since: Time;
  /** The columns that identify a row of the report. By default, those that are not numbers. */
  by?: Names;
}
