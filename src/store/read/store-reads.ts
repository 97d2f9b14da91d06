/** The reads that may span several tables. */
import { RirekiError } from '../../model/errors.ts';
import { listOf, type Names } from '../../model/settings.ts';
import { Pairing } from '../../queries/pairs.ts';
import type { Report } from '../../queries/report.ts';
import { type ColumnAt, timeline } from '../../queries/timeline/index.ts';
import { timelineTables } from '../../queries/timeline/tables.ts';
import { meetingCondition } from '../../queries/where.ts';
import { bare } from '../../sql/text/users-sql.ts';
import { cancellableSource } from '../cancellation.ts';
import type { Source } from '../options.ts';
import type { NotInferred, Row } from '../row-types.ts';
import type { Session } from '../session.ts';
import type { ReadContext } from './context.ts';
import { planJoin } from './events/join.ts';
import { explain } from './explain/index.ts';
import { derivedOnce, knownTables } from './known-at.ts';
import { planLog } from './log.ts';
import type { ExplainOptions, JoinOptions, SqlOptions, TableReadOptions, TimelineOptions } from './options.ts';
import { computedRows, type Rows, rowsOf, rowsOfStatement } from './rows.ts';
import { createTag, planTags, type TagOptions, type TagSummary } from './tags.ts';
import { planUsersQuery } from './users-query.ts';

/** A type argument says what the rows are. It is not checked against the database.
 * The overloads without one are those that `ReturnType` finds. */
export interface StoreReads {
  /** Each event, with the values that held at its time. */
  join<T = Row>(events: Source, tables: Names, options: JoinOptions): Rows<NotInferred<T>>;
  join(events: Source, tables: Names, options: JoinOptions): Rows;
  /** Several histories merged into one, over the times at which the first table's key exists. */
  timeline<T = Row>(tables: string[], options?: TimelineOptions): Rows<NotInferred<T>>;
  timeline(tables: string[], options?: TimelineOptions): Rows;
  /** Every table's log, oldest entry first. */
  log(options?: TableReadOptions): Rows;
  /** A query that only reads. Bare table names are looked for in the store's schema. */
  sql<T = Row>(query: string, options?: SqlOptions): Rows<NotInferred<T>>;
  sql(query: string, options?: SqlOptions): Rows;
  /** The cells of a query's result that have changed since a tag or a time, each with the load that moved it. */
  explain(query: string, options: ExplainOptions): Rows;
  /** Names what the whole database knows now, or knew at `knownAt`. The name then works as a `knownAt`. */
  tag(name: string, options?: TagOptions): Promise<TagSummary>;
  /** The tags, in the order of the moments that they name. */
  tags(): Rows;
  /** Runs a statement that may write. Unlike a read, it runs at once. */
  execute(statement: string): Promise<Rows>;
}

async function planTimeline(context: ReadContext, labels: string[], options: TimelineOptions): Promise<Report> {
  const tables = timelineTables(context.catalog, labels, new Pairing(options.on));
  const definitions = tables.map(({ definition }) => definition);
  const known = await knownTables(context, definitions, options);
  // The joining columns were found in today's definitions, and may have had other types.
  const asKnown = ({ place, column }: ColumnAt): ColumnAt => ({
    place,
    column: known[place]?.definition.columns.find(({ slot }) => slot === column.slot) ?? column,
  });
  const [first, ...others] = tables.map((table, at) =>
    derivedOnce(context, { ...table, ...known[at], via: table.via.map(asKnown) }),
  );
  if (first && others.length) return timeline(first, others);
  throw new RirekiError('usage', 'A timeline merges two tables or more. For one, use history.');
}

export function storeReads(session: Session): StoreReads {
  return {
    join: (events: Source, tables: Names, options: JoinOptions) =>
      rowsOf(
        session,
        (context) => planJoin(context, cancellableSource(events, options.signal), listOf(tables), options),
        options,
      ),
    timeline: (tables: string[], options: TimelineOptions = {}) =>
      rowsOf(session, (context) => planTimeline(context, tables, options), options),
    log: (options = {}) =>
      rowsOf(session, async (context) => meetingCondition(await planLog(context, options), options.where), options),
    sql: (query: string, options: SqlOptions = {}) =>
      rowsOf(session, (context) => planUsersQuery(context, query, options), options),
    explain: (query, options) => computedRows(session, (context) => explain(context, query, options), options),
    tag: (name, options = {}) => createTag(session, name, options),
    tags: () => rowsOf(session, planTags),
    async execute(statement) {
      if (session.options.readOnly) {
        throw new RirekiError('usage', 'This store was opened with readOnly, and cannot write.');
      }
      return rowsOfStatement(session, statement, await session.engine.write(bare(statement)));
    },
  };
}
