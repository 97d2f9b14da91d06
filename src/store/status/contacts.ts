/**
 * `rireki_contacts` holds, for each followed table that has `expect`, when `follow` last heard from its source. A quiet
 * table has no loads, so the load log cannot tell it from one that nobody follows any more.
 */
import { zoneOf } from '../../model/defining/define.ts';
import { clock } from '../../sql/expressions.ts';
import { sql, table, text } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { deletion, insertion } from '../../sql/writes.ts';
import type { Session } from '../session.ts';
import { codeOf, createIfMissing } from './incidents.ts';

export const CONTACTS: TableSpec = {
  name: 'rireki_contacts',
  columns: [
    { name: 'table_name', type: 'text' },
    { name: 'contacted_at', type: 'timestamp' },
  ],
};

/** A contact is written just often enough that a followed table never looks stale, because BigQuery bills each write. */
const WRITES_PER_INTERVAL = 6;

/** When each table's next contact is worth writing, by `performance.now()`. */
const dueTimes = new WeakMap<Session, Map<string, number>>();

/** Call it after every successful poll of a table's stream. A failure to write is only a notice. */
export async function noteContact(session: Session, name: string): Promise<void> {
  const due = dueTimes.get(session) ?? new Map<string, number>();
  dueTimes.set(session, due);
  if (performance.now() < (due.get(name) ?? 0)) return;
  const settings = session.configured(name);
  const schedule =
    settings.expect && (await import('./schedule.ts')).scheduleOf(name, settings.expect, zoneOf(settings));
  due.set(name, schedule ? performance.now() + schedule.shortestInterval / WRITES_PER_INTERVAL : Infinity);
  if (!schedule) return;
  const isOwn = sql`table_name = ${text(name)}`;
  const newest = sql`select max(contacted_at) from ${table(CONTACTS.name)} where ${isOwn}`;
  try {
    await session.write({ locks: [CONTACTS.name] }, async (turn) => {
      await createIfMissing(turn, CONTACTS);
      await turn.commit({
        log: insertion(CONTACTS, sql`select ${text(name)}, ${clock}`),
        derived: [deletion(CONTACTS.name, sql`${isOwn} and contacted_at < (${newest})`)],
      });
    });
  } catch (error) {
    if (!session.signal.aborted)
      session.notice(
        `${name}: its contact with the source could not be recorded for \`rireki status\` (${codeOf(error)} error).`,
      );
  } finally {
    await session.release();
  }
}
