/** Plans `join`. */
import { type Definition, keyOf } from '../../../model/definition.ts';
import { RirekiError } from '../../../model/errors.ts';
import { listOf } from '../../../model/settings.ts';
import { DAY, formatTime, instantOf, parseDuration } from '../../../model/time.ts';
import { counted } from '../../../model/words.ts';
import { candidates } from '../../../queries/events/candidates.ts';
import { type JoinedTable, join } from '../../../queries/events/join.ts';
import { type EventColumn, type Lookup, within } from '../../../queries/events/lookup.ts';
import { subjectOf } from '../../../queries/keys.ts';
import { Pairing } from '../../../queries/pairs.ts';
import type { Report } from '../../../queries/report.ts';
import { type Sql, sql, step } from '../../../sql/fragment.ts';
import { allRows, oneRow } from '../../../sql/results.ts';
import { logOf } from '../../../vault/log/log.ts';
import { VaultReader } from '../../../vault/rules/reader.ts';
import type { Source } from '../../options.ts';
import { timeWindow, zoneOf } from '../clock.ts';
import type { ReadContext } from '../context.ts';
import { derivedOnce, knownTables, materializer } from '../known-at.ts';
import type { JoinOptions } from '../options.ts';
import { keyColumns, keyPairs, prefersAsOfJoin, timeColumn } from './columns.ts';
import { openEvents } from './input.ts';

/** No two times are further apart than this, and adding it to one cannot overflow. */
const LONGEST_AGE = 3_660_000n * DAY;

function checkOptions(tables: Definition[], options: JoinOptions): void {
  const { time, effective, from, to, asKnown, asStated, maxAge, extendFirst } = options;
  const refuse = (message: string) => {
    throw new RirekiError('usage', message);
  };
  const limitsKnowledge = asKnown || asStated || maxAge !== undefined;
  if (!tables.length) refuse('Name a table to join the events to.');
  if (time === undefined && (effective === undefined || (from ?? to) !== undefined || limitsKnowledge)) {
    refuse("Name the events' time column with --time.");
  }
  if (asKnown && asStated) refuse('Give --as-known or --as-stated, not both.');
  if (extendFirst && limitsKnowledge) {
    refuse(
      '--extend-first gives events values from their future, which --as-known, --as-stated and --max-age keep out. Leave one out.',
    );
  }
  if (effective !== undefined && !tables.some(({ settings }) => settings.effective)) {
    const names = tables.map(({ name }) => name).join(' or ');
    refuse(`--effective: there are no effective dates in ${names}. Name their columns under effective: in the config.`);
  }
}

function matchingOptions(options: JoinOptions): Pick<Lookup, 'basis' | 'maxAge' | 'extendFirst' | 'withTimes'> {
  const { asKnown, asStated, extendFirst, withTimes } = options;
  const basis = asKnown ? 'known' : asStated ? 'stated' : undefined;
  if (options.maxAge === undefined) return { basis, extendFirst, withTimes };
  const maxAge = BigInt(parseDuration(options.maxAge, '--max-age')) * 1000n;
  return { basis, withTimes, maxAge: maxAge < LONGEST_AGE ? maxAge : LONGEST_AGE };
}

/** Nothing was known before a table's first load. Someone who has backfilled the table may not expect that. */
async function noteEventsBeforeFirstLoad(
  { workspace, session }: ReadContext,
  events: Sql,
  time: EventColumn,
  { definition, zone }: Lookup,
): Promise<void> {
  const { first_load } = await oneRow(
    workspace,
    sql`select min(load_time) as first_load from ${step('log_entries', logOf(definition))} as entries`,
  );
  if (!first_load) return;
  const to = instantOf(first_load);
  const { early } = await oneRow(
    workspace,
    sql`select count(*) as early from ${step('early_events', within(events, time, { to }, zone))} as events`,
  );
  if (!Number(early)) return;
  session.notice(
    `${definition.name} was first loaded at ${formatTime(to, zone)}, so nothing was known of it at the time of ${counted(Number(early), 'event')}. For history that was backfilled, use --as-stated.`,
  );
}

/** An amendment is a person's later knowledge, and no statement of the source. Its author may expect to see it. */
async function noteAmendments({ workspace, session }: ReadContext, { definition, knownAt }: Lookup): Promise<void> {
  const vault = new VaultReader(definition);
  const amendments = vault.amendments(vault.standingFor(undefined, knownAt));
  if (!amendments || !(await allRows(workspace, sql`select 1 as found from ${amendments} limit 1`)).length) return;
  session.notice(`${definition.name} has amendments. --as-stated leaves them out, and gives what the source stated.`);
}

/** A table's candidates. Those that must be derived from the vault go into a work table where that is cheap or needed. */
function candidatesOf(context: ReadContext, lookup: Lookup): Sql {
  if (!lookup.basis && lookup.maxAge === undefined) return candidates(derivedOnce(context, lookup));
  const materialize = materializer(context);
  const rows = candidates(lookup, materialize);
  const { workspace, purpose } = context;
  if (workspace.scratch && purpose !== 'print') return sql`select * from ${workspace.stage('candidates', rows)}`;
  return materialize?.(rows) ?? rows;
}

export async function planJoin(
  context: ReadContext,
  source: Source,
  names: string[],
  options: JoinOptions,
): Promise<Report> {
  const tables = names.map((name) => context.catalog.table(name));
  checkOptions(tables, options);
  const zone = zoneOf(context, tables);
  const [window, pairing, matching] = [timeWindow(options, zone), new Pairing(options.on), matchingOptions(options)];
  const known = await knownTables(context, tables, options);

  const expectedHeaders = listOf(options.time ?? options.effective);
  const opened = await openEvents(context, source, { options, expectedHeaders, zone });
  const times = listOf(options.time).map((name) => timeColumn(opened, name, '--time'));
  const days = listOf(options.effective).map((name) => timeColumn(opened, name, '--effective'));
  const joins = known.map((table) => {
    const key = days.length ? subjectOf(table.definition) : keyOf(table.definition);
    return { table, keys: keyColumns(opened, table.definition, key, pairing) };
  });
  const allKeys = joins.flatMap(({ keys }) => keys);
  pairing.refuseUnused(allKeys.map(({ key }) => key));
  const events = await opened.select([...times, ...days, ...allKeys], true);
  const [[time], [day]] = [times.map(events.columnFor), days.map(events.columnFor)];
  const rows = within(events.rows, time, window, zone);

  const joined: JoinedTable[] = [];
  for (const { table, keys } of joins) {
    const lookup: Lookup = { ...table, ...matching, on: keyPairs(events, keys), time, zone };
    if (lookup.basis === 'known' && time && context.purpose !== 'print') {
      await noteEventsBeforeFirstLoad(context, rows, time, lookup);
    }
    if (lookup.basis === 'stated') await noteAmendments(context, lookup);
    const effective = table.definition.settings.effective && day;
    const usesAsOfJoin = !effective && !events.isOnlyForPrinting && (await prefersAsOfJoin(context, rows, lookup));
    joined.push({ ...lookup, candidates: candidatesOf(context, lookup), effective, usesAsOfJoin });
  }
  return join(rows, events.shown, joined, zone);
}
