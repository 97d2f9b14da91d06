import { type Command, InvalidArgumentError, Option } from 'commander';
import { RirekiError } from '../../model/errors.ts';
import { counted, grouped } from '../../model/words.ts';
import type { FollowedLoad } from '../../store/stream/follow.ts';
import { type Connected, withStore } from '../connect.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { duration, wholeNumber } from '../flags/values.ts';
import { escaped } from '../output/escape.ts';
import { recordOf, reportOutcomes } from '../output/outcomes.ts';
import { endProgress } from '../output/progress.ts';
import { notify, print, printData } from '../output/streams.ts';

interface FollowFlags extends GlobalFlags {
  once?: boolean;
  every?: string;
  batchSize?: number;
  drop?: boolean;
}

function batchSize(text: string): number {
  if (wholeNumber(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be 1 or more.');
}

function lineFor(load: FollowedLoad): string {
  const { lagSeconds, backlog } = load;
  const keys = (['new', 'changed', 'removed'] as const).map((kind) => `${grouped(load[kind])} ${kind}`);
  const facts = [
    `${counted(load.rows, 'row')}${load.delivery === 'extract' ? ` as of ${load.asOf}` : ''}`,
    `keys: ${keys.join(', ')}`,
    `lag ${lagSeconds.toFixed(1)} s${backlog.count ? `, ${counted(backlog.count, backlog.unit)} behind` : ''}`,
  ];
  return `${escaped(load.table)}: load ${load.loadId}, ${facts.join('; ')}\n`;
}

async function keepLoading(tables: string[], flags: FollowFlags, { store, stop }: Connected): Promise<void> {
  const { once, every, format = 'table' } = flags;
  const loads = store.follow(tables, { once, every, batchSize: flags.batchSize, signal: stop });
  if (format === 'json' || format === 'csv') {
    if (once) return reportOutcomes(loads, flags);
    throw new RirekiError(
      'usage',
      `follow never ends, so it cannot print ${format}. Use --format jsonl, or add --once.`,
    );
  }
  for await (const load of loads) {
    endProgress();
    if (format === 'jsonl') await printData([`${JSON.stringify(recordOf(load))}\n`]);
    else if (!flags.quiet) await print(lineFor(load));
  }
}

async function drop(tables: string[], flags: FollowFlags, { store }: Connected): Promise<void> {
  if (!tables.length)
    throw new RirekiError('usage', 'Name the tables that are no longer to be followed: follow TABLE --drop.');
  for (const table of tables) {
    const removed = await store.unfollow(table);
    const outcome = removed.length ? `removed the ${removed.join(' and the ')}` : 'its source holds nothing to remove';
    notify(flags, `${table}: ${outcome}. The history is kept.`);
  }
}

export function follow(program: Command): void {
  program
    .command('follow')
    .summary('keep loading from a stream')
    .description(
      "Keeps loading changes from PostgreSQL's log, MySQL's binlog or Kafka, as the config's sources say, until it is stopped. It resumes where it left off, even after a crash.",
    )
    .argument('[table...]', 'only these tables')
    .option('--once', 'load what is waiting, then stop')
    .option(
      '--every <duration>',
      'the least time between loads, unless a batch is full (default: 1s; 5m on BigQuery and Trino)',
      duration,
    )
    .option('--batch-size <count>', 'how many messages fill a batch (default: 100000)', batchSize)
    .addOption(
      new Option('--drop', "stop the source keeping these tables' changes; a slot goes with its last table").conflicts([
        'once',
        'every',
        'batchSize',
      ]),
    )
    .action((tables: string[], flags: FollowFlags) =>
      withStore(flags, { stopsItself: true }, (connected) =>
        (flags.drop ? drop : keepLoading)(tables, flags, connected),
      ),
    );
}
