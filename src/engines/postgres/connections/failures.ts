import pg from 'pg';
import { messageOf, RirekiError } from '../../../model/errors.ts';

const LOCK_NOT_AVAILABLE = '55P03';
const DEADLOCK = '40P01';
const ENDS_THE_SESSION = /^(08|57P|25P03)/;

/** The server's own error, if the failure came from the server and not from the connection. */
export function serverError(error: unknown): pg.DatabaseError | undefined {
  const cause = error instanceof RirekiError ? error.cause : error;
  return cause instanceof pg.DatabaseError ? cause : undefined;
}

const sentence = (text: string) => text.replaceAll('\n', '; ').replace(/\.?$/, '.');

export function failure(cause: unknown, place: string): RirekiError {
  if (cause instanceof RirekiError) return cause;
  const refused = serverError(cause);
  if (!refused || ENDS_THE_SESSION.test(refused.code ?? '')) {
    const reason = sentence(messageOf(cause));
    return new RirekiError('connection', `Lost the connection to PostgreSQL at ${place}: ${reason} Try again.`, {
      cause,
    });
  }
  if (refused.code === LOCK_NOT_AVAILABLE || refused.code === DEADLOCK) {
    const remedy = 'End its transaction, or wait longer with --wait.';
    return new RirekiError('busy', `Another session at ${place} holds a table that is needed. ${remedy}`, { cause });
  }
  if (/^index row (size|requires)/.test(refused.message)) {
    const remedy = 'Key the table by shorter columns, or by a hash of them that a query computes.';
    return new RirekiError('limit', `A key is longer than the 2,700 bytes that PostgreSQL can index. ${remedy}`, {
      cause,
    });
  }
  const said = [refused.message, refused.detail, refused.hint].filter((part) => part !== undefined);
  return new RirekiError('database', `PostgreSQL: ${said.map(sentence).join(' ')}`, { cause });
}
