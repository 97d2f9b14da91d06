import type { Column } from '../../model/definition.ts';
import { isDecimal, isTime } from '../../model/types.ts';
import { containsPattern } from '../../sql/expressions.ts';
import { anyOf, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import { shownText } from '../shown-text.ts';
import { inUsualWidth, searchPattern } from './search-pattern.ts';

/** Turning values into text is most of a search's cost, so types that never read like the term are left out. */
function mayHold({ type }: Column, term: string): boolean {
  if (type === 'integer') return /^-?\d*$/.test(term);
  if (isDecimal(type)) return /^-?\d*\.?\d*$/.test(term);
  if (type === 'date') return /^[\d-]+$/.test(term);
  if (isTime(type)) return /^[\d :.+-]+$/.test(term);
  return type !== 'unknown';
}

/** Whether any of these columns, as it is shown, contains `term` in any letter case and width. There are no wildcards. */
export function mentions(columns: Column[], term: string, zone: string): Sql {
  const usual = inUsualWidth(term);
  const pattern = searchPattern(term);
  const conditions = columns
    .filter((column) => mayHold(column, usual))
    .map((column) => {
      const shown = shownText(raw(column.slot), column, zone);
      if (isDecimal(column.type)) {
        // Its text form lacks the trailing zeros with which it is shown.
        const padded = sql`${shown} || case when strpos(${shown}, '.') = 0 then '.' else '' end || ${text(zerosOf(usual))}`;
        return sql`strpos(${usual.includes('.') ? padded : shown}, ${text(usual)}) > 0`;
      }
      if (column.type === 'integer' || isTime(column.type)) return sql`strpos(${shown}, ${text(usual)}) > 0`;
      return containsPattern(shown, pattern);
    });
  return anyOf(conditions);
}

const zerosOf = (term: string) => /0*$/.exec(term)?.[0] ?? '';
