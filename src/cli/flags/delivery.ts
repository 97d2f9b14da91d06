import { type Command, Option } from 'commander';
import { DELIVERY_KINDS } from '../../model/choices.ts';
import type { DeliveryKind } from '../../model/settings.ts';
import type { LoadOptions } from '../../store/options.ts';
import type { GlobalFlags } from './global.ts';

/** What `load` and `run` share. */
export interface DeliveryFlags extends GlobalFlags, Partial<Record<DeliveryKind, boolean>> {
  dryRun?: boolean;
  force?: boolean;
  reload?: boolean;
  note?: string;
}

const MEANINGS: Record<DeliveryKind, string> = {
  extract: 'the input is the whole table at one time, so a key that it lacks is removed',
  partial: 'the input is some of the rows at one time, so no key is removed',
  changes: 'the input is changes, each with its own time',
};

export function addDeliveryFlags(command: Command): Command {
  for (const kind of DELIVERY_KINDS) {
    command.addOption(
      new Option(`--${kind}`, MEANINGS[kind]).conflicts(DELIVERY_KINDS.filter((other) => other !== kind)),
    );
  }
  return command
    .option('--dry-run', 'show the summary and a sample of the changes, and write nothing')
    .option('--force', 'load even if a guard objects, such as the limit on removed keys')
    .option('--reload', 'read a file that was loaded before, or a table that seems unmodified')
    .option('--note <text>', 'a note for the load log');
}

export function deliveryOptions(flags: DeliveryFlags): LoadOptions {
  const { dryRun, force, reload, note } = flags;
  return { delivery: DELIVERY_KINDS.find((kind) => flags[kind]), dryRun, force, reload, note };
}
