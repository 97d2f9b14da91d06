import { type Sql, sql, text } from '../../sql/fragment.ts';

/** Whether the whole text matches. Only the embedded DuckDB parses text, so this folder may use its functions. */
export function fits(value: Sql, pattern: string): Sql {
  return sql`regexp_full_match(${value}, ${text(pattern)})`;
}

/** `fits` in JavaScript, for a text that may have spaces around it. */
export function isWritten(value: string, pattern: string): boolean {
  return new RegExp(`^(?:${pattern})$`).test(value.trim());
}

/** What a report writes in the first column of its last row. */
export const TOTAL = '(?:(?:[Gg]rand |[Ss]ub-?)?(?:[Tt]otals?|TOTALS?)|Sum|合計|総計|小計):?';

export function replaced(value: Sql, ...steps: [pattern: string, replacement: string][]): Sql {
  return steps.reduce((result, [from, to]) => sql`regexp_replace(${result}, ${text(from)}, ${text(to)})`, value);
}

export function trimmed(value: Sql): Sql {
  return sql`trim(${value}, ${text(' \t\u00a0\u3000')})`;
}
