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
import { timeline } from '../../queries/timeline.ts';
import { sql, table, text } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { bare } from '../../sql/users-sql.ts';
import { LOG, logOf, timeOfLoad } from '../../vault/log/log.ts';
import type { KnownOptions, Source } from '../options.ts';
import type { Session } from '../session.ts';
import type { ReadContext, UsersQuery } from './context.ts';
import { askJoin, askRate } from './join-rate.ts';
import { derivedOnce, keeping, knownTable, momentOf, optionalTime, zoneOf } from './known-at.ts';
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
  /** Runs a statement that may write, at once. */
  execute(statement: string): Promise<Rows>;
}

function askHistory(known: TableAsKnown, asking: ReadContext, { key, beliefs, statements }: HistoryOptions): Report {
  if (beliefs && statements) throw new RirekiError('usage', 'Give --beliefs or --statements, not both.');
  if (beliefs) return beliefHistory(known, key, keeping(asking));
  return (statements ? statementHistory : history)(known, key);
}

function askDiff(known: TableAsKnown, { session }: ReadContext, options: DiffOptions): Report {
  const zone = known.definition.timezone;
  const [from, to] = [parseTime(options.from, zone, '--from'), optionalTime(options.to, zone, '--to')];
  if (to && from > to) session.notice('--from is after --to, so this diff runs backward: "old" is the later value.');
  return diff(known, from, to);
}

async function askRestated(known: TableAsKnown, asking: ReadContext, options: RestatedOptions): Promise<Report> {
  const { workspace } = asking;
  const { since, sinceLoad } = options;
  const { definition, knownAt } = known;
  if ((since === undefined) === (sinceLoad === undefined)) {
    throw new RirekiError('usage', 'Say which belief to compare with: give either --since TIME or --since-load N.');
  }
  const moment =
    optionalTime(since, definition.timezone, '--since') ?? (await timeOfLoad(workspace, definition, Number(sinceLoad)));
  if (!knownAt || knownAt >= moment) return restated(known, moment, keeping(asking));
  throw new RirekiError('usage', 'The belief to compare with is newer than the one to read. Give an earlier --since.');
}

export function tableReads(session: Session, name: string): TableReads {
  const read = (
    options: KnownOptions,
    plan: (known: TableAsKnown, zone: string, asking: ReadContext) => Report | Promise<Report>,
  ) =>
    rowsOf(session, async (asking) => {
      const known = await knownTable(asking, name, options);
      return plan(known, known.definition.timezone, asking);
    });
  return {
    history: (options = {}) => read(options, (known, _, asking) => askHistory(known, asking, options)),
    show: (options = {}) =>
      read(options, (known, zone) =>
        show(known, optionalTime(options.at, zone, '--at'), optionalTime(options.effectiveOn, zone, '--effective-on')),
      ),
    diff: (options) => read(options, (known, _, asking) => askDiff(known, asking, options)),
    restated: (options) => read(options, (known, _, asking) => askRestated(known, asking, options)),
    rate: (events, options) => read(options, (known, _, asking) => askRate(asking, events, known, options)),
    log: (options = {}) => rowsOf(session, (asking) => askTableLog(asking, name, options)),
  };
}

async function askTimeline(asking: ReadContext, labels: string[], options: TimelineOptions): Promise<Report> {
  const strands = strandsOf(asking.catalog, labels, new Pairing(options.on));
  const tables = strands.map(({ definition }) => definition);
  const knownAt = await momentOf(asking, tables, options);
  const [first, ...others] = strands.map((strand) => derivedOnce(asking, { ...strand, knownAt }));
  if (first && others.length) return timeline(first, others);
  throw new RirekiError('usage', 'A timeline merges two tables or more. For one, use history.');
}

async function askLog(asking: ReadContext, options: KnownOptions, where = sql`true`): Promise<Report> {
  const { exists, tables } = asking.catalog;
  const timezone = zoneOf(asking, tables);
  const isZoneless = tables.every((one) => one.timeType === 'timestamp' && one.timezone === timezone);
  const entries = exists ? sql`select * from ${table(LOG.name)} where ${where}` : noRows(LOG.columns);
  const clock = { timezone, timeType: isZoneless ? 'timestamp' : 'timestamptz' } as const;
  return log(entries, clock, await momentOf(asking, tables, options));
}

/** A dropped table keeps its log until it starts over. */
async function askTableLog(asking: ReadContext, name: string, options: KnownOptions): Promise<Report> {
  const { catalog } = asking;
  if (!catalog.find(name) && catalog.revisionOf('table', name))
    return askLog(asking, options, sql`table_name = ${text(name)}`);
  const { definition, knownAt } = await knownTable(asking, name, options);
  return log(logOf(definition), definition, knownAt);
}

async function askSql(asking: ReadContext, query: string, options: KnownOptions): Promise<UsersQuery> {
  const named = tablesNamedIn(query, asking.catalog.tables);
  const zone = zoneOf(asking, named.length ? named : asking.catalog.tables);
  if (!named.length && (options.knownAt ?? options.afterLoad) !== undefined) {
    throw new RirekiError(
      'usage',
      'Only *_history and *_current can be read as they were known, and this query names none. Name one, or leave out --known-at and --after-load.',
    );
  }
  const knownAt = await momentOf(asking, named, options);
  return { query: knownAt ? asKnownAt(query, named, knownAt) : bare(query), zone };
}

export function storeReads(session: Session): StoreReads {
  return {
    join: (events, tables, options) => rowsOf(session, (asking) => askJoin(asking, events, listOf(tables), options)),
    timeline: (tables, options = {}) => rowsOf(session, (asking) => askTimeline(asking, tables, options)),
    log: (options = {}) => rowsOf(session, (asking) => askLog(asking, options)),
    sql: (query, options = {}) => rowsOf(session, (asking) => askSql(asking, query, options)),
    async execute(statement) {
      if (session.options.readOnly)
        throw new RirekiError('usage', 'This store was opened with readOnly, and cannot write.');
      return keptRows(session, statement, await session.engine.write(bare(statement)));
    },
  };
}
