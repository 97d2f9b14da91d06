/** Plans `rate`. */
import { keyOf } from '../../../model/definition.ts';
import { RirekiError } from '../../../model/errors.ts';
import { listOf } from '../../../model/settings.ts';
import { isNumber } from '../../../model/types.ts';
import { within } from '../../../queries/events/lookup.ts';
import { rate, UNIT_SECONDS } from '../../../queries/events/rate.ts';
import { Pairing } from '../../../queries/pairs.ts';
import type { Report } from '../../../queries/report.ts';
import type { TableAsKnown } from '../../../queries/table-as-known.ts';
import type { Source } from '../../options.ts';
import { timeWindow } from '../clock.ts';
import type { ReadContext } from '../context.ts';
import { derivedOnce } from '../known-at.ts';
import type { RateOptions } from '../options.ts';
import { keyColumns, keyPairs, prefersAsOfJoin, timeColumn } from './columns.ts';
import { headerOf, type NeededColumn, openEvents } from './input.ts';

export async function planRate(
  context: ReadContext,
  source: Source,
  known: TableAsKnown,
  options: RateOptions,
): Promise<Report> {
  const { definition } = known;
  const { per = 'hour', extendFirst } = options;
  if (!Object.hasOwn(UNIT_SECONDS, per)) throw new RirekiError('usage', `--per ${per}: choose minute, hour or day.`);
  if (options.time === undefined) throw new RirekiError('usage', "Name the events' time column with --time.");
  const zone = definition.timezone;
  const [window, pairing] = [timeWindow(options, zone), new Pairing(options.on)];

  const opened = await openEvents(context, source, { options, expectedHeaders: [options.time], zone });
  const time = timeColumn(opened, options.time, '--time');
  const keys = keyColumns(opened, definition, keyOf(definition), pairing);
  pairing.refuseUnused(keyOf(definition));
  const sums = listOf(options.sum).map(
    (name): NeededColumn => ({ header: headerOf(opened, [name], 'Name one of them with --sum.'), role: 'value' }),
  );
  const events = await opened.select([time, ...keys, ...sums], false);
  const measures = sums.map((sum) => ({ ...events.columnFor(sum), name: opened.headers[sum.header] ?? '' }));
  const other = measures.find(({ type }) => type !== 'unknown' && !isNumber(type));
  if (other) {
    throw new RirekiError(
      'bad_value',
      `${opened.name}: ${other.name} is ${other.type}. Give --sum a column of numbers.`,
    );
  }

  const lookup = { ...known, on: keyPairs(events, keys), time: events.columnFor(time), zone, extendFirst };
  const rows = within(events.rows, lookup.time, window, zone);
  const usesAsOfJoin = !events.isOnlyForPrinting && (await prefersAsOfJoin(context, rows, lookup));
  return rate(rows, { lookup: derivedOnce(context, { ...lookup, usesAsOfJoin }), window, per, measures });
}
