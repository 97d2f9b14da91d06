import type { Command } from 'commander';
import { addEventFlags, EVENTS, type EventFlags, eventOptions } from '../flags/events.ts';
import { addInputFlags } from '../flags/input.ts';
import { addReadFlags } from '../flags/read.ts';
import { filled } from '../flags/values.ts';
import { read } from '../read.ts';

interface JoinFlags extends EventFlags {
  time?: string;
  effective?: string;
}

export function join(program: Command): void {
  const command = program
    .command('join')
    .summary('add to each event the values that were valid at its time')
    .description(
      'Adds to each event the values that were valid at its time (an as-of join). The result has exactly one row for each event.',
    )
    .argument('<events>', EVENTS)
    .argument('<table...>', 'the histories to take values from')
    .option('--time <column>', "the column that holds an event's time", filled);
  addEventFlags(command).option(
    '--effective <column>',
    "the events' date column, to choose among effective periods",
    filled,
  );

  addInputFlags(addReadFlags(command)).action((events: string, tables: string[], flags: JoinFlags) => {
    const options = { ...eventOptions(flags), time: flags.time, effective: flags.effective };
    return read(flags, (store) => store.join(events, tables, options));
  });
}
