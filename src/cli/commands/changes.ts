import type { Command } from 'commander';
import { addKeyFlags, type KeyParts } from '../flags/key.ts';
import {
  addSinceFlags,
  addTableReadFlags,
  type SinceFlags,
  type TableReadFlags,
  tableReadOptions,
} from '../flags/read.ts';
import { filled } from '../flags/values.ts';
import { read } from '../read.ts';

interface ChangesFlags extends TableReadFlags, SinceFlags {
  key?: KeyParts;
  from?: string;
  to?: string;
}

export function changes(program: Command): void {
  const command = program
    .command('changes')
    .summary('list every change, in order of time')
    .description(
      'Lists every start, change and end of a version, by time and then key, with its values and those that they replaced.',
    )
    .argument('<table>')
    .option('--from <time>', 'only changes at or after this time', filled)
    .option('--to <time>', 'only changes before this time', filled);
  addKeyFlags(command);
  addSinceFlags(command, 'only the rows that have entered or left the list since');

  addTableReadFlags(command).action((table: string, flags: ChangesFlags) => {
    const { key, from, to, since, sinceLoad } = flags;
    return read(flags, (store) =>
      store.table(table).changes({ key, from, to, since, sinceLoad, ...tableReadOptions(flags) }),
    );
  });
}
