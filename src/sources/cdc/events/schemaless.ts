import { type ColumnType, digitsOf, isDecimal, isNumber } from '../../../model/types.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import type { EventField } from './events.ts';
import { BYTES, DAYS, decimalFromBase64, JSON_TEXT, VARIABLE_DECIMAL } from './values.ts';

/** What is known of a column that came with no schema. */
export interface Evidence {
  /** DuckDB's name for the JSON type of its values, such as `VARCHAR` or `OBJECT`. */
  kind: string | null;
  /** The type in the user's settings. */
  declared?: ColumnType;
  /** The type that the table has stored. */
  stored?: ColumnType;
  hasTimeUnit: boolean;
  /** Whether any value is not written as a number, and so must be base64. It is checked only for declared decimals. */
  hasNonNumber: boolean;
}

export function isNonNumber(written: Sql): Sql {
  return sql`not regexp_full_match(${written}, '-?\\d*\\.?\\d+|-?[\\d.]+[eE][+-]\\d+')`;
}

/**
 * If the column's type is known, this assumes Debezium's encoding of that type. Otherwise the type is inferred as in a
 * JSON file.
 */
export function fieldWithoutSchema({ kind, declared, stored, hasTimeUnit, hasNonNumber }: Evidence): EventField {
  const wanted = declared ?? stored;
  if (kind === 'OBJECT' && wanted && isNumber(wanted)) return VARIABLE_DECIMAL;
  if (kind === 'OBJECT' || kind === 'ARRAY') return JSON_TEXT;
  if (kind !== 'VARCHAR') return wanted === 'date' && !hasTimeUnit ? DAYS : {};
  if (wanted === 'binary') return BYTES;
  // Base64 needs the source's own scale. Only a declared type gives it, since a stored type may have been widened.
  if (declared && isDecimal(declared) && hasNonNumber) {
    return { decode: (written) => decimalFromBase64(written, digitsOf(declared).scale) };
  }
  return { isString: true };
}
