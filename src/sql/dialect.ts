import type { StoredType } from '../model/types.ts';

/** How an engine spells what standard SQL leaves open. Expressions come in and go out as SQL text. */
export interface Dialect {
  /** A quoted column name or alias. */
  identifier(name: string): string;
  /** A table or view of our schema, qualified so that the SQL also runs elsewhere. */
  table(name: string): string;
  /** A text literal. */
  text(value: string): string;
  /** Bytes, from text in hex. */
  bytes(hex: string): string;
  /** `unknown` is text. Text must order by code point. */
  cast(expression: string, type: StoredType): string;
  /**
   * A value's text form (see `Cell`), with no trailing zeros in a decimal or in a time's fraction. Hash keys are made
   * of it, so it must be the same on every engine for every type that a key may have.
   */
  asText(expression: string, type: StoredType): string;
  /** A `json` value from JSON text, such that equal documents are equal whatever their spacing or key order. */
  json(text: string): string;
  /** The MD5 of a text's UTF-8 bytes, as a `hash`. */
  md5(text: string): string;
  /** The SHA-256 of a text's UTF-8 bytes, as text in lower-case hex. */
  sha256(text: string): string;
  /** A zone-less time, read in `zone`, as a zone-aware one. A time that the clocks showed twice is the later. */
  zoned(timestamp: string, zone: string): string;
  /** A zone-aware time as the zone-less one that the clocks of `zone` showed. */
  wallClock(timestamptz: string, zone: string): string;
  /** Microseconds from 1970 to a zone-less time, as an integer. */
  micros(timestamp: string): string;
  /** The server's clock, as a zone-less time in UTC. */
  clock: string;
  /** Keeps a condition with a subquery from becoming a join, on an engine that might then scan once for each row. */
  asFilter?(condition: string): string;
  /** The nearest column name that the engine can hold; the name itself if it can. */
  storableName(name: string): string;
  /** Whether it joins by hash on `is not distinct from`. */
  joinsOnNulls: boolean;
  /** Whether it has `asof left join`. */
  hasAsOfJoin: boolean;
  /** The most columns that one query may select, if that limits how many a history can have. */
  maxSelected?: number;
  /** Whether it plans a `with` again for each use, and refuses a plan that grows too large. */
  limitsPlans?: boolean;
  /** Whether it stores a `with` query that is read twice, unless told not to. That would keep filters from reaching it. */
  materializesRepeatedSteps?: boolean;
  /** Whether it has `delete … using`, and plans that better than `exists`. */
  deletesByJoin?: boolean;
  /** A hidden column that numbers a table's rows, where it is quicker than a window and than an index. */
  rowAddress?: string;
  /** Whether a table's rows must change in one `merge`, because no transaction holds several statements together. */
  patchesByMerge: boolean;
}
