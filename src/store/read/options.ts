import type { FileSettings, Names } from '../../model/settings.ts';
import type { KeyValue } from '../../queries/keys.ts';
import type { Pairs } from '../../queries/pairs.ts';
import type { KnownOptions, Time } from '../options.ts';

export interface HistoryOptions extends KnownOptions {
  /** One key: its value or, for a composite key, an object, or a list in which `''` also finds null. */
  key?: KeyValue;
  /** Every version ever believed, with when and by which load. */
  beliefs?: boolean;
  /** Every statement, those that held for no time included. */
  statements?: boolean;
}

export interface ShowOptions extends KnownOptions {
  /** Default: the open versions. */
  at?: Time;
  /** Only the rows whose effective dates hold this day. */
  effectiveOn?: Time;
}

export interface DiffOptions extends KnownOptions {
  from: Time;
  /** Default: the open versions. */
  to?: Time;
}

/** Give `since` or `sinceLoad`. */
export interface RestatedOptions extends KnownOptions {
  since?: Time;
  sinceLoad?: number;
}

export interface EventOptions extends KnownOptions {
  on?: Pairs;
  /** Only the events from this time on. */
  from?: Time;
  /** Only the events before this time. */
  to?: Time;
  /** Gives an event before its key's first version that version. */
  extendFirst?: boolean;
  /** Where `table:` and `query:` events are. */
  sourceDb?: string;
  /** How to read a file of events. */
  settings?: FileSettings;
}

export interface JoinOptions extends EventOptions {
  /** The events' time column. Only with `effective` may it be left out, to read the open versions. */
  time?: string;
  /** The events' column that picks among effective dates. */
  effective?: string;
}

export interface RateOptions extends EventOptions {
  /** The events' time column. */
  time: string;
  /** Default: `hour`. */
  per?: 'minute' | 'hour' | 'day';
  /** Columns of the events to add up. */
  sum?: Names;
}

export interface TimelineOptions extends KnownOptions {
  on?: Pairs;
}
