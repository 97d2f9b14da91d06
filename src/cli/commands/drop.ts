import type { Command } from 'commander';
import { confirmRemoval } from '../confirm.ts';
import { withStore } from '../connect.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { printResult, removalResult } from '../output/results.ts';

interface DropFlags extends GlobalFlags {
  yes?: boolean;
  note?: string;
}

export function drop(program: Command): void {
  program
    .command('drop')
    .summary('remove a table and all its history')
    .description(
      'Removes a table and all its history, so that you can start over. It first shows what will be removed, and asks you to confirm. The load log is kept, and so is a hub that other tables use.',
    )
    .argument('<table>')
    .option('-y, --yes', 'do not ask for confirmation')
    .option('--note <text>', 'a note for the load log')
    .action((name: string, flags: DropFlags) =>
      withStore(flags, {}, async (connected) => {
        const table = connected.store.table(name);
        if (!flags.yes)
          await confirmRemoval(connected, `Dropping ${name} removes:`, await table.drop({ dryRun: true }));
        const { rows } = await table.drop({ note: flags.note });
        await printResult(flags, removalResult(name, 'dropped', rows));
      }),
    );
}
