import type { ColumnType } from './types.ts';

/** What a change event holds in place of a large value that did not change. The text is Debezium's. */
export const UNCHANGED = '__debezium_unavailable_value';

/** The placeholder as a cell, for the types whose values can be large. */
export function unchangedCell(type: ColumnType): string | undefined {
  if (type === 'text') return UNCHANGED;
  if (type === 'json') return JSON.stringify(UNCHANGED);
  return type === 'binary' ? Buffer.from(UNCHANGED).toString('hex') : undefined;
}
