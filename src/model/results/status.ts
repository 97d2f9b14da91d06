/** The first of these that applies is a table's state. */
export const TABLE_STATES = ['refused', 'stale', 'gap', 'ok'] as const;
export type TableState = (typeof TABLE_STATES)[number];

/** A refused delivery or a failed run that no later load has made up for. */
export interface OpenRefusal {
  /** When it last happened. */
  time: string;
  /** The delivery, or for a failed run the kind of source. */
  source: string;
  asOf: string | null;
  /** The `code` of the error, or `unexpected`. Its message is not stored, because it may quote rows. */
  code: string;
}

/** One or more expected extracts in a row that never came. */
export interface Gap {
  /** When the first of them was expected. */
  from: string;
  /** The as-of of the next extract that did come. It is null for a scope value that has not come since. */
  until: string | null;
  /** In a table with a scope, the value that was missing, such as `branch=12`. */
  scope?: string;
}

/** Whether a table's history is being kept. Its times are in the table's zone, with their offset. */
export interface TableStatus {
  table: string;
  state: TableState;
  /** Every problem that it has, in words. Empty if it has none. */
  detail: string;
  /** The newest as-of, or for changes the time of the last load or of a stream's last contact with its source. */
  newest: string | null;
  /** When it becomes, or became, stale. Null without `expect`. */
  staleAfter: string | null;
  lastLoad: string | null;
  refusals: OpenRefusal[];
  gaps: Gap[];
  /** For a replicated table: how far behind the source's log it is, and how much of that log its slot keeps on disk. */
  lagSeconds: number | null;
  lagBytes: number | null;
  slotBytes: number | null;
}
