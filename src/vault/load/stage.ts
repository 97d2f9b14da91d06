/** Rules 1 and 2: turns each delivered row into a statement with a position. */
import { type Definition, keyOf, sequenceTypeOf } from '../../model/definition.ts';
import { type DeliveryKind, listOf } from '../../model/settings.ts';
import { DAY, type Instant, later } from '../../model/time.ts';
import { type Cell, type ColumnType, isNumber, isTime } from '../../model/types.ts';
import { asText, converted, instant, literal, nullOf, toInstant } from '../../sql/expressions.ts';
import { commaThen, list, type Sql, sql, step, text } from '../../sql/fragment.ts';
import type { ChangeLog } from '../cdc/index.ts';
import { aliased, fieldsOf, type SatelliteColumn, satellitesOf } from '../schema/satellites.ts';

/** The values that a delivery is said to cover, by the slot of each scope column for which they were given. */
export type StatedValues = Map<string, Cell[]>;

export interface Value {
  value: Sql;
  type: ColumnType;
  /** Its range in each row group, as `Slicing` takes it. Only a file or a work table of the embedded engine has this. */
  rowGroups?: Sql;
}

/** A delivery's typed rows in our database, with the expression that reads each of their columns. */
export interface Delivered {
  kind: DeliveryKind;
  /** Changes that have their own times have no as-of. */
  asOf?: Instant;
  /** Whether the as-of was written without an offset, and so was read on the table's clock. */
  isAsOfZoneless?: boolean;
  /** The sequence of an extract that has a place in the source's log, such as a truncate. */
  asOfSequence?: string;
  /** What the delivery is said to cover. Otherwise an extract of a table with a scope covers the values in its rows. */
  covers?: 'all' | StatedValues;
  /** Whether it starts before the end of the last delivery, as a source with `since` does, and so repeats some rows. */
  overlapsLast?: boolean;
  /** This is set for changes that come from a database's log. */
  log?: ChangeLog;
  rows: Sql;
  /** The values by the column's name in the definition. A column that the delivery lacks is left out. */
  columns: Map<string, Value>;
  time?: Value;
  sequence?: Value;
  deleted?: Value;
  /** Rows that are statements already have this in the place of `deleted`. */
  isPresent?: Sql;
}

const YES = ['true', 't', 'yes', 'y', '1'];
const NO = ['false', 'f', 'no', 'n', '0', ''];

/** Whether a row's key is present, according to its `deleted` column. It is null if the value cannot be understood. */
export function presence({ settings }: Pick<Definition, 'settings'>, deleted: Value | undefined): Sql {
  if (!deleted || deleted.type === 'unknown') return sql`true`;
  const { value, type } = deleted;
  const marks = typeof settings.deleted === 'object' ? listOf(settings.deleted.equals) : [];
  if (marks.length) return sql`not coalesce(${asText(value, type)} in (${list(marks.map(text))}), false)`;
  if (isTime(type)) return sql`(${value} is null)`;
  if (isNumber(type)) return sql`coalesce(${value} = 0, true)`;
  if (type === 'boolean') return sql`not coalesce(${value}, false)`;
  const word = sql`lower(trim(coalesce(${asText(value, type)}, '')))`;
  return sql`case when ${word} in (${list(YES.map(text))}) then false when ${word} in (${list(NO.map(text))}) then true end`;
}

/** Whether any row can say that its key is absent. */
export function marksAbsence({ deleted, isPresent }: Delivered): boolean {
  return deleted !== undefined || isPresent !== undefined;
}

export function asOfSequence(definition: Definition, delivered: Delivered): Sql {
  return literal(delivered.asOfSequence ?? null, sequenceTypeOf(definition));
}

/** An extract's row counts as having no time if that is more than a day after the as-of. */
export function timeInExtract(written: Sql, asOf: Instant): Sql {
  return sql`case when ${written} <= ${instant(later(asOf, DAY))} then ${written} end`;
}

/** Each row as a statement: the key and values in their slots, its position, `is_present` and `source_time`. */
export function staged(definition: Definition, delivered: Delivered, alongside: Sql[] = []): Sql {
  const { kind, asOf, time, sequence } = delivered;
  const isPresent = delivered.isPresent ?? presence(definition, delivered.deleted);
  const given = ({ name, type }: SatelliteColumn) => delivered.columns.get(name)?.value ?? nullOf(type);
  const whilePresent = (value: Sql) =>
    marksAbsence(delivered) ? sql`case when ${isPresent} then ${value} end` : value;
  const written = time ? toInstant(time.value, time.type, definition.timezone) : nullOf('timestamp');
  const isChanges = kind === 'changes';
  // A deletion keeps no time of its own, so that a later extract which lacks the key only repeats it.
  const trusted = isChanges || !asOf ? whilePresent(written) : timeInExtract(written, asOf);
  const ordinal =
    isChanges && sequence
      ? converted(sequence.value, sequence.type, sequenceTypeOf(definition), 'UTC')
      : asOfSequence(definition, delivered);
  return sql`
    select ${list(aliased(keyOf(definition), given))},
      ${asOf ? instant(asOf) : written} as inscription_time, ${ordinal} as source_sequence,
      ${isPresent} as is_present, ${trusted} as source_time, ${written} as written_time
      ${commaThen(aliased(fieldsOf(satellitesOf(definition)), (field) => whilePresent(given(field))))} ${commaThen(alongside)}
    from ${step('delivered', delivered.rows)} as delivered`;
}
