import { RirekiError } from '../../model/errors.ts';
import { withoutSemicolon } from '../../sql/text/tokens.ts';
import type { Statement } from '../../sql/trace.ts';
import { nativeTypes } from './catalog.ts';
import type { Answer } from './connections/connection.ts';
import { serverError } from './connections/failures.ts';
import { quoteName } from './dialect.ts';
import type { Transaction } from './transaction.ts';
import type { Field } from './values.ts';

const WRITE_REFUSED =
  /read-only transaction|multiple commands|data-modifying|SELECT \.\.\. INTO|near "(;|insert|into|update|delete|merge|truncate|create|alter|drop|grant|revoke|copy|call|do|set|begin|commit)"/i;

/** Whether a statement is one of those that only read, but for which no cursor can be declared. */
export const isUtility = (query: string) => /^\s*(explain|show)\b/i.test(query);

/** After this, the transaction cannot write, or be made writable, until the current savepoint is released. */
export const READ_ONLY = 'set local transaction read only';

/** Runs one statement that holds a user's SQL, and leaves the step read-only. */
export async function runUntrusted(transaction: Transaction, statement: Statement): Promise<Answer> {
  try {
    return await transaction.attempt(async (connection) => {
      await connection.run(READ_ONLY);
      return connection.runOnlyOne(statement);
    });
  } catch (cause) {
    if (!WRITE_REFUSED.test(serverError(cause)?.message ?? '')) throw cause;
    throw new RirekiError('database', 'This is not one read-only query. To change data, use sql --write.', { cause });
  }
}

const asSubquery = (query: string) => `(\n${withoutSemicolon(query)}\n) as given`;

export async function fieldsOf(transaction: Transaction, query: string): Promise<Field[]> {
  await runUntrusted(transaction, { step: 'describe', text: `declare described cursor for ${query}` });
  // The savepoint is released and not rolled back, so its table locks stay and nobody can replace the described tables.
  const [answer] = await transaction.run(['fetch 0 from described', 'close described']);
  return answer?.fields ?? [];
}

/** The same query, with its arrays and records as JSON. */
export async function withNestedAsJson(transaction: Transaction, query: string): Promise<string> {
  const fields = await fieldsOf(transaction, query);
  const isNested = (await nativeTypes(transaction, fields)).map(({ kind }) => kind === 'nested');
  if (!isNested.includes(true)) return query;
  const values = fields.map(({ name }, at) => `${isNested[at] ? `to_jsonb(c${at})` : `c${at}`} as ${quoteName(name)}`);
  return `select ${values.join(', ')} from ${asSubquery(query)} (${fields.map((_, at) => `c${at}`).join(', ')})`;
}
