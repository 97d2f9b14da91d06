import type { Command } from 'commander';
import {
  addSinceFlags,
  addTableReadFlags,
  type SinceFlags,
  type TableReadFlags,
  tableReadOptions,
  valuesOption,
} from '../flags/read.ts';
import { read } from '../read.ts';

interface RestatedFlags extends TableReadFlags, SinceFlags {
  values?: boolean;
}

export function restated(program: Command): void {
  const command = program
    .command('restated')
    .summary('list what later loads changed about the past')
    .description(
      'Lists what later loads changed about times that earlier loads had already covered. This explains why a past report gives different figures today.',
    )
    .argument('<table>');
  addSinceFlags(command, 'compare with what was known just after').addOption(valuesOption());

  addTableReadFlags(command).action((table: string, flags: RestatedFlags) => {
    const { since, sinceLoad, values } = flags;
    if (since === undefined && sinceLoad === undefined)
      command.error('error: give --since <time> or --since-load <number>');
    return read(flags, (store) =>
      store.table(table).restated({ since, sinceLoad, values, ...tableReadOptions(flags) }),
    );
  });
}
