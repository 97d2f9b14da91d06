/** Turns `--known-at`, `--after-load` and `--since` into the moment at which each table is read. */
import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { type Instant, instantOf, parseTime } from '../../model/time.ts';
import { knownVersions, type TableAsKnown } from '../../queries/table-as-known.ts';
import type { Materialize } from '../../sql/engine.ts';
import { sql } from '../../sql/fragment.ts';
import { timeOfLoad } from '../../vault/log/log.ts';
import { definitionKnownAt } from '../../vault/rules/past-types.ts';
import { satellitesOf } from '../../vault/schema/satellites.ts';
import type { KnownOptions, Time } from '../options.ts';
import { zoneOf } from './clock.ts';
import type { ReadContext } from './context.ts';
import { isTagName, readTag } from './tags.ts';

export { optionalTime } from './clock.ts';

/** A moment at which no table had been loaded. */
export const BEFORE_ANY_LOAD = instantOf('1970-01-01');

/** A state of knowledge. For a table's name, it gives the moment up to which that table's log counts. */
export type Knowledge = (table: string) => Instant;

/** What a time or a tag stands for. `tables` give the zone of a time, and `flag` is for messages. */
export async function knowledgeAt(
  context: ReadContext,
  tables: Definition[],
  timeOrTag: Time,
  flag: string,
): Promise<Knowledge> {
  if (isTagName(timeOrTag)) {
    const { lastLoadTimes } = await readTag(context.workspace, timeOrTag, flag);
    return (table) => lastLoadTimes.get(table) ?? BEFORE_ANY_LOAD;
  }
  const moment = parseTime(timeOrTag, zoneOf(context, tables), flag);
  return () => moment;
}

/** The knowledge that a read of these tables asks for, or undefined for today's. */
export async function knowledgeOf(
  context: ReadContext,
  tables: Definition[],
  { knownAt, afterLoad }: KnownOptions,
): Promise<Knowledge | undefined> {
  if (afterLoad === undefined) {
    return knownAt === undefined ? undefined : knowledgeAt(context, tables, knownAt, '--known-at');
  }
  if (knownAt !== undefined) throw new RirekiError('usage', 'Give --known-at or --after-load, not both.');
  const [table] = tables;
  if (!table || tables.some(({ name }) => name !== table.name)) {
    throw new RirekiError(
      'usage',
      '--after-load is for a read of one table, since each numbers its own loads. Give --known-at a tag, or a load_time from `rireki log`.',
    );
  }
  const moment = await timeOfLoad(context.workspace, table, afterLoad);
  return () => moment;
}

/** `--since` must not be later than the moment at which the table is read. */
export function refuseReversed(since: Instant, knownAt: Instant | undefined): void {
  if (!knownAt || since <= knownAt) return;
  throw new RirekiError(
    'usage',
    'The knowledge to compare with is newer than the one to read. Give an earlier --since.',
  );
}

/** One moment for one table, or for the tables of one hub, whose loads never overlap. Undefined means today. */
export async function momentOf(
  context: ReadContext,
  tables: Definition[],
  options: KnownOptions,
): Promise<Instant | undefined> {
  const knowledge = await knowledgeOf(context, tables, options);
  if (!knowledge) return undefined;
  const moments = tables.map(({ name }) => knowledge(name));
  return moments.sort().at(-1) ?? BEFORE_ANY_LOAD;
}

/** Every read gets its tables from here, each with the moment at which it is to be read and the types that it had then. */
export async function tablesAsKnown(
  context: ReadContext,
  tables: Definition[],
  knowledge: Knowledge | undefined,
): Promise<TableAsKnown[]> {
  const known: TableAsKnown[] = [];
  for (const stored of tables) {
    const knownAt = knowledge?.(stored.name);
    const definition = knownAt ? await definitionKnownAt(context.workspace, stored, knownAt) : stored;
    known.push({ definition, knownAt, keepKeys: keyKeeper(context, stored) });
  }
  return known;
}

export async function knownTables(
  context: ReadContext,
  tables: Definition[],
  options: KnownOptions,
): Promise<TableAsKnown[]> {
  return tablesAsKnown(context, tables, await knowledgeOf(context, tables, options));
}

export async function knownTable(context: ReadContext, name: string, options: KnownOptions): Promise<TableAsKnown> {
  const [known] = await knownTables(context, [context.catalog.table(name)], options);
  return known as TableAsKnown;
}

/** Puts parts of a query in work tables, on an engine that limits the size of plans. A printed query cannot use them. */
export function materializer({ workspace, purpose }: ReadContext): Materialize | undefined {
  if (!workspace.dialect.capabilities.limitsPlans || purpose === 'print') return undefined;
  return (rows) => sql`select * from ${workspace.stage('kept', rows)}`;
}

/** With one more, a past belief takes 177 stages on Trino, whose limit is 150. */
const MOST_PLAIN_SATELLITES = 3;

/**
 * The keys of a past belief are looked up again for each satellite, and for each use of the amendments. A plainer table
 * does without a work table for them, so that it can be read by a user who may not create one.
 */
export function keyKeeper(context: ReadContext, definition: Definition): Materialize | undefined {
  const isPlain = definition.amendedColumns === undefined && satellitesOf(definition).length <= MOST_PLAIN_SATELLITES;
  return isPlain ? undefined : materializer(context);
}

/** Deriving a past belief takes a long query. A read that uses it several times may have to derive it only once. */
export function derivedOnce<K extends TableAsKnown>(context: ReadContext, known: K): K {
  return { ...known, materialized: known.knownAt ? materializer(context)?.(knownVersions(known)) : undefined };
}
