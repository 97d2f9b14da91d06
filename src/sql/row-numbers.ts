/**
 * Numbers the rows of a work table. `row_number() over ()` keeps DuckDB to one thread, so where an engine has row
 * addresses of its own they are used instead. They have gaps, so their range must be measured first.
 */
import type { Counted } from './counts.ts';
import type { Workspace } from './engine.ts';
import { literal } from './expressions.ts';
import { raw, type Sql, sql, step, unionAll } from './fragment.ts';
import type { Cells } from './results.ts';

/** `rows` is a step, which has a `row_address` if the engine has them. Queries between it and the count must keep `columns`. */
export function numbered({ dialect }: Workspace, rows: Sql) {
  const { rowAddress } = dialect.capabilities;
  const range = rowAddress
    ? { first: sql`min(row_address)`, size: sql`max(row_address) - min(row_address) + 1` }
    : { first: sql`0`, size: sql`0` };
  return {
    rows,
    columns: rowAddress ? [sql`row_address`] : [],
    /** The caller adds these aggregates to its counts, under the name `addresses`. */
    range,
    /** The first address may be too large for a JavaScript number, so it is taken from the `row` as text. */
    numbers: (row: Cells, { size }: Counted<typeof range>): RowNumbers | undefined =>
      rowAddress ? { of: sql`row_address - ${literal(row.addresses_first ?? null, 'integer')} + 1`, size } : undefined,
  };
}

/** Stages the rows of one or more queries for numbering. */
export function stageNumbered(workspace: Workspace, name: string, ...parts: Sql[]): Numbered {
  const { rowAddress } = workspace.dialect.capabilities;
  const staged = workspace.stageInParts?.(name, parts) ?? workspace.stage(name, unionAll(parts));
  return numbered(
    workspace,
    rowAddress ? step(name, sql`select *, ${raw(rowAddress)} as row_address from ${staged}`) : staged,
  );
}

export type Numbered = ReturnType<typeof numbered>;

/** An expression that gives each row a different number from 1 to `size`. */
export interface RowNumbers {
  of: Sql;
  size: number;
}
