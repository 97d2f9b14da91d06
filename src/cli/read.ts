import { counted } from '../model/words.ts';
import type { Batch } from '../store/read/output/batch.ts';
import type { Rows } from '../store/read/rows.ts';
import type { Store } from '../store/store.ts';
import { withStore } from './connect.ts';
import type { ReadFlags } from './flags/read.ts';
import { withBars } from './output/bars.ts';
import { showActivity } from './output/progress.ts';
import { notify, printAll, printData } from './output/streams.ts';

/** What a command adds to its table on a terminal. */
interface Ornaments {
  marksChanges?: boolean;
  drawsBars?: boolean;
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
  } else {
    await printTable(rows.batches(), ornaments);
  }
}

/** The whole of a command that only reads. */
export function read(flags: ReadFlags, query: (store: Store) => Rows, ornaments?: Ornaments): Promise<void> {
  return withStore(flags, { readOnly: !flags.into }, ({ store }) => deliver(query(store), flags, ornaments));
}
