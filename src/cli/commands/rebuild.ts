import { type Command, Option } from 'commander';
import { TIME_TYPES } from '../../model/choices.ts';
import { counted } from '../../model/words.ts';
import { withStore } from '../connect.ts';
import { type DefinitionFlags, tableSettings } from '../flags/definition.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { list } from '../flags/values.ts';
import { printResult } from '../output/results.ts';

interface RebuildFlags extends GlobalFlags, DefinitionFlags {
  force?: boolean;
  note?: string;
}

export function rebuild(program: Command): void {
  program
    .command('rebuild')
    .summary('recompute the history from the vault')
    .description(
      "Recomputes a table's history from its vault, and applies changed settings to the past too. Load numbers and load times are kept, so --known-at still works.",
    )
    .argument('<table>')
    .option('--track <columns>', 'the columns whose history is kept', list)
    .addOption(new Option('--ignore <columns>', 'columns to leave out').argParser<string[]>(list).conflicts('track'))
    .addOption(new Option('--time-type <type>', 'the type of valid_from and valid_to').choices(TIME_TYPES))
    .option('--force', "rebuild even if a column's past values, or the PSA, would be lost")
    .option('--note <text>', 'a note for the load log')
    .action((table: string, flags: RebuildFlags) =>
      withStore(flags, {}, async ({ store }) => {
        const { force, note } = flags;
        const summary = await store.table(table).rebuild({ settings: tableSettings(flags), force, note });
        await printResult(flags, {
          heading: `${table}: rebuilt, ${counted(summary.versions, 'version')}`,
          details: summary.lostColumns.length ? [`no longer kept: ${summary.lostColumns.join(', ')}`] : [],
          columns: ['table', 'versions', 'lost_columns'],
          records: [summary],
        });
      }),
    );
}
