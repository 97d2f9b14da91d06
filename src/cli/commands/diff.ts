import type { Command } from 'commander';
import { addTableReadFlags, type TableReadFlags, tableReadOptions, valuesOption } from '../flags/read.ts';
import { read } from '../read.ts';

interface DiffFlags extends TableReadFlags {
  from: string;
  to?: string;
  values?: boolean;
}

export function diff(program: Command): void {
  const command = program
    .command('diff')
    .summary('compare the table at two times')
    .description(
      'Lists what was added, changed and removed between two times. Each row has the key, the kind of change, the column, and its old and new values.',
    )
    .argument('<table>')
    .requiredOption('--from <time>', 'the earlier time')
    .option('--to <time>', 'the later time (default: the current rows)')
    .addOption(valuesOption());

  addTableReadFlags(command).action((table: string, flags: DiffFlags) =>
    read(flags, (store) =>
      store.table(table).diff({ from: flags.from, to: flags.to, values: flags.values, ...tableReadOptions(flags) }),
    ),
  );
}
