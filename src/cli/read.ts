import { counted } from '../model/words.ts';
import type { Batch } from '../store/read/output/batch.ts';
import type { Rows } from '../store/read/rows.ts';
import type { Store } from '../store/store.ts';
import { withStore } from './connect.ts';
import type { ReadFlags } from './flags/read.ts';
import { withBars } from './output/bars.ts';
import { showActivity } from './output/progress.ts';
import { notify, printAll, printData } from './output/streams.ts';

/** What a command adds to its result in the `table` format. */
interface Ornaments {
  marksChanges?: boolean;
  drawsBars?: boolean;
  /** Text to print below the table, made from all of its rows. */
  footer?(rows: Batch): AsyncIterable<string>;
}

/** For a result that is in memory anyway. An empty one gives the footer alone. */
async function printWithFooter(batches: AsyncIterable<Batch>, footer: Required<Ornaments>['footer']): Promise<void> {
  const whole: Batch = { columns: [], rows: [] };
  for await (const { columns, rows } of batches) Object.assign(whole, { columns, rows: whole.rows.concat(rows) });
  async function* again() {
    yield whole;
  }
  if (whole.rows.length) await printTable(again(), {});
  await printAll(footer(whole));
}

async function printTable(batches: AsyncIterable<Batch>, { marksChanges, drawsBars }: Ornaments): Promise<void> {
  const { tableText } = await import('./output/table.ts');
  if (!process.stdout.isTTY) return printAll(tableText(batches));
  const room = process.stdout.columns || Number.POSITIVE_INFINITY;
  return printAll(tableText(drawsBars ? withBars(batches) : batches, { room, marksChanges }));
}

/** Sends rows where the flags say: to stdout, a file or a table. */
export async function deliver(rows: Rows, flags: ReadFlags, ornaments: Ornaments = {}): Promise<void> {
  const format = flags.format === 'table' ? undefined : flags.format;
  if (!flags.quiet) showActivity('querying');
  if (flags.sql) {
    await printData([`${await rows.sql()}\n`]);
  } else if (flags.into) {
    notify(flags, `Wrote ${counted(await rows.into(flags.into), 'row')} to the table ${flags.into}.`);
  } else if (flags.output) {
    notify(flags, `Wrote ${counted(await rows.toFile(flags.output, { format }), 'row')} to ${flags.output}.`);
  } else if (format) {
    await printData(rows.encode(format));
  } else if (ornaments.footer) {
    await printWithFooter(rows.batches(), ornaments.footer);
  } else {
    await printTable(rows.batches(), ornaments);
  }
}

/** Runs a command that only reads: opens the store, runs the query, and delivers its rows. */
export function read(flags: ReadFlags, query: (store: Store) => Rows, ornaments?: Ornaments): Promise<void> {
  return withStore(flags, { readOnly: !flags.into }, ({ store }) => deliver(query(store), flags, ornaments));
}
