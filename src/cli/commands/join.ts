import { type Command, Option } from 'commander';
import { addEventFlags, EVENTS, type EventFlags, eventOptions } from '../flags/events.ts';
import { addInputFlags } from '../flags/input.ts';
import { addReadFlags } from '../flags/read.ts';
import { duration, filled } from '../flags/values.ts';
import { read } from '../read.ts';

interface JoinFlags extends EventFlags {
  time?: string;
  effective?: string;
  asKnown?: boolean;
  asStated?: boolean;
  maxAge?: string;
  withTimes?: boolean;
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
  addEventFlags(command)
    .option('--effective <column>', "the events' date column, to choose among effective periods", filled)
    .option('--as-known', "use only what had been loaded by each event's time")
    .addOption(
      new Option(
        '--as-stated',
        "use the last statement at or before each event's time; for backfilled history",
      ).conflicts('asKnown'),
    )
    .option(
      '--max-age <duration>',
      'give nulls if nothing was stated about the key within this time before the event',
      duration,
    )
    .option('--with-times', "add each version's valid_from");

  addInputFlags(addReadFlags(command)).action((events: string, tables: string[], flags: JoinFlags) => {
    const { time, effective, asKnown, asStated, maxAge, withTimes } = flags;
    const options = { ...eventOptions(flags), time, effective, asKnown, asStated, maxAge, withTimes };
    return read(flags, (store) => store.join(events, tables, options));
  });
}
