import { type Command, Option } from 'commander';
import { addTableReadFlags, keyOption, type TableReadFlags, tableReadOptions } from '../flags/read.ts';
import { read } from '../read.ts';

interface HistoryFlags extends TableReadFlags {
  key?: string[];
  beliefs?: boolean;
  statements?: boolean;
}

export function history(program: Command): void {
  const command = program
    .command('history')
    .summary('list the versions, by key and time')
    .description("Lists a table's versions, by key and time. With --key, a terminal marks the values that changed.")
    .argument('<table>')
    .addOption(keyOption())
    .option('--beliefs', 'every version ever believed, with known_from, known_to and its load')
    .addOption(new Option('--statements', 'every statement, even one that held for no time').conflicts('beliefs'));

  addTableReadFlags(command).action((table: string, flags: HistoryFlags) => {
    const { key, beliefs, statements } = flags;
    const options = { key, beliefs, statements, ...tableReadOptions(flags) };
    return read(flags, (store) => store.table(table).history(options), { marksChanges: key && !beliefs });
  });
}
