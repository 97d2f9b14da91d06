/**
 * Daylight saving. A zone-less time in the hour that the clocks repeat is read as the later of the two, and one in the
 * hour that they skip is read as the hour after. Either can put a key's changes in the wrong order. Where the changes
 * have a sequence, their times are made to agree with it. Otherwise the user is warned.
 *
 *   wall clock  sequence  read as    becomes
 *   01:20       1         06:20 UTC  05:20 UTC    it precedes a change that has to be in the first pass
 *   01:50       2         06:50 UTC  05:50 UTC    the next change has an earlier time
 *   01:30       3         06:30 UTC  06:30 UTC
 */
import { DAY, fromMicros, type Instant, later, SECOND, toMicros } from '../../model/time.ts';
import { type ClockChange, clockChangesBetween } from '../../model/zones.ts';
import { countsIn, measuring } from '../../sql/counts.ts';
import type { Workspace } from '../../sql/engine.ts';
import { boolean, cast, converted, countIf, instant, literal, wallClock, zoned } from '../../sql/expressions.ts';
import { commaThen, labelled, list, named, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import { beforeThis, soFar } from '../../sql/windows.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { fieldsOf, keySlots, satellitesOf, slots } from '../schema/satellites.ts';
import type { NarrowedCounts } from './counts.ts';
import { type Delivered, staged } from './stage.ts';

const HOUR = 3600n * SECOND;

/** How many statements the clocks' changes affect. */
export interface ClockEffects {
  /** Their times were moved to agree with their sequence. */
  moved: number;
  /** They have no sequence to say whether they are in the right order. */
  unordered: number;
  /** A zone-less history cannot keep them apart from their key's statements in the other pass of the repeated hour. */
  folded: number;
}

interface Timing {
  stored: VaultReader;
  delivered: Delivered;
  /** A query of the staged statements, and what was found when they were narrowed. */
  rows: Sql;
  narrowed: Sql;
  found: NarrowedCounts;
}

/** Whether the delivery's changes are placed by zone-less times of their own. */
function hasWallClockTimes({ asOf, time, log }: Delivered): boolean {
  return !asOf && !log && time?.type === 'timestamp';
}

/** A step with the stretch of time around each change of the clocks, once for each day in UTC that it touches. */
function stretches(changes: ClockChange[]): Sql {
  const rows = changes.flatMap(({ at, shift }) => {
    const size = shift < 0n ? -shift : shift;
    const [from, until] = [fromMicros(at - size), fromMicros(at + size)];
    return [...new Set([from, until].map((time) => time.slice(0, 10)))].map(
      (day) =>
        sql`select ${named({
          utc_day: literal(day, 'date'),
          stretch_from: instant(from),
          changed_at: instant(fromMicros(at)),
          stretch_until: instant(until),
          goes_back: boolean(shift < 0n),
          is_an_hour: boolean(size === HOUR),
        })}`,
    );
  });
  return step('clock_changes', unionAll(rows));
}

/** The incoming statements that lie near a change of the clocks, with the stored ones of their keys that do. */
function nearChanges(workspace: Workspace, { stored, delivered, narrowed }: Timing, changes: ClockChange[]): Sql {
  const { definition } = stored;
  const around = stretches(changes);
  const near = (rows: Sql, time: Sql, flags: Record<string, Sql>) => sql`
    select hash_key, ${time} as stated_at, source_sequence, changed_at, goes_back, is_an_hour, ${named(flags)}
    from ${rows} as statements join ${around} as stretches
      on utc_day = ${cast(time, 'date')} and stretch_from <= ${time} and ${time} < stretch_until`;
  const ownTime = sql`coalesce(source_time, inscription_time)`;
  const incomingRows = () => {
    if (!hasWallClockTimes(delivered))
      return near(narrowed, ownTime, { is_incoming: sql`true`, is_doubtful: sql`false` });
    const written = delivered.time?.value ?? sql`null`;
    const shown = converted(zoned(written, definition.timezone), 'timestamptz', 'timestamp', definition.timezone);
    const all = step('staged', staged(definition, delivered, [sql`${shown} <> ${written} as is_skipped`]));
    const isDoubtful = sql`case when goes_back then inscription_time >= changed_at else is_skipped end`;
    const hashed = step('hashed', sql`select ${hashKey(definition)} as hash_key, found.* from ${all} as found`);
    return near(hashed, sql`inscription_time`, { is_incoming: sql`true`, is_doubtful: isDoubtful });
  };
  const incoming = workspace.stage('near_clock_change', incomingRows());
  if (stored.isNew) return incoming;
  const isOwn = stored.standingFor(incoming);
  const untimed = satellitesOf(definition).map(
    (satellite) =>
      sql`select hash_key, inscription_time, source_sequence from ${step('satellite_rows', stored.satellite(satellite, isOwn))}`,
  );
  const past = unionAll([
    sql`select hash_key, ${ownTime} as inscription_time, source_sequence from ${step('tracking_rows', stored.tracking(isOwn))}`,
    ...untimed,
  ]);
  const flags = { is_incoming: sql`false`, is_doubtful: sql`false` };
  return step(
    'near',
    unionAll([sql`select * from ${incoming}`, near(step('stored_times', past), sql`inscription_time`, flags)]),
  );
}

/** Adds each statement's `new_instant`. A change that a stored one keeps from moving back takes that one's time instead. */
function inSequence(near: Sql): Sql {
  const together = sql`partition by hash_key, changed_at, source_sequence is null`;
  const contradicted = step(
    'contradicted',
    sql`select *, is_doubtful and is_an_hour and
      min(stated_at) over (${together} order by source_sequence desc, is_incoming ${beforeThis}) < stated_at as is_contradicted
    from ${near}`,
  );
  const anHourEarlier = wallClock(zoned(sql`stated_at`, 'UTC'), 'Etc/GMT+1');
  const read = step(
    'read_in_sequence',
    sql`select *, case when is_doubtful and source_sequence <= max(case when is_contradicted then source_sequence end) over (${together})
      then ${anHourEarlier} else stated_at end as reading
    from ${contradicted}`,
  );
  return step(
    'in_sequence',
    sql`select *, case when is_incoming and source_sequence is not null and stated_at >= changed_at
      then max(reading) over (${together} order by source_sequence, is_incoming, reading ${soFar}) else stated_at end as new_instant
    from ${read}`,
  );
}

/** The staged statements at their new instants. */
function retimed({ stored: { definition }, rows }: Timing, placed: Sql): Sql {
  const moves = step(
    'moves',
    sql`select distinct hash_key, stated_at, source_sequence as moved_sequence, new_instant from ${placed} where new_instant <> stated_at`,
  );
  const moved = sql`coalesce(new_instant, inscription_time)`;
  return sql`
    select ${list(keySlots(definition))}, ${moved} as inscription_time, source_sequence, is_present,
      case when source_time is not null then ${moved} end as source_time, written_time
      ${commaThen(slots(fieldsOf(satellitesOf(definition))))}
    from ${step('staged', rows)} as staged left join ${moves} as moves
      on moves.hash_key = ${hashKey(definition)} and stated_at = inscription_time and moved_sequence = source_sequence`;
}

/** Looks for trouble only if the clocks changed within the delivery's times. `rows` is set if any statement moved. */
export async function acrossClockChanges(
  workspace: Workspace,
  timing: Timing,
): Promise<{ rows?: Sql; effects?: ClockEffects }> {
  const { stored, delivered, found } = timing;
  const { timezone, timeType } = stored.definition;
  const [reorders, folds] = [hasWallClockTimes(delivered), timeType === 'timestamp'];
  if (!found.keys || !found.firstTime || !found.lastTime || !(reorders || folds)) return {};
  const micros = (time: Instant, margin: bigint) => toMicros(later(time, margin));
  const changes = clockChangesBetween(micros(found.firstTime, -2n * DAY), micros(found.lastTime, DAY), timezone);
  if (!changes.length) return {};

  const near = nearChanges(workspace, timing, changes);
  const placed = reorders ? inSequence(near) : step('unmoved', sql`select *, stated_at as new_instant from ${near}`);
  const ofStretch = sql`over (partition by hash_key, changed_at)`;
  const judged = workspace.stage(
    'across_clock_change',
    sql`select *, count(*) ${ofStretch} > 1 as has_neighbour,
      min(new_instant) ${ofStretch} < changed_at and max(new_instant) ${ofStretch} >= changed_at as spans_change
    from ${placed}`,
  );
  const measures = {
    moved: countIf(sql`new_instant <> stated_at`),
    unordered: countIf(sql`is_doubtful and source_sequence is null and has_neighbour`),
    folded: folds ? countIf(sql`is_incoming and goes_back and spans_change`) : sql`0`,
  };
  const row = await oneRow(
    workspace,
    labelled('count clock changes', sql`select ${measuring(measures)} from ${judged}`),
  );
  const effects = countsIn(row, measures);
  return { effects, rows: effects.moved ? retimed(timing, judged) : undefined };
}
