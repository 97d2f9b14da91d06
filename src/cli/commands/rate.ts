import { type Command, Option } from 'commander';
import { addEventFlags, EVENTS, type EventFlags, eventOptions } from '../flags/events.ts';
import { addInputFlags } from '../flags/input.ts';
import { addTableReadFlags, type TableReadFlags } from '../flags/read.ts';
import { filled, list } from '../flags/values.ts';
import { read } from '../read.ts';

const UNITS = ['minute', 'hour', 'day'] as const;

interface RateFlags extends EventFlags, TableReadFlags {
  time: string;
  per: (typeof UNITS)[number];
  sum?: string[];
}

export function rate(program: Command): void {
  const command = program
    .command('rate')
    .summary("count each version's events, and their rate")
    .description(
      'Counts the events during each version, and divides by how long the version lasted. Only the time between --from and --to counts; they default to the span of the events.',
    )
    .argument('<events>', EVENTS)
    .argument('<table>')
    .requiredOption('--time <column>', "the column that holds an event's time", filled);
  addEventFlags(command)
    .addOption(new Option('--per <unit>', 'the unit of the rate').choices(UNITS).default('hour'))
    .option('--sum <columns>', 'also add up these columns of the events, with their rates', list);

  addInputFlags(addTableReadFlags(command)).action((events: string, table: string, flags: RateFlags) => {
    const options = { ...eventOptions(flags), time: flags.time, per: flags.per, sum: flags.sum, where: flags.where };
    return read(flags, (store) => store.table(table).rate(events, options), { drawsBars: true });
  });
}
