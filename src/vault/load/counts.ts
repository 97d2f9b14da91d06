/** Counts the narrowed statements in one query: what the checks must know, and what the append path does. */
import { keyOf } from '../../model/definition.ts';
import { DAY, type Instant, instantOf, later } from '../../model/time.ts';
import { countsIn, measuring } from '../../sql/counts.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock, countIf, instant } from '../../sql/expressions.ts';
import { allOf, labelled, list, raw, type Sql, sql, step } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { Numbered } from '../../sql/row-numbers.ts';
import { keySlots, slot } from '../schema/satellites.ts';
import { hubOf, hubSpec } from '../schema/tables.ts';
import { appendMeasures } from './append.ts';
import type { Comparison, Narrowed } from './narrow.ts';

export interface Counting extends Comparison {
  /** The last time that a row may have without being later than its extract. */
  endOfAsOf?: Instant;
  /** A table with the erased keys whose rows were left out. */
  erased?: Sql;
  /** How many keys of the state are present, if the load log tells. */
  presentKeys?: number;
}

const NONE = sql`0`;
const UNKNOWN = sql`-1`;

function narrowedMeasures({ stored: { definition }, delivered, endOfAsOf }: Counting, narrowed: Numbered) {
  const { kind, asOf, time, deleted } = delivered;
  const datedAfter = (limit?: Instant) => (time && limit ? countIf(sql`written_time > ${instant(limit)}`) : NONE);
  return {
    addresses: narrowed.range,
    deliveredRows: countIf(sql`is_delivered`),
    presentRows: countIf(sql`is_present`),
    keys: countIf(sql`is_first`),
    knownKeys: countIf(sql`is_first and is_known`),
    keysThatWerePresent: countIf(sql`is_first and was_present`),
    withoutKey: countIf(allOf(keyOf(definition).map((column) => sql`${slot(column)} is null`))),
    withoutTime: asOf ? NONE : countIf(sql`inscription_time is null`),
    withoutPresence: deleted ? countIf(sql`is_present is null`) : NONE,
    sharedPositions: kind === 'changes' ? countIf(sql`shares_position`) : NONE,
    afterAsOf: datedAfter(asOf && (endOfAsOf ?? asOf)),
    farAfterAsOf: datedAfter(asOf && later(asOf, DAY)),
    replayedRows: countIf(sql`not is_appended`),
    appended: appendMeasures(definition, delivered),
  };
}

/** The counts that need other tables than the narrowed one, each as a subquery. */
function otherMeasures({ dialect }: Workspace, counting: Counting, { rows: narrowed, totals }: Narrowed) {
  const { stored, delivered, rows, state, erased, presentKeys } = counting;
  const { definition } = stored;
  const isWhole = delivered.kind === 'extract';
  const size = (of: Sql | undefined | false) => (of ? sql`(select count(*) from ${of} as counted)` : NONE);
  // A duplicate of an unchanged row shows in the totals, unless a row that is marked deleted can hide it.
  const suspects = isWhole && delivered.deleted ? step('staged', rows) : narrowed;
  const repeated = sql`select 1 as one from ${suspects} group by ${list(keySlots(definition))} having count(*) > 1`;
  const hubRows = dialect.mostRowsIn?.(hubSpec(hubOf(definition)).name);
  return {
    repeatedKeys: size(delivered.kind !== 'changes' && step('repeated_keys', repeated)),
    extractRows: totals?.extractRows ?? size(isWhole && step('staged', rows)),
    /** How many keys were present just before an extract. */
    werePresent:
      presentKeys === undefined
        ? size(isWhole && step('were_present', sql`select 1 as one from ${state} as state where is_present`))
        : sql`${presentKeys}`,
    erasedKeys: size(erased),
    /** How many of the hub's keys, at most, have no stored state. It is -1 if that is not known without a scan. */
    otherHubKeys: totals && hubRows ? sql`coalesce(${raw(hubRows)}, 0) - coalesce(${totals.storedKeys}, 0)` : UNKNOWN,
    /** How many rows, narrowed or not, are dated too far after the as-of to keep their time. It may be -1 too. */
    untimedRows: totals?.untimedRows ?? UNKNOWN,
  };
}

export async function countNarrowed(workspace: Workspace, counting: Counting, narrowed: Narrowed) {
  const [own, other] = [narrowedMeasures(counting, narrowed), otherMeasures(workspace, counting, narrowed)];
  const { asOf, time } = counting.delivered;
  const times = asOf
    ? [sql`${clock} as clock_time`, ...(time ? [sql`max(written_time) as last_written`] : [])]
    : [sql`${clock} as clock_time, min(inscription_time) as first_time, max(inscription_time) as last_time`];
  const totals = step('totals', sql`select ${measuring(own)}, ${list(times)} from ${narrowed.rows}`);
  const row = await oneRow(
    workspace,
    labelled('count narrowed', sql`select totals.*, ${measuring(other)} from ${totals} as totals`),
  );
  const timeIn = (column: string) => (row[column] ? instantOf(row[column]) : undefined);
  const counts = { ...countsIn(row, own), ...countsIn(row, other) };
  return {
    ...counts,
    rowNumbers: narrowed.numbers(row, counts.addresses),
    firstTime: asOf ?? timeIn('first_time'),
    lastTime: asOf ?? timeIn('last_time'),
    /** The highest value of the time column among an extract's narrowed rows. */
    lastWritten: timeIn('last_written'),
    clock: String(row.clock_time),
  };
}

export type NarrowedCounts = Awaited<ReturnType<typeof countNarrowed>>;
