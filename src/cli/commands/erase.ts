import type { Command } from 'commander';
import { confirmRemoval } from '../confirm.ts';
import { withStore } from '../connect.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { addKeyFlags, type KeyParts } from '../flags/key.ts';
import { printResult, removalResult } from '../output/results.ts';

interface EraseFlags extends GlobalFlags {
  key: KeyParts;
  yes?: boolean;
  force?: boolean;
  note?: string;
}

export function erase(program: Command): void {
  const command = program
    .command('erase')
    .summary('permanently remove a key and its history')
    .description(
      'Permanently removes a key from every table that shares its hub, even for --known-at, and keeps it out of later loads. It first shows what will be removed, and asks you to confirm. The load log records the erasure, but not the key.',
    )
    .argument('<table>');
  addKeyFlags(command, 'the key', { isRequired: true })
    .option('-y, --yes', 'do not ask for confirmation')
    .option('--force', 'keep the key out of later loads even if it has never been loaded')
    .option('--note <text>', "a note for the load log, such as the request's number")
    .action((name: string, flags: EraseFlags) =>
      withStore(flags, {}, async (connected) => {
        const { key, force, note } = flags;
        const erased = (dryRun: boolean) => connected.store.table(name).erase(key, { force, note, dryRun });
        const heading = 'Erasing this key keeps it out of every later load, and removes all that is stored of it:';
        if (!flags.yes) await confirmRemoval(connected, heading, await erased(true));
        await printResult(flags, removalResult(name, 'the key is erased', (await erased(false)).rows));
      }),
    );
}
