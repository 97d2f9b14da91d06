import type { Definition } from '../model/definition.ts';
import { formatTime, type Instant } from '../model/time.ts';
import type { StoredType } from '../model/types.ts';
import { literal } from '../sql/expressions.ts';
import { raw, type Sql, sql } from '../sql/fragment.ts';
import { isOpen, versions } from '../vault/rules/from-vault.ts';
import { openEnd } from '../vault/rules/versions.ts';

/** A table as it was known at a moment, or as it is known now. */
export interface TableAsKnown {
  definition: Definition;
  knownAt?: Instant;
  /** Its versions, if they have been put in a work table. */
  kept?: Sql;
}

export function knownVersions({ definition, knownAt, kept }: TableAsKnown): Sql {
  return kept ?? versions(definition, knownAt);
}

/** Bounds that every engine can hold, for stretches that have none. */
export const BEFORE_ALL = '0001-01-01 00:00:00';
export const AFTER_ALL = '9999-12-31 23:59:59.999999';

/** A constant to compare with a column of `type`, whose zone-less times are in `zone`. */
export function timeConstant(time: Instant, type: StoredType, zone: string): Sql {
  return type === 'timestamptz' ? literal(time, type) : literal(formatTime(time, zone), 'timestamp');
}

/** Whether a version holds at a time; with none, whether it is open. An open version never ends. */
export function holdsAt(definition: Definition, time: Instant | undefined): Sql {
  const open = isOpen(definition, raw('valid_to'));
  if (!time) return sql`(${open})`;
  const at = timeConstant(time, definition.timeType, definition.timezone);
  return sql`(valid_from <= ${at} and (valid_to > ${at} or ${open}))`;
}

/** A version's `valid_to`, never null, and after every time if the version is open. */
export function endOf(definition: Definition): Sql {
  return sql`case when ${isOpen(definition, raw('valid_to'))} then ${literal(AFTER_ALL, definition.timeType)} else valid_to end`;
}

/** The `valid_to` of a stretch whose `ends` is as `endOf` gives it. */
export function validToOf(definition: Definition): Sql {
  return sql`case when ends = ${literal(AFTER_ALL, definition.timeType)} then ${openEnd(definition)} else ends end`;
}
