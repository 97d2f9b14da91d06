/** Turns an `expect` setting into answers about time. Every time here is in milliseconds since 1970. */
import { Cron } from 'croner';
import { RirekiError } from '../../model/errors.ts';
import type { ExpectSettings } from '../../model/settings.ts';
import { instantOf, isDuration, parseDuration } from '../../model/time.ts';
import type { Cell } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import { fromWallClock, offsetAt } from '../../model/zones.ts';

const DAY = 86_400_000;
/** An extract may be dated this long before its cron time, because the source's clock may be behind the scheduler's. */
const CLOCK_SKEW = 5000;
/** How many cron times are looked at to find the shortest interval between two. */
const SAMPLED_TIMES = 100;

/** Reads a time from a query's result. Null becomes NaN, so that every comparison with it is false. */
export function millisecondsOf(cell: Cell | undefined): number {
  return cell ? Date.parse(`${instantOf(cell).slice(0, 23).replace(' ', 'T')}Z`) : Number.NaN;
}

export interface Schedule {
  /** Returns the time of the next extract that is expected after the one with this as-of. */
  nextDue(asOf: number): number;
  /** Returns the time at which a table becomes stale if its newest extract has this as-of. */
  staleAfter(asOf: number): number;
  /** Returns the time of the first expected extract that is missing between two consecutive as-ofs, if any is. */
  firstMissing(before: number, after: number): number | undefined;
  /** Whether `other` belongs to a later delivery than `asOf`. The parts of one delivery may have slightly different as-ofs. */
  isLaterDelivery(asOf: number, other: number): boolean;
  /** Consecutive as-ofs that are no further apart than this cannot have a gap between them. */
  shortestInterval: number;
}

/**
 * Runs start a little early or late, and a day may have 25 hours, so an extract may be half an interval late, or as late
 * as `grace` allows. Two whole intervals without one are always a gap: a long grace is for files that arrive long after
 * their as-of, and must not hide one that never came.
 */
function intervalSchedule(every: number, grace: number): Schedule {
  const longest = Math.min(every + Math.max(grace, every / 2), 2 * every - 1);
  return {
    nextDue: (asOf) => asOf + every,
    staleAfter: (asOf) => asOf + every + grace,
    isLaterDelivery: (asOf, other) => other - asOf > every / 2,
    firstMissing: (before, after) => (after - before > longest ? before + every : undefined),
    shortestInterval: longest,
  };
}

function remembering(answer: (time: number) => number): (time: number) => number {
  const answers = new Map<number, number>();
  return (time) => {
    const known = answers.get(time) ?? answer(time);
    answers.set(time, known);
    return known;
  };
}

/** An extract counts for the last cron time at or before its as-of. Times are compared as the zone's clocks show them. */
function cronSchedule(expression: string, grace: number, zone: string): Schedule {
  const cron = new Cron(expression, { utcOffset: 0 });
  const next = remembering((time) => cron.nextRun(new Date(time))?.getTime() ?? Number.POSITIVE_INFINITY);
  const toWallClock = remembering((time) => time + Number(offsetAt(BigInt(time) * 1000n, zone) / 1000n));
  const toInstant = (time: number) => Number(fromWallClock(BigInt(time) * 1000n, zone) / 1000n);

  /** A file that is named by its date has midnight as its as-of. It stands for that day's first cron time. */
  function placed(asOf: number): number {
    const time = toWallClock(asOf);
    const firstOfDay = time % DAY === 0 ? next(time - 1000) : Number.POSITIVE_INFINITY;
    return firstOfDay < time + DAY ? firstOfDay : Math.floor((time + CLOCK_SKEW) / 1000) * 1000;
  }

  const times = cron.nextRuns(SAMPLED_TIMES).map((time) => time.getTime());
  if (times.length < SAMPLED_TIMES) throw new Error('it does not repeat');
  const nextDue = (asOf: number) => toInstant(next(placed(asOf)));
  return {
    nextDue,
    staleAfter: (asOf) => nextDue(asOf) + grace,
    isLaterDelivery: (asOf, other) => placed(other) >= next(placed(asOf)),
    firstMissing(before, after) {
      const expected = next(placed(before));
      return next(expected) <= placed(after) ? toInstant(expected) : undefined;
    },
    // It is halved because the sample may lack the shortest interval, and because a change of the clocks shortens one.
    shortestInterval: Math.min(...times.slice(1).map((time, at) => time - Number(times[at]))) / 2,
  };
}

/** Returns no schedule if nothing is expected. */
export function scheduleOf(table: string, expect: ExpectSettings | undefined, zone: string): Schedule | undefined {
  if (!expect || expect.every === 'never') return undefined;
  const grace = parseDuration(expect.grace ?? 0, 'expect.grace');
  if (isDuration(expect.every)) return intervalSchedule(parseDuration(expect.every, 'expect.every'), grace);
  try {
    return cronSchedule(expect.every, grace, zone);
  } catch (cause) {
    throw new RirekiError(
      'config',
      `${table}: expect.every is ${quoted(expect.every)}, which is no cron expression that repeats. Write the minute, hour, day, month and weekday, as in "0 6 * * 1-5".`,
      { cause },
    );
  }
}
