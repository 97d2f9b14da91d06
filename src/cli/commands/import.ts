import { type Command, Option } from 'commander';
import { IMPORT_ORIGINS } from '../../model/choices.ts';
import type { ImportSummary } from '../../model/results/operations.ts';
import { counted } from '../../model/words.ts';
import type { ImportOptions } from '../../store/options.ts';
import { withStore } from '../connect.ts';
import { addDefinitionFlags, type DefinitionFlags, tableSettings } from '../flags/definition.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { addInputFlags } from '../flags/input.ts';
import { duration, filled } from '../flags/values.ts';
import { printResult } from '../output/results.ts';

type ImportFlags = GlobalFlags & DefinitionFlags & Omit<ImportOptions, 'settings'>;

function inWords({ table, source, status, loadId, rows, new: keys, merged, empty, repaired }: ImportSummary) {
  if (status === 'skipped') return { heading: `${table}: nothing imported` };
  const details = [
    `${counted(rows, 'row')} read, ${counted(keys, 'new key')}`,
    `${counted(merged, 'row')} merged with an equal neighbour`,
    empty > 0 && `${counted(empty, 'row')} held for no time`,
    repaired > 0 && `${counted(repaired, 'key')} repaired`,
    status === 'dry-run' && 'Nothing was written.',
  ];
  return {
    heading: `${table}: ${status === 'dry-run' ? 'dry run' : `load ${loadId}`}, import of ${source}`,
    details: details.filter((line) => line !== false),
  };
}

export function importCommand(program: Command): void {
  const command = program
    .command('import')
    .summary('import a dbt snapshot or another SCD2 table')
    .description(
      'Imports an existing SCD2 table as one load. The history then shows the same values as that table at every instant, and later loads continue from it. A row whose end is null, or in 2099 or later (for MariaDB, 2038), counts as current.',
    )
    .argument('<table>', 'the name of the history')
    .argument('<input>', 'a file, - for stdin, table:NAME or query:SQL')
    .addOption(
      new Option('--from <tool>', 'the tool that wrote it (default: detected from its columns)').choices(
        IMPORT_ORIGINS,
      ),
    )
    .option(
      '--valid-from <column>',
      "the column with a version's start (default: the tool's column, else valid_from)",
      filled,
    )
    .option(
      '--valid-to <column>',
      "the column with its end, exclusive (default: the tool's column, else valid_to)",
      filled,
    )
    .option(
      '--close-gaps <duration>',
      'for inclusive ends: extend a version over a gap this short, such as 1s or 1d',
      duration,
    )
    .option('--repair', 'resolve intervals that overlap or run backward, instead of refusing them')
    .option('--dry-run', 'show the summary, and write nothing')
    .option('--force', 'import even if a safety check objects')
    .option('--reload', 'import a file even if it was imported before')
    .option('--note <text>', 'a note for the load log');

  addInputFlags(addDefinitionFlags(command)).action((table: string, input: string, flags: ImportFlags) =>
    withStore(flags, {}, async ({ store }) => {
      const summary = await store.table(table).import(input, { ...flags, settings: tableSettings(flags) });
      await printResult(flags, {
        ...inWords(summary),
        columns: ['table', 'source', 'status', 'load_id', 'load_time', 'rows', 'new', 'merged', 'empty', 'repaired'],
        records: [summary],
      });
    }),
  );
}
