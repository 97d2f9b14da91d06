import { type ColumnType, digitsOf, isDecimal, isNumber } from '../../../model/types.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import type { Field } from './events.ts';
import { BYTES, DAYS, decimalFromBase64, JSON_TEXT, VARIABLE_DECIMAL } from './values.ts';

/** What is known of a column that came with no schema. */
export interface Evidence {
  /** The embedded engine's name for the JSON type of one of its values. */
  kind: string | null;
  /** The type that the user set, and that the table has. */
  declared?: ColumnType;
  stored?: ColumnType;
  hasTimeUnit: boolean;
  /** Whether any value is not a number in digits. Asked only of declared decimals. */
  hasNonNumber: boolean;
}

export function isNonNumber(written: Sql): Sql {
  return sql`not regexp_full_match(${written}, '-?\\d*\\.?\\d+|-?[\\d.]+[eE][+-]\\d+')`;
}

/** Reads values as Debezium writes those of the column's type. Whatever is left is typed as a file's JSON is. */
export function fieldWithoutSchema({ kind, declared, stored, hasTimeUnit, hasNonNumber }: Evidence): Field {
  const wanted = declared ?? stored;
  if (kind === 'OBJECT' && wanted && isNumber(wanted)) return VARIABLE_DECIMAL;
  if (kind === 'OBJECT' || kind === 'ARRAY') return JSON_TEXT;
  if (kind !== 'VARCHAR') return wanted === 'date' && !hasTimeUnit ? DAYS : {};
  if (wanted === 'binary') return BYTES;
  // Only the user can vouch for the scale: a stored type may have been widened.
  if (declared && isDecimal(declared) && hasNonNumber) {
    return { decode: (written) => decimalFromBase64(written, digitsOf(declared).scale) };
  }
  return { isString: true };
}
