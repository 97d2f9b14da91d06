import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { type Instant, parseTime } from '../../model/time.ts';
import { knownVersions, type TableAsKnown } from '../../queries/stretches.ts';
import type { Materialize } from '../../sql/engine.ts';
import { sql } from '../../sql/fragment.ts';
import { timeOfLoad } from '../../vault/log/log.ts';
import type { KnownOptions, Time } from '../options.ts';
import type { ReadContext } from './context.ts';

export function optionalTime(time: Time | undefined, zone: string, flag: string): Instant | undefined {
  return time === undefined ? undefined : parseTime(time, zone, flag);
}

/** The zone of some tables, if they have just one; otherwise the store's. */
export function zoneOf({ session }: ReadContext, tables: Definition[]): string {
  const [zone, ...others] = new Set(tables.map(({ timezone }) => timezone));
  return zone && !others.length ? zone : session.timezone;
}

/** The moment whose belief is wanted, in a read of these tables; none for today's. */
export async function momentOf(
  asking: ReadContext,
  tables: Definition[],
  { knownAt, afterLoad }: KnownOptions,
): Promise<Instant | undefined> {
  if (afterLoad === undefined) return optionalTime(knownAt, zoneOf(asking, tables), '--known-at');
  if (knownAt !== undefined) throw new RirekiError('usage', 'Give --known-at or --after-load, not both.');
  const [table] = tables;
  if (table && tables.every(({ name }) => name === table.name)) return timeOfLoad(asking.workspace, table, afterLoad);
  throw new RirekiError(
    'usage',
    '--after-load is for a read of one table, since each numbers its own loads. Give --known-at a load_time from `rireki log`.',
  );
}

export async function knownTable(asking: ReadContext, name: string, options: KnownOptions): Promise<TableAsKnown> {
  const definition = asking.catalog.table(name);
  return { definition, knownAt: await momentOf(asking, [definition], options) };
}

/** None where plans have no limit, or the query is only to be printed. */
export function keeping({ workspace, purpose }: ReadContext): Materialize | undefined {
  if (!workspace.dialect.limitsPlans || purpose === 'print') return undefined;
  return (rows) => sql`select * from ${workspace.stage('kept', rows)}`;
}

/** A past belief is a long query, which a read that repeats it may have to derive only once. */
export function derivedOnce<K extends TableAsKnown>(asking: ReadContext, known: K): K {
  return { ...known, kept: known.knownAt ? keeping(asking)?.(knownVersions(known)) : undefined };
}
