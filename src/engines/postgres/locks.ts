import { createHash } from 'node:crypto';
import { RirekiError } from '../../model/errors.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { type Connection, lockTimeout } from './connections/connection.ts';
import { quoteName, quoteText } from './dialect.ts';

/** The number of an advisory lock. It must never change, or different releases would not wait for each other. */
export function lockKey(...parts: string[]): bigint {
  const digest = createHash('md5')
    .update(JSON.stringify(['rireki', ...parts]))
    .digest();
  return digest.readBigUInt64BE() >> 1n;
}

async function tryLock(connection: Connection, key: bigint): Promise<boolean> {
  return (await connection.run(`select pg_try_advisory_lock(${key})`)).rows[0]?.[0] === 't';
}

async function holderOf(connection: Connection, key: bigint): Promise<string> {
  const { rows } = await connection.run(`
    select pid from pg_locks
    where locktype = 'advisory' and granted and classid = '${key >> 32n}' and objid = '${key & 0xffffffffn}'`);
  return `another session${rows[0] ? ` (PostgreSQL process ${rows[0][0]})` : ''}`;
}

/**
 * Takes session-level advisory locks. A transaction-level lock would be granted after the transaction's snapshot was
 * taken, and the last holder's commit could be missed. Every writer takes locks in the same order, which prevents
 * deadlocks.
 */
export async function takeLocks(connection: Connection, schema: string, locks: string[], options: EngineOptions) {
  const deadline = Date.now() + options.wait;
  for (const lock of [...new Set(locks)].sort()) {
    const key = lockKey(schema, 'turn', lock);
    if (await tryLock(connection, key)) continue;
    const held = `${lock} is being written by ${await holderOf(connection, key)}`;
    if (options.wait > 0) options.notice(`${held}; waiting up to ${options.wait / 1000} s.`);
    try {
      await connection.runAll([
        `set local lock_timeout = ${lockTimeout(deadline - Date.now())}`,
        'set local statement_timeout = 0',
        `select pg_advisory_lock(${key})`,
      ]);
    } catch (cause) {
      if (!(cause instanceof RirekiError && cause.code === 'busy')) throw cause;
      throw new RirekiError('busy', `${held}. Try again when it is done, or wait longer with --wait.`, { cause });
    }
  }
}

/**
 * Creates the schema if it is missing. It looks first, because `if not exists` needs the right to create schemas even
 * when this one exists.
 */
export async function ensureSchema(connection: Connection, schema: string): Promise<void> {
  const { rows } = await connection.run(`select 1 from pg_namespace where nspname = ${quoteText(schema)}`);
  if (rows.length) return;
  const key = lockKey(schema);
  await connection.run(`select pg_advisory_lock(${key})`);
  await connection.run(`create schema if not exists ${quoteName(schema)}`);
  await connection.run(`select pg_advisory_unlock(${key})`);
}
