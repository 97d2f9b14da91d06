import { RirekiError } from './errors.ts';
import { formatTime, type Instant, instantOf } from './time.ts';
import { grouped } from './words.ts';

export const PERIODS = ['day', 'week', 'month', 'quarter', 'year'] as const;
export type CalendarPeriod = (typeof PERIODS)[number];

const MAX_PERIODS = 10_000;
const MONTHS_IN = { month: 1, quarter: 3, year: 12 };

/** The first day of the period after the one that holds `day`. Weeks start on Monday. */
function startOfNext(day: Date, period: CalendarPeriod): Date {
  const next = new Date(day);
  if (period === 'day') next.setUTCDate(day.getUTCDate() + 1);
  else if (period === 'week') next.setUTCDate(day.getUTCDate() + 7 - ((day.getUTCDay() + 6) % 7));
  else next.setUTCMonth((Math.floor(day.getUTCMonth() / MONTHS_IN[period]) + 1) * MONTHS_IN[period], 1);
  return next;
}

/**
 * The last day of each period that ends on a date from `from` to `to`, both included, on the calendar of `zone`. Each
 * is given as its midnight, and followed by the next day's.
 */
export function periodEnds(period: CalendarPeriod, from: Instant, to: Instant, zone: string): [Instant, Instant][] {
  const dayOf = (time: Instant) => new Date(`${formatTime(time, zone).slice(0, 10)}T00:00:00Z`);
  const midnight = (day: Date) => instantOf(day.toISOString().slice(0, 10));
  const lastWanted = dayOf(to);
  const ends: [Instant, Instant][] = [];
  for (let next = startOfNext(dayOf(from), period); ; next = startOfNext(next, period)) {
    const lastDay = new Date(next);
    lastDay.setUTCDate(next.getUTCDate() - 1);
    if (lastDay > lastWanted || next.getUTCFullYear() > 9999) return ends;
    if (ends.push([midnight(lastDay), midnight(next)]) > MAX_PERIODS) {
      throw new RirekiError(
        'limit',
        `--every ${period} gives more than ${grouped(MAX_PERIODS)} periods here. Bring --from and --to closer, or choose a longer period.`,
      );
    }
  }
}
