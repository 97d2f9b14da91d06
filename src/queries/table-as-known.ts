import type { Definition } from '../model/definition.ts';
import { formatTime, type Instant } from '../model/time.ts';
import type { StoredType } from '../model/types.ts';
import type { Materialize } from '../sql/engine.ts';
import { literal } from '../sql/expressions.ts';
import { raw, type Sql, sql, step } from '../sql/fragment.ts';
import { isOpen, versions } from '../vault/rules/from-vault.ts';
import { openEnd } from '../vault/rules/versions.ts';

/** A table as it was known at a moment. Without `knownAt`, as it is known now. */
export interface TableAsKnown {
  definition: Definition;
  knownAt?: Instant;
  /** A query of its versions, if they have been put in a work table. */
  materialized?: Sql;
  /** Puts the keys whose past is derived in a work table, where the query would otherwise be too large. */
  keepKeys?: Materialize;
}

/** The table's versions, as a query. `keys` is a condition on the key's slots. */
export function knownVersions({ definition, knownAt, materialized, keepKeys }: TableAsKnown, keys?: Sql): Sql {
  if (!materialized) return versions(definition, knownAt, keys, keepKeys);
  return keys ? sql`select * from ${step('kept_versions', materialized)} as versions where ${keys}` : materialized;
}

/** The table's versions, as a named step. */
export function versionsStep(known: TableAsKnown, keys?: Sql): Sql {
  return step(known.knownAt ? 'versions_as_known' : 'versions', knownVersions(known, keys));
}

/** The earliest and latest times that every engine can hold. They stand for "no bound" in comparisons. */
export const BEFORE_ALL = '0001-01-01 00:00:00';
export const AFTER_ALL = '9999-12-31 23:59:59.999999';

/** A constant to compare with a column of `type`, whose zone-less times are in `zone`. */
export function timeConstant(time: Instant, type: StoredType, zone: string): Sql {
  return type === 'timestamptz' ? literal(time, type) : literal(formatTime(time, zone), 'timestamp');
}

/** Whether a version holds at a time. Without a time, whether it is open. An open version holds even past `open_end`. */
export function holdsAt(definition: Definition, time: Instant | undefined): Sql {
  const open = isOpen(definition, raw('valid_to'));
  if (!time) return sql`(${open})`;
  const at = timeConstant(time, definition.timeType, definition.timezone);
  return sql`(valid_from <= ${at} and (valid_to > ${at} or ${open}))`;
}

/** A version's end in a form that can be compared: `valid_to`, or `AFTER_ALL` if the version is open. */
export function endOf(definition: Definition): Sql {
  return sql`case when ${isOpen(definition, raw('valid_to'))} then ${literal(AFTER_ALL, definition.timeType)} else valid_to end`;
}

/** The reverse of `endOf`: the `valid_to` to show for a row that has `ends`. */
export function validToOf(definition: Definition): Sql {
  return sql`case when ends = ${literal(AFTER_ALL, definition.timeType)} then ${openEnd(definition)} else ends end`;
}
