import { RirekiError } from '../../model/errors.ts';
import { listOf, type Names } from '../../model/settings.ts';
import { parseTime } from '../../model/time.ts';
import { diff } from '../../queries/diff.ts';
import { beliefHistory, history, statementHistory } from '../../queries/history.ts';
import { log } from '../../queries/log.ts';
import { Pairing } from '../../queries/pairs.ts';
import { asKnownAt, tablesNamedIn } from '../../queries/past-sql.ts';
import type { Report } from '../../queries/report.ts';
import { restated } from '../../queries/restated.ts';
import { show } from '../../queries/show.ts';
import { strandsOf } from '../../queries/strands.ts';
import type { TableAsKnown } from '../../queries/stretches.ts';
import { lastLoadTimes } from '../../queries/tags.ts';
import { timeline } from '../../queries/timeline.ts';
import { instant } from '../../sql/expressions.ts';
import { anyOf, sql, text } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { allRows } from '../../sql/results.ts';
import { bare } from '../../sql/users-sql.ts';
import { LOG, logOf, logRows, timeOfLoad } from '../../vault/log/log.ts';
import type { KnownOptions, Source } from '../options.ts';
import type { Session } from '../session.ts';
import { clockOfStore, optionalTime, zoneOf } from './clock.ts';
import type { ReadContext, UsersQuery } from './context.ts';
import { planJoin, planRate } from './join-rate.ts';
import { derivedOnce, knowledgeAt, knowledgeOf, knownTable, knownTables, materializer } from './known-at.ts';
import type {
  DiffOptions,
  HistoryOptions,
  JoinOptions,
  RateOptions,
  RestatedOptions,
  ShowOptions,
  TimelineOptions,
} from './options.ts';
import { keptRows, type Rows, rowsOf } from './rows.ts';
import { createTag, planTags, type TagOptions, type TagSummary } from './tags.ts';

export interface TableReads {
  /** The versions, by key and time. */
  history(options?: HistoryOptions): Rows;
  /** The table as it was, by key. */
  show(options?: ShowOptions): Rows;
  /** What was added, changed and removed between two times. */
  diff(options: DiffOptions): Rows;
  /** What later loads changed about the times that an earlier one covered. */
  restated(options: RestatedOptions): Rows;
  /** For each version, its events and their rate. */
  rate(events: Source, options: RateOptions): Rows;
  /** This table's loads, undos and erasures, oldest first. */
  log(options?: KnownOptions): Rows;
}

export interface StoreReads {
  /** Each event, with the values in force at its time. */
  join(events: Source, tables: Names, options: JoinOptions): Rows;
  /** Several histories as one, over the stretches in which the first exists. */
  timeline(tables: string[], options?: TimelineOptions): Rows;
  /** Every table's loads, undos and erasures, oldest first. */
  log(options?: KnownOptions): Rows;
  /** A query that only reads. Bare names resolve in the store's schema. */
  sql(query: string, options?: KnownOptions): Rows;
  /** Names what the whole database knows now, or knew at `knownAt`. The name then works as a `knownAt`. */
  tag(name: string, options?: TagOptions): Promise<TagSummary>;
  /** The tags, in the order of the moments that they name. */
  tags(): Rows;
  /** Runs a statement that may write, at once. */
  execute(statement: string): Promise<Rows>;
}

function planHistory(known: TableAsKnown, context: ReadContext, { key, beliefs, statements }: HistoryOptions): Report {
  if (beliefs && statements) throw new RirekiError('usage', 'Give --beliefs or --statements, not both.');
  if (beliefs) return beliefHistory(known, key, materializer(context));
  return (statements ? statementHistory : history)(known, key);
}

function planDiff(known: TableAsKnown, { session }: ReadContext, options: DiffOptions): Report {
  const zone = known.definition.timezone;
  const [from, to] = [parseTime(options.from, zone, '--from'), optionalTime(options.to, zone, '--to')];
  if (to && from > to) session.notice('--from is after --to, so this diff runs backward: "old" is the later value.');
  return diff(known, from, to);
}

async function planRestated(known: TableAsKnown, context: ReadContext, options: RestatedOptions): Promise<Report> {
  const { workspace } = context;
  const { since, sinceLoad } = options;
  const { definition, knownAt } = known;
  if ((since === undefined) === (sinceLoad === undefined)) {
    throw new RirekiError('usage', 'Say which belief to compare with: give either --since TIME or --since-load N.');
  }
  const moment =
    since === undefined
      ? await timeOfLoad(workspace, definition, Number(sinceLoad))
      : (await knowledgeAt(context, [definition], since, '--since'))(definition.name);
  if (!knownAt || knownAt >= moment) return restated(known, moment, materializer(context));
  throw new RirekiError('usage', 'The belief to compare with is newer than the one to read. Give an earlier --since.');
}

