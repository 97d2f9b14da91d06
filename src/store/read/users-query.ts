/** Plans a query that the user wrote. */
import { RirekiError } from '../../model/errors.ts';
import { parseTime } from '../../model/time.ts';
import { decimal, MAX_DIGITS } from '../../model/types.ts';
import type { Clock } from '../../queries/log.ts';
import { asKnownAt, tablesNamedIn, withValuesBound } from '../../queries/past-sql.ts';
import { timeConstant } from '../../queries/table-as-known.ts';
import { boolean, literal } from '../../sql/expressions.ts';
import { raw, type Sql, text } from '../../sql/fragment.ts';
import { bare } from '../../sql/text/users-sql.ts';
import { clockOf } from './clock.ts';
import type { ReadContext, UsersQuery } from './context.ts';
import { knownTables } from './known-at.ts';
import type { SqlOptions } from './options.ts';

function constantOf(value: unknown, place: number, { timeType, timezone }: Clock): Sql {
  if (value === null) return raw('null');
  if (typeof value === 'string') return text(value);
  if (typeof value === 'boolean') return boolean(value);
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) !== value)
    return literal(String(value), decimal(MAX_DIGITS, 0));
  // The parentheses keep a minus sign from joining another, which would start a comment.
  if (typeof value === 'bigint' || Number.isFinite(value)) return raw(Number(value) < 0 ? `(${value})` : String(value));
  if (typeof value === 'number') return literal(String(value), 'float');
  if (value instanceof Date) return timeConstant(parseTime(value, timezone, `params[${place}]`), timeType, timezone);
  if (value instanceof Uint8Array) return literal(Buffer.from(value).toString('hex'), 'binary');
  throw new RirekiError(
    'usage',
    `params[${place}] must be a string, number, bigint, boolean, Date, Uint8Array or null.`,
  );
}

/** The values for a query's `?` marks, as constants. A `Date` gets the time type of the tables that the query reads. */
export function boundValues(params: readonly unknown[] | undefined, clock: Clock): Sql[] | undefined {
  return params && Array.from(params, (value, place) => constantOf(value, place, clock));
}

export async function planUsersQuery(context: ReadContext, query: string, options: SqlOptions): Promise<UsersQuery> {
  const named = tablesNamedIn(query, context.catalog.tables);
  const clock = clockOf(context, named.length ? named : context.catalog.tables);
  const values = boundValues(options.params, clock);
  if ((options.knownAt ?? options.afterLoad) === undefined) {
    return { query: withValuesBound(bare(query), values), zone: clock.timezone };
  }
  if (!named.length) {
    throw new RirekiError(
      'usage',
      'Only *_history and *_current can be read as they were known, and this query names none. Name one, or leave out --known-at and --after-load.',
    );
  }
  return { query: asKnownAt(query, await knownTables(context, named, options), values), zone: clock.timezone };
}
