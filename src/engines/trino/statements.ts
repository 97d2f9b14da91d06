import { RirekiError } from '../../model/errors.ts';
import { raw, type Sql, sql } from '../../sql/fragment.ts';
import { allTokensOf, withoutSemicolon } from '../../sql/text/tokens.ts';
import { tokensOf } from '../../sql/text/users-sql.ts';
import type { Write } from '../../sql/writes.ts';

const READS = ['select', 'with', 'values', 'table', 'show', 'describe', 'desc', 'explain'];

/** Refuses a user's statement unless it only reads. Trino runs one at a time, and the first words tell what it does. */
export function onlyReading(statement: string): string {
  const query = withoutSemicolon(statement);
  const words = tokensOf(query).map(({ word }) => word);
  const [first = '', second, third = ''] = words.filter((word) => word !== '(');
  const isRead = first === 'explain' && second === 'analyze' ? READS.includes(third) : READS.includes(first);
  if (isRead && !allTokensOf(query).some(({ text }) => text === ';')) return query;
  throw new RirekiError('database', 'This is not one read-only query. To change data, use sql --write.');
}

/**
 * The same query, but Trino refuses it unless `view` exists. That fences off a writer whose lease was revoked. The view
 * is named and never read, so this costs nothing.
 */
export function fencedQuery(query: Sql, view: string): Sql {
  return sql`with rireki_fence as (select * from ${raw(view)}) select * from (${query}\n)`;
}

/** The same write, but Trino refuses it unless `view` exists. */
export function fenced(write: Write, view: string): Write {
  if (write.verb === 'insert') return { ...write, rows: fencedQuery(write.rows, view) };
  if (write.verb !== 'merge')
    return { ...write, where: sql`(${write.where}) and (${fencedQuery(sql`select true`, view)})` };
  const never = sql`when matched and (${fencedQuery(sql`select false`, view)}) then delete`;
  return { ...write, actions: [...write.actions, never] };
}
