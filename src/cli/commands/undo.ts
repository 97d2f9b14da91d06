import { type Command, Option } from 'commander';
import { counted } from '../../model/words.ts';
import { withStore } from '../connect.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { wholeNumber } from '../flags/values.ts';
import { changeLines, printResult } from '../output/results.ts';

interface UndoFlags extends GlobalFlags {
  load?: number;
  to?: number;
  dryRun?: boolean;
  force?: boolean;
  note?: string;
}

export function undo(program: Command): void {
  program
    .command('undo')
    .summary('take back a load')
    .description(
      'Takes back the latest load or amendment that stands, or any one by its number. The history is then as if it had not happened, and --known-at still shows what was believed in between.',
    )
    .argument('<table>')
    .addOption(new Option('--load <number>', 'take back this one, however old').argParser(wholeNumber).conflicts('to'))
    .option('--to <load>', 'take back every load after this one; 0 takes back all', wholeNumber)
    .option('--dry-run', 'show which versions would change, and write nothing')
    .option('--force', 'pass the guard on loads that version 0.1 stored')
    .option('--note <text>', 'why, for the log')
    .action((table: string, flags: UndoFlags) =>
      withStore(flags, {}, async ({ store }) => {
        const { load, to, dryRun, force, note } = flags;
        const { loads, changes } = await store.table(table).undo({ load, to, dryRun, force, note });
        const done = `${dryRun ? 'would undo' : 'undid'} ${counted(loads.length, 'load')}`;
        await printResult(flags, {
          heading: `${table}: ${loads.length ? done : `no load stands after load ${to}`}`,
          details: [
            ...loads.map(({ loadId, source }) => `load ${loadId}, ${source}`),
            ...(changes ? changeLines(changes) : []),
          ],
          columns: ['table', 'load_id', 'source'],
          records: loads.map((each) => ({ table, ...each, ...(changes && { changes }) })),
        });
      }),
    );
}
