/** The time zone in which a read interprets its arguments and shows its results. */
import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { type Instant, parseTime } from '../../model/time.ts';
import type { Clock } from '../../queries/log.ts';
import type { Time } from '../options.ts';
import type { ReadContext } from './context.ts';

export function optionalTime(time: Time | undefined, zone: string, flag: string): Instant | undefined {
  return time === undefined ? undefined : parseTime(time, zone, flag);
}

/** The times `from <= t < to`. Either bound may be left out. */
export function timeWindow(options: { from?: Time; to?: Time }, zone: string): { from?: Instant; to?: Instant } {
  const [from, to] = [optionalTime(options.from, zone, '--from'), optionalTime(options.to, zone, '--to')];
  if (!from || !to || from < to) return { from, to };
  throw new RirekiError('usage', '--to must be after --from. The time --from is included, and the time --to is not.');
}

/** The zone that these tables share, or the store's zone if they differ. */
export function zoneOf({ session }: Pick<ReadContext, 'session'>, tables: Definition[]): string {
  const [zone, ...others] = new Set(tables.map(({ timezone }) => timezone));
  return zone && !others.length ? zone : session.timezone;
}

/** Times that concern several tables are zone-less only if all of the tables' times are, in one zone. */
export function clockOf(context: Pick<ReadContext, 'session'>, tables: Definition[]): Clock {
  const timezone = zoneOf(context, tables);
  const isZoneless = tables.every((table) => table.timeType === 'timestamp' && table.timezone === timezone);
  return { timezone, timeType: isZoneless ? 'timestamp' : 'timestamptz' };
}

export function clockOfStore(context: Pick<ReadContext, 'session' | 'catalog'>): Clock {
  return clockOf(context, context.catalog.tables);
}
