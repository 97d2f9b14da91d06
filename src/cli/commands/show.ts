import { type Command, Option } from 'commander';
import { type CalendarPeriod, PERIODS } from '../../model/periods.ts';
import { addKeyFlags, type KeyParts } from '../flags/key.ts';
import { addTableReadFlags, type TableReadFlags, tableReadOptions } from '../flags/read.ts';
import { filled } from '../flags/values.ts';
import { read } from '../read.ts';

interface ShowFlags extends TableReadFlags {
  at?: string;
  effectiveOn?: string;
  key?: KeyParts;
  every?: CalendarPeriod;
  from?: string;
  to?: string;
}

export function show(program: Command): void {
  const command = program
    .command('show')
    .summary('show the table as it was')
    .description('Shows the table as it was at a time, or at the end of each period, by key.')
    .argument('<table>')
    .option('--at <time>', 'the time to show the table at (default: the current rows)', filled)
    .option('--effective-on <date>', 'only the rows in effect on that date', filled);
  addKeyFlags(command)
    .addOption(
      new Option('--every <period>', 'the table at the very end of each period').choices(PERIODS).conflicts('at'),
    )
    .option('--from <date>', 'with --every: the first date on which a period may end', filled)
    .option('--to <date>', 'with --every: the last date on which a period may end', filled);

  addTableReadFlags(command).action((table: string, flags: ShowFlags) => {
    const { at, effectiveOn, key, every, from, to } = flags;
    return read(flags, (store) =>
      store.table(table).show({ at, effectiveOn, key, every, from, to, ...tableReadOptions(flags) }),
    );
  });
}
