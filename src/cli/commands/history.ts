import { type Command, Option } from 'commander';
import { addKeyFlags, type KeyParts } from '../flags/key.ts';
import { addTableReadFlags, type TableReadFlags, tableReadOptions } from '../flags/read.ts';
import { read } from '../read.ts';

interface HistoryFlags extends TableReadFlags {
  key?: KeyParts;
  beliefs?: boolean;
  statements?: boolean;
}

export function history(program: Command): void {
  const command = program
    .command('history')
    .summary('list the versions, by key and time')
    .description(
      "Lists a table's versions, by key and time. With --key, on a terminal, the values that changed are marked.",
    )
    .argument('<table>');
  addKeyFlags(command)
    .option(
      '--beliefs',
      'also list versions that were later corrected or undone, with known_from, known_to and the load',
    )
    .addOption(
      new Option(
        '--statements',
        'list what each load said about a key, even if it was replaced at the same instant',
      ).conflicts('beliefs'),
    );

  addTableReadFlags(command).action((table: string, flags: HistoryFlags) => {
    const { key, beliefs, statements } = flags;
    const options = { key, beliefs, statements, ...tableReadOptions(flags) };
    return read(flags, (store) => store.table(table).history(options), { marksChanges: key && !beliefs });
  });
}
