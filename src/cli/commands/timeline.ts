import type { Command } from 'commander';
import { addReadFlags, known, type ReadFlags } from '../flags/read.ts';
import { repeated } from '../flags/values.ts';
import { read } from '../read.ts';

interface TimelineFlags extends ReadFlags {
  on?: string[];
}

export function timeline(program: Command): void {
  const command = program
    .command('timeline')
    .summary('merge several histories into one')
    .description('Merges several histories into one. A new row starts whenever any of them changes.')
    .argument('<table>', 'the main table; the result covers the periods in which its rows exist')
    .argument('<other...>', 'tables with the same key, or tables that it references')
    .option('--on <column=key>', "the first table's column that holds another's key; may be repeated", repeated);

  addReadFlags(command).action((table: string, others: string[], flags: TimelineFlags) =>
    read(flags, (store) => store.timeline([table, ...others], { on: flags.on, ...known(flags) })),
  );
}
