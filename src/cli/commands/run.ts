import { setTimeout } from 'node:timers/promises';
import { type Command, InvalidArgumentError } from 'commander';
import { RirekiError } from '../../model/errors.ts';
import { parseDuration } from '../../model/time.ts';
import { type Connected, withStore } from '../connect.ts';
import { reportFailure } from '../failure.ts';
import { addDeliveryFlags, type DeliveryFlags, deliveryOptions } from '../flags/delivery.ts';
import { duration } from '../flags/values.ts';
import { reportOutcomes } from '../output/outcomes.ts';
import { notify } from '../output/streams.ts';

interface RunFlags extends DeliveryFlags {
  every?: number;
}

/** Node's timers overflow at a little under 25 days. */
const LONGEST_INTERVAL = 24 * 86_400_000;

function interval(text: string): number {
  const milliseconds = parseDuration(duration(text), '--every');
  if (milliseconds > 0 && milliseconds <= LONGEST_INTERVAL) return milliseconds;
  throw new InvalidArgumentError('It must be more than 0s, and at most 24d.');
}

/** Starts rounds at fixed intervals from the first. A round that fails is reported, and the next one tries again. */
async function repeat(round: () => Promise<void>, every: number, { session, stop }: Connected): Promise<void> {
  const start = performance.now();
  while (!stop.aborted) {
    await round().catch((error: unknown) => {
      if (error instanceof RirekiError && ['usage', 'config', 'not_found'].includes(error.code)) throw error;
      if (!stop.aborted) reportFailure(error);
    });
    await session.release();
    const untilNext = every - ((performance.now() - start) % every);
    await setTimeout(untilNext, undefined, { signal: stop }).catch(() => undefined);
  }
  process.exitCode = 0;
}

export function run(program: Command): void {
  const command = program
    .command('run')
    .summary('load every table that has a source')
    .description('Loads every table of the config that has a source, then refreshes the PIT tables.')
    .argument('[table...]', 'only these tables')
    .option('--every <duration>', 'repeat until stopped, such as every 5m', interval);

  addDeliveryFlags(command).action((tables: string[], flags: RunFlags) => {
    // Each round finds the same old files, so a notice is printed only if the previous round did not give it.
    let [earlier, told] = [new Set<string>(), new Set<string>()];
    function onNotice(message: string): void {
      if (!earlier.has(message)) notify(flags, message);
      told.add(message);
    }
    return withStore(flags, { onNotice }, (connected) => {
      function round(): Promise<void> {
        [earlier, told] = [told, new Set()];
        return reportOutcomes(connected.store.run(tables, deliveryOptions(flags)), flags, onNotice);
      }
      return flags.every ? repeat(round, flags.every, connected) : round();
    });
  });
}
