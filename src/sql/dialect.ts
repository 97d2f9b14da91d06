import type { StoredType } from '../model/types.ts';
import type { Capabilities } from './capabilities.ts';
import type { Placement } from './placement.ts';
import type { Quoting } from './text/tokens.ts';

/** How an engine writes the SQL that differs between engines. Expressions come in and go out as SQL text. */
export interface Dialect extends Quoting {
  readonly capabilities: Capabilities;
  /** A quoted column name or alias. */
  identifier(name: string): string;
  /** Decides the schema in which `table` puts each name. A source's dialect has none. */
  readonly placement?: Placement;
  /** A table or view of ours, qualified so that the SQL also runs elsewhere. */
  table(name: string): string;
  /** A text literal. */
  text(value: string): string;
  /** Decodes text in hex as bytes. */
  bytes(hex: string): string;
  /** The type `unknown` is cast as text. Text must be ordered by code point. */
  cast(expression: string, type: StoredType): string;
  /**
   * A value's text form (see `Cell`), with no trailing zeros in a decimal or in a time's fraction. Hash keys are made
   * of it, so it must be the same on every engine for every type that a key may have.
   */
  asText(expression: string, type: StoredType): string;
  /** A `json` value from JSON text, such that equal documents are equal whatever their spacing or key order. */
  json(text: string): string;
  /** A text as a JSON string, in quotes and with its escapes. The result is text. */
  jsonString(text: string): string;
  /** Whether a regular expression matches any part of a text. */
  containsPattern(text: string, pattern: string): string;
  /** The MD5 of a text's UTF-8 bytes, as a `hash`. */
  md5(text: string): string;
  /** The SHA-256 of a text's UTF-8 bytes, as text in lower-case hex. */
  sha256(text: string): string;
  /** Reads a zone-less time as local time in `zone`. An ambiguous local time is taken as the later instant. */
  zoned(timestamp: string, zone: string): string;
  /** The local time in `zone` of a zone-aware time. */
  wallClock(timestamptz: string, zone: string): string;
  /** Microseconds from 1970 to a zone-less time, as an integer. */
  micros(timestamp: string): string;
  /** The server's clock, as a zone-less time in UTC. */
  clock: string;
  /** Keeps a condition with a subquery from becoming a join, on an engine that might then scan once for each row. */
  asFilter?(condition: string): string;
  /** A subquery that reads only metadata, and gives the number of rows in a table of ours, or a higher number. */
  mostRowsIn?(name: string): string;
  /** The name itself if the engine allows it for a column, and otherwise the nearest name that it does allow. */
  storableName(name: string): string;
}
