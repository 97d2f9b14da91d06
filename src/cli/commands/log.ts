import type { Command } from 'commander';
import { addTableReadFlags, type TableReadFlags, tableReadOptions } from '../flags/read.ts';
import { read } from '../read.ts';

export function log(program: Command): void {
  const command = program
    .command('log')
    .summary('list the loads')
    .description('Lists each load, amendment, undo and erasure, with what it changed and what it cost.')
    .argument('[table]', 'only this table');

  addTableReadFlags(command).action((table: string | undefined, flags: TableReadFlags) =>
    read(flags, (store) => (table === undefined ? store : store.table(table)).log(tableReadOptions(flags))),
  );
}
