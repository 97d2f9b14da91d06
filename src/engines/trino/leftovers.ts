import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RirekiError } from '../../model/errors.ts';
import { type Client, ignoring } from './client.ts';
import { quoteName, quoteText, schemaName } from './dialect.ts';
import { namesOf } from './lease.ts';
import { together } from './schedule.ts';

const STOP_LIMIT_MS = 120_000;

/**
 * Kills the statements that began before a lease was revoked. One of their tasks may be committing, so it waits until
 * every task has ended.
 */
export async function stopStatements(client: Client, id: string): Promise<void> {
  const deadline = Date.now() + STOP_LIMIT_MS;
  while (Date.now() < deadline) {
    const running = await client.rows(
      `select query_id from system.runtime.queries
       where source = ${quoteText(namesOf(id).source)} and (state not in ('FINISHED', 'FAILED') or query_id in (
         select query_id from system.runtime.tasks where state not in ('FINISHED', 'FAILED', 'CANCELED', 'ABORTED')))`,
    );
    if (!running.length) return;
    // Killing a query that has just ended fails. The next round of the loop shows whether any is still running.
    await Promise.allSettled(
      running.map(([query]) =>
        client.rows(`call system.runtime.kill_query(${quoteText(String(query))}, 'Its lease expired.')`),
      ),
    );
    await sleep(250);
  }
  throw new RirekiError(
    'busy',
    `A command that lost its lock still has statements running. Kill the queries whose source is "${namesOf(id).source}", and try again.`,
  );
}

export async function dropTables(client: Client, tables: string[]): Promise<void> {
  await together(tables.map((table) => client.rows(`drop table if exists ${table}`).catch(ignoring('NOT_FOUND'))));
}

export async function removeStagedFiles({ address: { staging } }: Client, id: string): Promise<void> {
  if (!staging) return;
  for (const name of await readdir(staging.folder).catch(() => [])) {
    if (name.startsWith(namesOf(id).work)) await rm(join(staging.folder, name), { recursive: true, force: true });
  }
}

/** Drops the work tables and staged files of another process's lease. */
export async function dropWork(client: Client, id: string): Promise<void> {
  const { address, workSchema } = client;
  for (const home of address.staging ? [workSchema, address.staging] : [workSchema]) {
    const found = await client.rows(
      `select table_name from ${quoteName(home.catalog)}.information_schema.tables
       where table_schema = ${quoteText(home.schema)} and strpos(table_name, ${quoteText(namesOf(id).work)}) = 1`,
    );
    await dropTables(
      client,
      found.map(([name]) => `${schemaName(home)}.${quoteName(String(name))}`),
    );
  }
  await removeStagedFiles(client, id);
}