export function tableReads(session: Session, name: string): TableReads {
  const read = (
    options: KnownOptions,
    plan: (known: TableAsKnown, zone: string, context: ReadContext) => Report | Promise<Report>,
  ) =>
    rowsOf(session, async (context) => {
      const known = await knownTable(context, name, options);
      return plan(known, known.definition.timezone, context);
    });
  return {
    history: (options = {}) => read(options, (known, _, context) => planHistory(known, context, options)),
    show: (options = {}) =>
      read(options, (known, zone) =>
        show(known, optionalTime(options.at, zone, '--at'), optionalTime(options.effectiveOn, zone, '--effective-on')),
      ),
    diff: (options) => read(options, (known, _, context) => planDiff(known, context, options)),
    restated: (options) => read(options, (known, _, context) => planRestated(known, context, options)),
    rate: (events, options) => read(options, (known, _, context) => planRate(context, events, known, options)),
    log: (options = {}) => rowsOf(session, (context) => planTableLog(context, name, options)),
  };
}

async function planTimeline(context: ReadContext, labels: string[], options: TimelineOptions): Promise<Report> {
  const strands = strandsOf(context.catalog, labels, new Pairing(options.on));
  const tables = strands.map(({ definition }) => definition);
  const known = await knownTables(context, tables, options);
  const [first, ...others] = strands.map((strand, at) => derivedOnce(context, { ...strand, ...known[at] }));
  if (first && others.length) return timeline(first, others);
  throw new RirekiError('usage', 'A timeline merges two tables or more. For one, use history.');
}

async function planLog(context: ReadContext, options: KnownOptions, where = sql`true`): Promise<Report> {
  const { exists, tables } = context.catalog;
  if (!exists) return log(noRows(LOG.columns), clockOfStore(context));
  const knowledge = await knowledgeOf(context, tables, options);
  // The log also has rows of tables that have been dropped, so the names come from the log itself.
  const names = knowledge ? await allRows(context.workspace, lastLoadTimes()) : [];
  const wasKnown = names
    .map(({ table_name }) => String(table_name))
    .map((name) => sql`(table_name = ${text(name)} and load_time <= ${instant(knowledge?.(name))})`);
  const isKnown = knowledge ? anyOf(wasKnown) : sql`true`;
  return log(
    sql`select * from ${logRows(context.catalog.format)} where ${where} and ${isKnown}`,
    clockOfStore(context),
  );
}

/** A dropped table keeps its log until it starts over. */
async function planTableLog(context: ReadContext, name: string, options: KnownOptions): Promise<Report> {
  const { catalog } = context;
  if (!catalog.find(name) && catalog.revisionOf('table', name))
    return planLog(context, options, sql`table_name = ${text(name)}`);
  const { definition, knownAt } = await knownTable(context, name, options);
  return log(logOf(definition), definition, knownAt);
}

async function planSql(context: ReadContext, query: string, options: KnownOptions): Promise<UsersQuery> {
  const named = tablesNamedIn(query, context.catalog.tables);
  const zone = zoneOf(context, named.length ? named : context.catalog.tables);
  if (!named.length && (options.knownAt ?? options.afterLoad) !== undefined) {
    throw new RirekiError(
      'usage',
      'Only *_history and *_current can be read as they were known, and this query names none. Name one, or leave out --known-at and --after-load.',
    );
  }
  const known = await knownTables(context, named, options);
  return { query: known.some(({ knownAt }) => knownAt) ? asKnownAt(query, known) : bare(query), zone };
}

export function storeReads(session: Session): StoreReads {
  return {
    join: (events, tables, options) => rowsOf(session, (context) => planJoin(context, events, listOf(tables), options)),
    timeline: (tables, options = {}) => rowsOf(session, (context) => planTimeline(context, tables, options)),
    log: (options = {}) => rowsOf(session, (context) => planLog(context, options)),
    sql: (query, options = {}) => rowsOf(session, (context) => planSql(context, query, options)),
    tag: (name, options = {}) => createTag(session, name, options),
    tags: () => rowsOf(session, planTags),
    async execute(statement) {
      if (session.options.readOnly)
        throw new RirekiError('usage', 'This store was opened with readOnly, and cannot write.');
      return keptRows(session, statement, await session.engine.write(bare(statement)));
    },
  };
}
